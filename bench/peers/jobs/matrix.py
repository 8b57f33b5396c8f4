"""Every task, through every interface, at every size."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from peers.contest import BUCKLER, Contestant, Entry, Laps, Setup, Venue, progress, race
from peers.data_sets import Row
from peers.interfaces import SERVED, Command, serving
from peers.jobs.against_twins import rows_request, scratch
from peers.jobs.tasks import Task, all_tasks
from peers.models import CACHE
from peers.report import Comparison, Table, results_of

INTERFACES = C, PYTHON, HTTP, COMMAND = "C", "Python", "HTTP", "command"
SHORT_WORDS = 5
CHECKED_ROWS = 12
CASE_SECONDS = 20  # after which a case gets no further round


class Size(NamedTuple):
    title: str
    rows: int
    shape: Callable[[Iterator[Row]], Row] = next


def _shortened(rows: Iterator[Row]) -> Row:
    text, label = next(rows)
    return Row(" ".join(text.split()[:SHORT_WORDS]), label)


def _ten_joined(rows: Iterator[Row]) -> Row:
    ten = [*islice(rows, 10)]
    return Row(" ".join(row.text for row in ten), ten[0].label)


def _sizes(task: Task) -> list[Size]:
    """A table's row has one length."""
    usual = [Size("typical", task.rows), Size("10x rows", 10 * task.rows)]
    if task.data().columns:
        return [Size("smallest", task.fewest_rows), *usual]
    short = Size("smallest", task.fewest_rows, _shortened)
    return [short, *usual, Size("10x length", task.rows, _ten_joined)]


class Trial:
    """One task's contestants. No text comes twice, as Buckler's victim would remember it."""

    def __init__(self, venue: Venue, task: Task, stack: ExitStack) -> None:
        self.venue, self.task, self.stack, self.models = venue, task, stack, task.models()
        self.folder = Path(stack.enter_context(scratch(venue)))
        assert venue.ceilings  # measured before any clock runs
        self.rows = self._endless_rows()
        self.loading: dict[Entry, float] = {}  # the seconds before its first call
        self.judge: Contestant | None = None
        if task.job == "perturb":
            judge = venue.worker("predict", Setup(BUCKLER, "fp32"), *self.models)
            self.judge = stack.enter_context(judge)

    def _endless_rows(self) -> Iterator[Row]:
        """Only tokenizing, which remembers nothing, gets to the end."""
        rows, random = self.task.data().test, Random(0)
        while True:
            yield from random.sample(rows, len(rows))

    def draw(self, size: Size) -> Any:
        task, data = self.task, self.task.data()
        drawn = [size.shape(self.rows) for _ in range(size.rows)]
        if task.job == "fit":
            # Sorted, the peer's batches need little padding. The command refuses a gap in labels.
            texts = sorted((row.text for row in drawn), key=len)
            drawn = [Row(text, place % data.classes) for place, text in enumerate(texts)]
        request = rows_request(data, drawn)
        if task.job == "fill":
            request["texts"] = [f"{text} <mask>" for text in request["texts"]]
        if self.judge:  # the server attacks the victim's own answers, so all do
            logits, n = self.judge.ask(request)[1], data.classes
            rows = [logits[at : at + n] for at in range(0, len(logits), n)]
            request["labels"] = [row.index(max(row)) for row in rows]
        return {**request, **task.options, "scratch": str(self.folder)}

    def requests(self, request: Any) -> list[Any]:
        output = self.folder / "model"
        shutil.rmtree(output, ignore_errors=True)
        return [request | {"output": str(output)} if self.task.job == "fit" else request]

    def _open(self, setup: Setup) -> AbstractContextManager[Contestant]:
        venue, task = self.venue, self.task
        if setup.variant == COMMAND:
            return nullcontext(Command(venue, task.job, setup, self.models, self.folder))
        if setup.variant == HTTP:
            return serving(venue, task.job, setup, self.models, task.options)
        return venue.worker(task.job, setup, *self.models)

    def start(self, setup: Setup, first: Any) -> tuple[Entry, Laps]:
        """Times it from nothing to its first answer; again, if it had to export its models."""
        exports, started = set(CACHE.glob("*/*")), time.perf_counter()
        with ExitStack() as stack:
            entry = Entry(stack.enter_context(self._open(setup)), self.requests)
            answer = entry.worker.ask(*entry.requests(first))
            laps = Laps([time.perf_counter() - started], peak_bytes=entry.worker.take_peak())
            if exports == set(CACHE.glob("*/*")):
                self.stack.push(stack.pop_all())
                self.loading[entry] = laps.seconds[0] - answer.seconds
                return entry, laps
        return self.start(setup, first)

    def check(self, ours: Sequence[Entry], peers: Sequence[Entry]) -> None:
        """All interfaces give the C library's output. The server numbers each text of an attack 0,
        which seeds its draws."""
        task = self.task
        if task.job == "fit":
            return
        probe = self.draw(Size("", 1 if task.job == "perturb" else CHECKED_ROWS))
        expected = ours[0].worker.ask(probe)[1]
        for entry in ours[1:]:
            entry.worker.check(probe, expected, 1, 1e-6)
        for entry in peers:
            if task.most_error is not None:
                entry.worker.check(probe, expected, 1, task.most_error)

    def race(self, size: Size, ours: list[Entry], peers: list[Entry]) -> dict[Entry, Laps]:
        """The first round picks the peer, and the one that is fastest with its loading."""
        started = time.perf_counter()
        laps = race([*ours, *peers], lambda: self.draw(size), 1)
        warm = min(peers, key=lambda peer: laps[peer].seconds[0])
        cold = min(peers, key=lambda peer: laps[peer].seconds[0] + self.loading[peer])
        entries = [*dict.fromkeys([*ours, warm, cold])]
        for _ in range(self.venue.rounds - 1):
            if time.perf_counter() - started < CASE_SECONDS:
                entries.append(entries.pop(0))
                race(entries, lambda: self.draw(size), 1, laps)
        return {entry: laps[entry] for entry in [*ours, *peers] if entry in entries}


