"""Labelled rows of the data sets in Buckler's data folder."""

import csv
import gzip
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from peers.contest import BenchError
from peers.models import CACHE

FOLDER = Path(os.environ.get("BUCKLER_DATA") or CACHE.parent / "data").absolute()


class Row(NamedTuple):
    text: str  # of a table: the features, with tabs between them
    label: int


class DataSet(NamedTuple):
    title: str
    classes: int
    training: list[Row]
    test: list[Row]
    columns: tuple[str, ...] = ()


def _records(name: str) -> Iterator[list[str]]:
    path = FOLDER / name
    if not path.is_file():
        raise BenchError(f"found no {path}: run `buckler download {path.parent.name}`")
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        if ".tsv" in path.suffixes:
            yield from (line.rstrip("\n").split("\t") for line in lines)
        else:
            yield from csv.reader(lines)


def _text_and_label(name: str) -> list[Row]:
    _, *records = _records(name)
    return [Row(text, int(label)) for text, label in records]


def ag_news() -> DataSet:
    training, test = (
        [Row(" ".join(filter(None, parts)), int(label) - 1) for label, *parts in _records(name)]
        for name in ("ag_news/train.csv.gz", "ag_news/test.csv.gz")
    )
    return DataSet("AG News", 4, training, test)


def sst2() -> DataSet:
    """Its test rows are the development split, as GLUE withholds the others' labels."""
    training, test = map(_text_and_label, ("sst2/train.tsv.gz", "sst2/dev.tsv.gz"))
    return DataSet("SST-2", 2, training, test)


def long_reviews(characters: int) -> DataSet:
    rows = [row for row in _text_and_label("imdb/train.csv.gz") if len(row.text) >= characters]
    return DataSet(f"IMDB at {characters:,} characters", 2, rows, [])


@cache
def yahoo_questions() -> DataSet:
    """The titles of about the usual length, no two with the same start. Most are held out."""
    rows = [
        Row(title, int(label) - 1) for label, title, *_ in _records("yahoo_answers/train.csv.gz")
    ]
    usual = [row for row in rows if 6 <= len(row.text.split()) <= 15]
    distinct = [*{tuple(row.text.lower().split()[:5]): row for row in usual}.values()]
    return DataSet("Yahoo", 10, distinct[:8000], distinct[8000:])


@cache
def unsw_nb15() -> DataSet:
    """The features lie between `id` and the two targets."""
    (header, *training), (_, *test) = (_records(f"unsw_nb15/{n}.csv.gz") for n in ("train", "test"))

    def rows(records: list[list[str]]) -> list[Row]:
        return [Row("\t".join(record[1:-2]), int(record[-1])) for record in records]

    return DataSet("UNSW-NB15", 2, rows(training), rows(test), tuple(header[1:-2]))
