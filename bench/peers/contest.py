"""Contestants, each in a process of its own, and the rounds in which they take turns."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

BENCH = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 900  # with a contestant that hangs

BUCKLER = "buckler"
TITLES = {
    BUCKLER: "Buckler",
    "torch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ctranslate2": "CTranslate2",
    "tokenizers": "tokenizers",
    "textattack": "TextAttack",
}


class BenchError(Exception):
    pass


def progress(message: str) -> None:
    if sys.stderr.isatty():
        print(message, file=sys.stderr)


def _threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))


class Setup(NamedTuple):
    """One way to run a contestant. `package` is also the name of a peer's on_*.py. Buckler's
    variant is its interface."""

    package: str
    precision: str
    variant: str = "stock"
    streams: int = 1

    def __str__(self) -> str:
        details = [self.precision, self.variant, f"{self.streams} streams"]
        unusual = [detail for detail in details if detail not in ("default", "stock", "1 streams")]
        return ", ".join([TITLES[self.package], *unusual])


@dataclass(frozen=True)
class Venue:
    build: Path
    rounds: int
    only: str = ""  # words that a case's title must hold, in the jobs that can leave some out
    threads: int = field(default_factory=_threads)

    def wants(self, case: str) -> bool:
        return all(word in case.lower() for word in self.only.lower().split())

    def command(self, job: str, setup: Setup, *models: str) -> list[str]:
        if setup.variant == "Python":
            return [sys.executable, "-m", "peers.in_python", job, setup.precision, *models]
        if setup.package == BUCKLER:
            return [str(self.build / "bench/worker"), job, setup.precision, *models]
        return [sys.executable, "-m", "peers.worker", job, *map(str, setup), *models]

    def buckler(self, *arguments: str) -> list[str]:
        return [str(self.build / "buckler"), *arguments]

    def download(self, *arguments: str) -> None:
        """The one step that may use the network."""
        if subprocess.run(self.buckler("download", *arguments), stdout=sys.stderr).returncode:
            raise BenchError("the models could not be downloaded")

    def run(self, *arguments: str) -> None:
        done = subprocess.run(self.buckler(*arguments), capture_output=True, text=True)
        if done.returncode:
            raise BenchError(done.stderr)

    @property
    def environment(self) -> dict[str, str]:
        counts = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(self.threads))
        paths = f"{self.build / 'python'}:{BENCH.parent / 'tests/support'}"
        return {**os.environ, **counts, "HF_HUB_OFFLINE": "1", "PYTHONPATH": paths}

    @cached_property
    def ceilings(self) -> list[float]:
        """The most operations a second in each precision; 0 where there is no code for it."""
        with self.spawn([str(self.build / "bench/worker"), "ceilings", "default", ""]) as process:
            return Worker(Setup(BUCKLER, "default"), process, []).ask({})[1]

    @contextmanager
    def spawn(self, command: list[str]) -> Iterator["Process"]:
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=BENCH,
                env=self.environment,
            ) as child,
        ):
            try:
                yield Process(child, log)
            finally:
                child.kill()

    @contextmanager
    def worker(self, job: str, setup: Setup, *models: str) -> Iterator["Worker"]:
        progress(f"{job}: starting {setup}")
        ceilings = self.ceilings
        with self.spawn(self.command(job, setup, *models)) as process:
            yield Worker(setup, process, ceilings)


@dataclass
class Process:
    child: subprocess.Popen[str]
    log: IO[str]

    def failure(self) -> BenchError:
        self.log.seek(0)
        tail = "".join(self.log.readlines()[-15:])
        return BenchError(f"{self.child.args!r} ended with status {self.child.wait()}:\n{tail}")

    def send(self, text: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(text)
        self.child.stdin.flush()

    def receive(self) -> Any:
        assert self.child.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, self.child.kill)
        watchdog.start()
        try:
            line = self.child.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            raise self.failure()
        return json.loads(line)

    def finish(self) -> int:
        """Ends the input and waits. Gives the peak resident bytes, or this process's if higher."""
        assert self.child.stdin
        self.child.stdin.close()
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            raise self.failure()
        return usage.ru_maxrss * 1024


class Answer(NamedTuple):
    seconds: float
    output: list[float]
    least_seconds: float = 0  # that its arithmetic takes at the CPU's ceilings, if it was counted