def _compare(venue: Venue, task: Task) -> Iterator[Comparison]:
    with ExitStack() as stack:
        trial, sizes = Trial(venue, task, stack), _sizes(task)
        interfaces = [i for i in INTERFACES if i != HTTP or task.job in SERVED]
        setups = [Setup(BUCKLER, task.precision, interface) for interface in interfaces]
        first = trial.draw(sizes[0])
        # It fills the page cache.
        Command(venue, task.job, setups[-1], trial.models, trial.folder).ask(*trial.requests(first))
        starts = dict(trial.start(setup, first) for setup in [*setups, *task.peers])
        ours, peers = [*starts][: len(setups)], [*starts][len(setups) :]
        trial.check(ours, peers)

        loading = results_of(starts)
        for entry in ours:
            case = f"{task.title} / loading / {entry.worker.setup.variant}"
            quickest = min((loading[peer] for peer in peers), key=lambda result: result.seconds)
            yield Comparison(case, loading[entry], [quickest], 1)
        for size in sizes:
            progress(f"{task.job}: timing {task.title}, {size.title}")
            laps = trial.race(size, ours, peers)
            for entry in ours:  # all do the arithmetic that the C worker counts
                laps[entry].least_seconds = laps[ours[0]].least_seconds
            results = results_of(laps)
            warm = {peer: results[peer] for peer in peers if peer in results}
            cold = [
                replace(result, seconds=[s + trial.loading[peer] for s in result.seconds])
                for peer, result in warm.items()
            ]
            for entry in ours:
                interface = entry.worker.setup.variant
                rivals = cold if interface == COMMAND else [*warm.values()]
                yield Comparison(
                    f"{task.title} / {size.title} / {interface}", results[entry], rivals, 1
                )


def run(venue: Venue) -> Table:
    table = Table(
        "Every job",
        "Seconds for a call, by task, size and interface. Loading runs from a process's start to "
        "its first answer.\nThe command loads its models each time, so its peer's time includes "
        f"loading too. A case gets no new round after {CASE_SECONDS} s.\n"
        "Not all peers do the same work. For fast it runs MLMD; for a detector that has learned, "
        "only the victim's passes;\nand for deepwordbug-original, only the scoring.",
    )
    for task in all_tasks(venue):
        if venue.wants(task.title):
            table.rows.extend(_compare(venue, task))
    return table
