"""Buckler on two threads against itself on one, on batches."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from peers.contest import BUCKLER, Entry, Setup, Venue, progress, race
from peers.data_sets import ag_news, sst2
from peers.jobs.against_twins import rows_request, sample, scratch, trained
from peers.jobs.encoder import Shape, make_bert_victim, whole_batches
from peers.models import BERT, MLM, VICTIM
from peers.report import Comparison, Table, results_of

GOAL = 1.9


def _draws(rows: list[Any], count: int, **options: Any) -> Callable[[], list[Any]]:
    data = sst2()
    parts = (rows[at : at + count] for at in range(0, len(rows), count))
    return lambda: [rows_request(data, next(parts)) | options]


def _cases(venue: Venue, output: str) -> Iterator[tuple[str, list[str], Callable[[], list[Any]]]]:
    """Each is a title, a worker's job, precision and models, and what draws a round's requests."""
    venue.download(VICTIM, MLM, BERT)
    batch = partial(Shape(60, 25).draw, np.random.default_rng(0))
    for precision in ("fp32", "int8"):
        job = ["classify", precision, make_bert_victim(venue)]
        yield f"BERT-base, 60 x 25, {precision}", job, lambda: whole_batches(batch())
    sentences, news = sst2().test, ag_news()
    yield "MLMD, 4 texts, int8", ["detect", "int8", VICTIM, MLM], _draws(sentences, 4)
    attacks = _draws(sentences, 16, recipe="deepwordbug")
    yield "deepwordbug, 16 texts", ["perturb", "default", VICTIM], attacks
    yield "tokenizing, 8,000 texts", ["tokenize", "default", BERT], _draws(news.training, 8000)
    charcnn = trained(venue, "charcnn", news, 8000)
    yield "Char-CNN, 2,000 texts", ["predict", "fp32", charcnn], _draws(news.training, 2000)
    for title, model, data, size, steps in [
        ("Char-CNN", charcnn, news, 128, 6),
        ("BERT-base", BERT, sst2(), 32, 1),
    ]:
        job_of = rows_request(data, sample(data.training, steps * size))
        epoch = [job_of | {"batch_size": size, "output": f"{output}/{title}"}]
        yield f"{title}, training", ["train", "fp32", model], epoch.copy


def _own_output(threads: int, requests: list[Any]) -> list[Any]:
    return [r | {"output": f"{r['output']}-{threads}"} if "output" in r else r for r in requests]


def run(venue: Venue) -> Table:
    table = Table("Threads", "Seconds for a batch on two threads. The peer is Buckler on one.")
    venues = [replace(venue, threads=threads) for threads in (2, 1)]
    with scratch(venue) as output:
        for case, (job, precision, *models), draw in _cases(venue, output):
            if not venue.wants(case):
                continue
            progress(f"{job}: timing {case}")
            with ExitStack() as stack:
                workers = [v.worker(job, Setup(BUCKLER, precision), *models) for v in venues]
                entries = [
                    Entry(stack.enter_context(worker), partial(_own_output, v.threads))
                    for worker, v in zip(workers, venues, strict=True)
                ]
                race(entries, draw, 1)
                two, one = results_of(race(entries, draw, venue.rounds)).values()
            table.rows.append(
                Comparison(case, two, [replace(one, setup="Buckler, one thread")], GOAL)
            )
    return table
