"""Contestants, each in a process of its own, and the rounds in which they take turns."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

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
    """One way to run a contestant. `package` is also the name of a peer's on_*.py."""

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
    only: str = ""  # words that a row's name must hold, in the jobs that can leave rows out
    threads: int = field(default_factory=_threads)

    def wants(self, case: str) -> bool:
        return all(word in case.lower() for word in self.only.lower().split())

    def command(self, job: str, setup: Setup, *models: str) -> list[str]:
        if setup.package == BUCKLER:
            return [str(self.build / "bench/worker"), job, setup.precision, *models]
        return [sys.executable, "-m", "peers.worker", job, *map(str, setup), *models]

    def buckler(self, *arguments: str) -> list[str]:
        return [str(self.build / "buckler"), *arguments]

    def download(self, *arguments: str) -> None:
        """The one step that may use the network."""
        if subprocess.run(self.buckler("download", *arguments), stdout=sys.stderr).returncode:
            raise BenchError("the models could not be downloaded")

    @contextmanager
    def spawn(self, command: list[str]) -> Iterator["Process"]:
        counts = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(self.threads))
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=Path(__file__).parent.parent,
                env={**os.environ, **counts, "HF_HUB_OFFLINE": "1"},
            ) as child,
        ):
            try:
                yield Process(child, log)
            finally:
                child.kill()

    @contextmanager
    def worker(self, job: str, setup: Setup, *models: str) -> Iterator["Worker"]:
        progress(f"{job}: starting {setup}")
        with self.spawn(self.command(job, setup, *models)) as process:
            yield Worker(setup, process)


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

    def finish(self) -> float:
        """Ends the input and waits. Gives the peak resident bytes, or this process's if higher."""
        assert self.child.stdin
        self.child.stdin.close()
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            raise self.failure()
        return usage.ru_maxrss * 1024


class Worker:
    """It is stopped between its turns, so that no idle thread spins on a rival's core."""

    def __init__(self, setup: Setup, process: Process) -> None:
        self.setup, self._process = setup, process
        self.version: str = process.receive()
        self.error: float | None = None
        process.child.send_signal(signal.SIGSTOP)

    def ask(self, *requests: Any) -> tuple[float, list[float]]:
        """The seconds that the requests took in all, and their outputs, joined."""
        lines = [json.dumps(request) + "\n" for request in requests]
        answers = []
        self._process.child.send_signal(signal.SIGCONT)
        for line in lines:
            self._process.send(line)
            answers.append(self._process.receive())
        self._process.child.send_signal(signal.SIGSTOP)
        return sum(a["seconds"] for a in answers), [x for a in answers for x in a["output"]]

    def peak_bytes(self) -> int:
        """Resident, since its start."""
        status = Path(f"/proc/{self._process.child.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024

    def check(self, request: Any, expected: Sequence[float], columns: int, most: float) -> None:
        """Refuses a wrong output, and warms up. The error is 1 for the best constant answer."""
        output = self.ask(request)[1]
        if len(output) != len(expected):
            raise BenchError(f"{self.setup}: found {len(output)} numbers, expected {len(expected)}")
        found, wanted = np.reshape([output, expected], (2, -1, columns))
        self.error = float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted - wanted.mean(0)))
        if not self.error <= most:
            raise BenchError(f"{self.setup}: found an error of {self.error:.2g}, expected {most}")


@dataclass(frozen=True, eq=False)
class Entry:
    """A worker, and how it wants a round's input put into requests."""

    worker: Worker
    requests: Callable[[Any], list[Any]]
    manner: str = ""

    @property
    def package(self) -> str:
        return self.worker.setup.package


def race(
    entries: Sequence[Entry],
    draw: Callable[[], Any],
    rounds: int,
    outputs: dict[Entry, list[float]] | None = None,
) -> dict[Entry, list[float]]:
    """Each entry's seconds in each round. A round has a new input, and a new entry goes first.
    Its outputs are added to `outputs`."""
    seconds: dict[Entry, list[float]] = {entry: [] for entry in entries}
    for turn in range(rounds):
        drawn, first = draw(), turn * len(entries) // rounds
        for entry in [*entries[first:], *entries[:first]]:
            spent, output = entry.worker.ask(*entry.requests(drawn))
            seconds[entry].append(spent)
            if outputs:
                outputs[entry] += output
    return seconds


def near_best(heat: dict[Entry, list[float]], margin: float) -> list[Entry]:
    """The entries that took at most `margin` times as long as the best of their own package."""

    def best(package: str) -> float:
        return min(min(seconds) for entry, seconds in heat.items() if entry.package == package)

    return [entry for entry in heat if min(heat[entry]) <= margin * best(entry.package)]
