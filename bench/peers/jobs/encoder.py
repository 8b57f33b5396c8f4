"""Classifying with a base-size encoder, from token ids to logits."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from peers.contest import BUCKLER, Entry, Laps, Setup, Venue, Worker, near_best, progress, race
from peers.engine import Ids, random_ids, sub_batches
from peers.models import BERT_VICTIM, VICTIM
from peers.report import Comparison, Table, results_of

VARIANTS = {
    "torch": ["stock", "onednn"],
    "onnxruntime": ["Attention", "MultiHeadAttention"],
    "ctranslate2": ["stock", "mkl"],
}
OPENVINO_VARIANTS = {"fp32": ["stock"], "int8": ["static", "dynamic"]}
MOST_ERROR = {"fp32": 1e-3, "int8": 0.3}
LABELS = 2

ROUND_TOKENS = 250  # a smaller batch is repeated
STAYS_IN = 1.15  # a setup that is further behind its peer's best misses the later shapes
TOO_CLOSE = 1.05  # for one heat to tell which peer's setup is the fastest of all


class Shape(NamedTuple):
    texts: int
    tokens: int

    def goal(self, precision: str) -> float:
        return 1.3 if precision == "fp32" else 1.7

    def draw(self, random: np.random.Generator) -> list[Ids]:
        return [random_ids(random, *self) for _ in range(self.repeats)]

    @property
    def repeats(self) -> int:
        return math.ceil(ROUND_TOKENS / (self.texts * self.tokens))


SHAPES = [Shape(1, 25), Shape(60, 25), Shape(43, 55), Shape(8, 280)]


def make_bert_victim(venue: Venue) -> str:
    if not BERT_VICTIM.exists():
        venue.download("--tokenizer-only", VICTIM)
        with venue.spawn([sys.executable, "-m", "peers.bert_victim"]) as process:
            process.finish()
    return str(BERT_VICTIM)


def setups_of_peers(precision: str, threads: int) -> Iterator[Setup]:
    for package, variants in {**VARIANTS, "openvino": OPENVINO_VARIANTS[precision]}.items():
        for variant in variants:
            for streams in sorted({1, threads}):
                yield Setup(package, precision, variant, streams)


def whole_batches(batches: list[Ids]) -> list[Any]:
    return [{"batches": [batch.tolist()]} for batch in batches]


def _in_parts(streams: int, batches: list[Ids]) -> list[Any]:
    return [{"batches": [part.tolist() for part in sub_batches(b, streams)]} for b in batches]


def _entries(worker: Worker) -> Iterator[Entry]:
    if worker.setup.streams == 1:
        yield Entry(worker, whole_batches)
    if worker.setup.package != BUCKLER:
        yield Entry(worker, partial(_in_parts, worker.setup.streams), ", sub-batches")


def logit_check(venue: Venue, model: str) -> Callable[[Worker], None]:
    """Holds a worker to PyTorch's logits, on enough texts to make sub-batches."""
    probe = [random_ids(np.random.default_rng(0), 18, 25)]
    with venue.worker("classify", Setup("torch", "fp32"), model) as reference:
        expected = reference.ask(*whole_batches(probe))[1]

    def check(worker: Worker) -> None:
        *_, entry = _entries(worker)
        worker.check(entry.requests(probe)[0], expected, LABELS, MOST_ERROR[worker.setup.precision])

    return check


def _finalists(heat: dict[Entry, Laps]) -> list[Entry]:
    """Each peer's best, and the two best of all if the heat was close."""
    first, second, *_ = sorted(heat, key=lambda entry: heat[entry].seconds)
    close = [second] if heat[second].seconds[0] <= TOO_CLOSE * heat[first].seconds[0] else []
    return list(dict.fromkeys(near_best(heat, 1) + close))


def _compare(venue: Venue, ours: Entry, field: list[Entry]) -> Iterator[Comparison]:
    precision = ours.worker.setup.precision
    for shape in SHAPES:
        case = f"{precision}, {shape.texts} x {shape.tokens}"
        progress(f"classify: timing {case}")
        draw = partial(shape.draw, np.random.default_rng(shape))
        entrants = [e for e in field if shape.texts > 1 or e.requests is whole_batches]
        race([ours], draw, 1)
        heat = race(entrants, draw, 1)
        if shape.texts > 1:
            field = near_best(heat, STAYS_IN)
        results = results_of(race([ours, *_finalists(heat)], draw, venue.rounds))
        work = shape.repeats * shape.texts * shape.tokens
        yield Comparison(case, results.pop(ours), [*results.values()], shape.goal(precision), work)


def run(venue: Venue) -> Table:
    table = Table(
        "Encoder",
        "Tokens/s of a classifier of BERT-base's shape, by texts x tokens, on fresh random "
        "tokens.\nA heat picks each peer's fastest setup for each shape.",
    )
    model = make_bert_victim(venue)
    check = logit_check(venue, model)
    for precision in MOST_ERROR:
        with ExitStack() as stack:
            entries: list[Entry] = []
            for setup in [Setup(BUCKLER, precision), *setups_of_peers(precision, venue.threads)]:
                worker = stack.enter_context(venue.worker("classify", setup, model))
                check(worker)
                entries += _entries(worker)
            table.rows.extend(_compare(venue, entries[0], entries[1:]))
    return table
