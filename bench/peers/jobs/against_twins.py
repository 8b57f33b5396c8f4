"""The contests between one of Buckler's trainable models and its twin in PyTorch."""

import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from peers.contest import (
    BUCKLER,
    BenchError,
    Entry,
    Laps,
    Setup,
    Venue,
    Worker,
    near_best,
    progress,
    race,
)
from peers.data_sets import DataSet, Row
from peers.engine import STOCK_MALLOC
from peers.interfaces import write_rows
from peers.models import CACHE, cached
from peers.report import Comparison, Peaks, results_of

OURS = Setup(BUCKLER, "fp32")
MOST_ERROR = 1e-3

# PyTorch's variants, each with the goal for its row. Those without one are there for comparison.
Goals = Mapping[str, float | None]


def _torch(variant: str, streams: int = 1) -> Setup:
    return Setup("torch", "fp32", variant, streams)


def rows_request(data: DataSet, rows: Sequence[Row]) -> dict[str, Any]:
    return {
        "texts": [row.text for row in rows],
        "labels": [row.label for row in rows],
        "classes": [str(label) for label in range(data.classes)],
        "columns": data.columns,
        "first_row": 0,
    }


def _job(data: DataSet, rows: list[Row], batch_size: int, output: str) -> Any:
    return rows_request(data, rows) | {"batch_size": batch_size, "output": output}


def scratch(venue: Venue) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="model.", dir=venue.build / "bench")


@contextmanager
def untrained(venue: Venue, preset: str, data: DataSet) -> Iterator[str]:
    """The folder of the model that training on the whole data set would start from."""
    with scratch(venue) as folder:
        with venue.worker("start", OURS, preset) as worker:
            worker.ask(_job(data, data.training, 1, folder))
        yield folder


def sample(rows: list[Row], count: int) -> list[Row]:
    return random.Random(0).sample(rows, count)


def trained(venue: Venue, model: str, data: DataSet, rows: int) -> str:
    """The folder of that model after training on so many rows, which is kept. A Char-CNN takes
    longer to learn, and its speed depends on what it has learned."""
    epochs = 4 if model == "charcnn" else 1

    def train(folder: Path) -> None:
        progress(f"train: {model} on {data.title}")
        file = write_rows(rows_request(data, sample(data.training, rows)), folder.parent)
        venue.run(
            "train",
            f"--model={model}",
            f"--train={file}",
            f"--epochs={epochs}",
            f"--output={folder}",
        )

    return str(cached(CACHE / f"{Path(model).name}, {epochs} x {rows} of {data.title}", train))


class Check(NamedTuple):
    """The arguments of Contestant.check."""

    request: Any
    expected: list[float]
    columns: int
    most: float


def in_batches(worker: Worker, size: int) -> Entry:
    return Entry(worker, lambda request: [{**request, "batch_size": size}], f", batches of {size}")


def fastest_twin(
    venue: Venue,
    stack: ExitStack,
    job: str,
    model: str,
    variant: str,
    sizes: list[int],
    check: Check,
) -> Entry:
    """A heat picks the batch size and the streams. The workers last as long as the stack."""
    field = []
    for streams in sorted({1, venue.threads}):
        worker = stack.enter_context(venue.worker(job, _torch(variant, streams), model))
        field += [in_batches(worker, size) for size in sizes]
        [request] = field[-1].requests(check.request)
        worker.check(*check._replace(request=request))
    return near_best(race(field, lambda: check.request, 1), 1)[0]


def _comparisons(
    case: str, laps: dict[Entry, Laps], goals: Goals, work: int
) -> Iterator[Comparison]:
    ours, *theirs = results_of(laps).values()
    for result, (variant, goal) in zip(theirs, goals.items(), strict=True):
        yield Comparison(f"{case}, {variant}", ours, [result], goal, work)


@dataclass(frozen=True)
class Match:
    venue: Venue
    title: str
    model: str
    data: DataSet

    def _case(self, what: str) -> str:
        return f"{self.title}, {self.data.title}, {what}"

    def _draws(self, count: int) -> list[Any]:
        """A half-sized one for the heat, and one for each round. No text comes twice, as Buckler's
        victim would remember its answer."""
        distinct = {" ".join(row.text.lower().split()): row.text for row in self.data.training}
        sizes = [count // 2] + self.venue.rounds * [count]
        if len(distinct) < sum(sizes):
            raise BenchError(f"found {len(distinct)} distinct texts, expected {sum(sizes)}")
        texts = iter(random.Random(0).sample([*distinct.values()], sum(sizes)))
        return [{"texts": [*islice(texts, size)]} for size in sizes]

    def inference(self, count: int, batch_sizes: list[int], goals: Goals) -> Iterator[Comparison]:
        venue, case = self.venue, self._case("inference")
        if not venue.wants(case):
            return
        probe, *draws = self._draws(count)
        with ExitStack() as stack:
            ours = stack.enter_context(venue.worker("predict", OURS, self.model))
            check = Check(probe, ours.ask(probe)[1], self.data.classes, MOST_ERROR)
            finalists = [Entry(ours, lambda request: [request])] + [
                fastest_twin(venue, stack, "predict", self.model, variant, batch_sizes, check)
                for variant in goals
            ]
            progress(f"predict: timing {case}")
            laps = race(finalists, iter(draws).__next__, venue.rounds)
        yield from _comparisons(case, laps, goals, count)

    @contextmanager
    def _trainer(self, setup: Setup, rows: list[Row], batch_size: int) -> Iterator[Entry]:
        """After one epoch, which warms it up."""
        with (
            scratch(self.venue) as output,
            self.venue.worker("train", setup, self.model) as worker,
        ):
            job = _job(self.data, rows, batch_size, output)
            worker.ask(job)
            yield Entry(worker, lambda _: [job])

    def training(
        self, rows: list[Row], batch_size: int, goals: Goals, memory_goals: Goals
    ) -> Iterator[Comparison | Peaks]:
        """A round is an epoch. PyTorch takes the rows in order, and Buckler shuffles them. There
        must be two steps or more, as PyTorch has no moments until the end of its first."""
        case = self._case("training")
        if not self.venue.wants(case):
            return
        with ExitStack() as stack:
            setups = [OURS, *map(_torch, goals)]
            entries = [stack.enter_context(self._trainer(s, rows, batch_size)) for s in setups]
            progress(f"train: timing {case}")
            laps = race(entries, lambda: None, self.venue.rounds)
            ours = laps[entries[0]].peak_bytes
        yield from _comparisons(case, laps, goals, len(rows))

        for variant, goal in memory_goals.items():
            setup = _torch(f"{variant}, {STOCK_MALLOC}")  # which is slower, but holds less
            with self._trainer(setup, rows, batch_size) as entry:
                theirs = entry.worker.take_peak()
            yield Peaks(f"{case}, {variant}, peak MB", ours, theirs, str(setup), goal)
