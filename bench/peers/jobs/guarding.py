"""The fast detector from text to verdict, one text at a time, with a BERT-base victim."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from peers.contest import BUCKLER, Entry, Setup, Venue, near_best, progress, race
from peers.data_sets import long_reviews
from peers.jobs.detection import expert, of_length
from peers.jobs.encoder import make_bert_victim
from peers.models import MLM
from peers.report import Comparison, Multiple, Table, results_of
from peers.texts import FRAGILE, corpus

# The words of a typical text, and the goal for the ratio.
CASES = {"SST-2": (20, 8), "AG News": (43, 20), "IMDB": (175, 100)}
LENGTHS = [20, 50, 100, 200, 400]
MOST_PASSES = 10
TEXTS_PER_ROUND = 4


def _reviews() -> list[str]:
    return [row.text.replace("<br />", " ") for row in long_reviews(0).training]


def _one_by_one(texts: list[str]) -> list[Any]:
    return [{"texts": [text]} for text in texts]


@contextmanager
def _guard(venue: Venue, victim: str) -> Iterator[Entry]:
    """The time does not depend on what it has learned, so few texts do."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "guard.json"))
        venue.run("calibrate", "--victim", victim, "--output", path, "--", *corpus()[1][-60:])
        with venue.worker("detect", Setup(BUCKLER, "default"), victim, MLM, path) as worker:
            worker.ask({"texts": FRAGILE})
            yield Entry(worker, _one_by_one)


def against_mlmd(venue: Venue) -> Table:
    table = Table(
        "The fast detector",
        "Seconds per text, against the expert's MLMD in int8, on texts of each data set's usual "
        "length.",
    )
    venue.download(MLM)
    victim, texts = make_bert_victim(venue), corpus()[1] + _reviews()

    def draws(words: int) -> Iterator[list[str]]:
        return ([text] for text in of_length(texts, words, venue.rounds + 1))

    with (
        _guard(venue, victim) as ours,
        venue.worker("detect", expert("int8"), victim, MLM) as one,
        venue.worker("detect", expert("int8", venue.threads), victim, MLM) as several,
    ):
        experts = [Entry(worker, _one_by_one) for worker in (one, several)]
        race(experts, lambda: FRAGILE[:1], 1)
        (fastest,) = near_best(race(experts, partial(next, draws(43)), 1), 1)
        for title, (words, goal) in CASES.items():
            progress(f"fast: timing {title}")
            results = results_of(race([ours, fastest], partial(next, draws(words)), venue.rounds))
            case = f"{title}, {words} words"
            table.rows.append(Comparison(case, results[ours], [results[fastest]], goal))
    return table


def by_length(venue: Venue) -> Table:
    table = Table(
        "The fast detector by length",
        "Seconds per text on the starts of IMDB reviews, and as a multiple of Buckler's own "
        "int8 pass of RoBERTa-base over the same text.",
    )
    venue.download(MLM)
    reviews = (words for text in _reviews() if len(words := text.split()) >= LENGTHS[-1])

    def draw(length: int) -> list[str]:
        return [" ".join(next(reviews)[:length]) for _ in range(TEXTS_PER_ROUND)]

    with (
        _guard(venue, make_bert_victim(venue)) as ours,
        venue.worker("fill", Setup(BUCKLER, "int8"), MLM) as worker,
    ):
        one_pass = Entry(worker, lambda texts: _one_by_one([f"<mask> {text}" for text in texts]))
        race([one_pass], lambda: FRAGILE, 1)
        for length in LENGTHS:
            laps = race([ours, one_pass], partial(draw, length), venue.rounds)
            own, unit = ([s / TEXTS_PER_ROUND for s in x.seconds] for x in laps.values())
            table.rows.append(Multiple(f"{length} words", own, unit, MOST_PASSES))
    return table