class Contestant(ABC):
    def __init__(self, setup: Setup, version: str) -> None:
        self.setup, self.version = setup, version
        self.error: float | None = None

    @abstractmethod
    def answer(self, request: Any) -> Answer: ...

    @abstractmethod
    def take_peak(self) -> int:
        """Its most resident bytes since the last call."""

    def ask(self, *requests: Any) -> Answer:
        """The requests' times in all, and their outputs, joined."""
        seconds, outputs, least = zip(*map(self.answer, requests), strict=True)
        return Answer(sum(seconds), [x for output in outputs for x in output], sum(least))

    def check(self, request: Any, expected: Sequence[float], columns: int, most: float) -> None:
        """Refuses a wrong output, and warms up. The error is 1 for the best constant answer."""
        output = self.ask(request).output
        if len(output) != len(expected):
            raise BenchError(f"{self.setup}: found {len(output)} numbers, expected {len(expected)}")
        found, wanted = np.reshape([output, expected], (2, -1, columns))
        spread = np.linalg.norm(wanted - wanted.mean(0)) or 1
        self.error = float(np.linalg.norm(found - wanted) / spread)
        if not self.error <= most:
            raise BenchError(f"{self.setup}: found an error of {self.error:.2g}, expected {most}")


class Resident(Contestant):
    """One process, which keeps its models."""

    def __init__(self, setup: Setup, version: str, pid: int) -> None:
        super().__init__(setup, version)
        self._folder = Path("/proc", str(pid))

    def take_peak(self) -> int:
        status = (self._folder / "status").read_text()
        (self._folder / "clear_refs").write_text("5")
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024


class Worker(Resident):
    """It is stopped between its turns, so that no idle thread spins on a rival's core."""

    def __init__(self, setup: Setup, process: Process, ceilings: Sequence[float]) -> None:
        super().__init__(setup, process.receive(), process.child.pid)
        self._process, self._ceilings = process, ceilings
        process.child.send_signal(signal.SIGSTOP)

    def answer(self, request: Any) -> Answer:
        line = json.dumps(request) + "\n"
        self._process.child.send_signal(signal.SIGCONT)
        self._process.send(line)
        reply = self._process.receive()
        self._process.child.send_signal(signal.SIGSTOP)
        counted = zip(reply.get("operations", []), self._ceilings, strict=False)
        least = sum(operations / ceiling for operations, ceiling in counted if ceiling)
        return Answer(reply["seconds"], reply["output"], least)


@dataclass(frozen=True, eq=False)
class Entry:
    """A worker, and how it wants a round's input put into requests."""

    worker: Contestant
    requests: Callable[[Any], list[Any]]
    manner: str = ""

    @property
    def package(self) -> str:
        return self.worker.setup.package


@dataclass
class Laps:
    seconds: list[float] = field(default_factory=list)  # in each round
    least_seconds: float = 0  # of all rounds: see Answer
    peak_bytes: int = 0
    output: list[float] = field(default_factory=list)


def race(
    entries: Sequence[Entry],
    draw: Callable[[], Any],
    rounds: int,
    earlier: dict[Entry, Laps] | None = None,
) -> dict[Entry, Laps]:
    """A round has a new input, and a new entry goes first. It adds to any `earlier` laps."""
    laps = earlier or {entry: Laps() for entry in entries}
    for turn in range(rounds):
        drawn, first = draw(), turn * len(entries) // rounds
        for entry in [*entries[first:], *entries[:first]]:
            entry.worker.take_peak()
            answer, own = entry.worker.ask(*entry.requests(drawn)), laps[entry]
            own.seconds.append(answer.seconds)
            own.least_seconds += answer.least_seconds
            own.peak_bytes = max(own.peak_bytes, entry.worker.take_peak())
            own.output += answer.output
    return laps


def near_best(heat: dict[Entry, Laps], margin: float) -> list[Entry]:
    """The entries that took at most `margin` times as long as the best of their own package."""

    def best(package: str) -> float:
        return min(min(laps.seconds) for entry, laps in heat.items() if entry.package == package)

    return [entry for entry in heat if min(heat[entry].seconds) <= margin * best(entry.package)]
