"""Buckler's command and its server as contestants. They take the requests of answering.py."""

import csv
import json
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import served

from peers.answering import STANDING, Fate
from peers.contest import Answer, BenchError, Contestant, Resident, Setup, Venue


class Call(NamedTuple):
    command: str
    models: tuple[str, ...]  # their flags
    numbers: Callable[[Any], Iterable[float]]  # of a line of JSON
    fixed: tuple[str, ...] = ()


CALLS = {
    "tokenize": Call("tokenize", ("model",), lambda line: line["ids"]),
    "predict": Call("predict", ("model",), lambda line: line["logits"]),
    "fill": Call("fill", ("mlm",), lambda line: [line["fills"][0]["id"]], ("--top=1",)),
    "detect": Call("detect", ("victim", "mlm", "guard"), lambda line: [line["score"]]),
    "perturb": Call(
        "attack",
        ("victim",),
        lambda line: Fate.of(line["result_type"], line["perturbed_text"], line["num_queries"]),
    ),
    "attack": Call(
        "attack",
        ("victim",),
        lambda line: [fate in STANDING for fate in line["fates"]],
        ("--fates",),
    ),
    "fit": Call("train", ("model",), lambda _: [], ("--epochs=1", "--validation=0")),
}
SERVED = ("predict", "detect", "perturb")

SHARED_OPTIONS = ("embedder", "mlm", "query_budget")
COMMAND_OPTIONS = ("recipe", "epsilon", "task", "adversarial", "output", *SHARED_OPTIONS)


def _flags(request: Any, names: Iterable[str]) -> list[str]:
    return [f"--{n.replace('_', '-')}={request[n] or 'none'}" for n in names if n in request]


def _model_flags(call: Call, setup: Setup, models: Sequence[str]) -> list[str]:
    precision = [] if setup.precision == "default" else [f"--precision={setup.precision}"]
    return [
        f"--{flag}={model}" for flag, model in zip(call.models, models, strict=True)
    ] + precision


def write_rows(request: Any, folder: Path) -> Path:
    """As a user's file would hold them."""
    path, columns = folder / "rows.csv", request.get("columns")
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(columns or ["text"]), "label"])
        for text, label in zip(request["texts"], request["labels"], strict=True):
            writer.writerow([*(text.split("\t") if columns else [text]), label])
    return path


class Command(Contestant):
    """Each request is a whole process, which loads its models."""

    def __init__(
        self, venue: Venue, job: str, setup: Setup, models: Sequence[str], scratch: Path
    ) -> None:
        super().__init__(setup, "")
        self._venue, self._call, self._scratch, self._peak = venue, CALLS[job], scratch, 0
        self._flags = [*_model_flags(self._call, setup, models), *self._call.fixed, "--json"]

    def answer(self, request: Any) -> Answer:
        rows, peak = write_rows(request, self._scratch), self._scratch / "peak"
        if self._call.command == "train":
            source = [f"--train={rows}", *_flags(request, ["batch_size"])]
        else:
            source = [f"--input={rows}"]
        command = self._venue.buckler(
            self._call.command, *source, *self._flags, *_flags(request, COMMAND_OPTIONS)
        )
        start = time.perf_counter()
        # A child of this process would inherit its peak.
        done = subprocess.run(
            ["/usr/bin/time", "--format=%M", f"--output={peak}", *command],
            capture_output=True,
            env=self._venue.environment,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise BenchError(f"{command!r} failed:\n{done.stderr.decode()}")
        self._peak = max(self._peak, 1024 * int(peak.read_text()))
        lines = map(json.loads, done.stdout.splitlines())
        return Answer(seconds, [x for line in lines for x in self._call.numbers(line)])

    def take_peak(self) -> int:
        peak, self._peak = self._peak, 0
        return peak


class Http(Resident):
    """One client, on a connection that is kept alive. An attack takes one text a request."""

    def __init__(self, job: str, setup: Setup, server: served.Server) -> None:
        super().__init__(setup, "", server.process.pid)
        self._call, self._server = CALLS[job], server

    def answer(self, request: Any) -> Answer:
        client, path, texts = self._server.client(), f"/v1/{self._call.command}", request["texts"]
        parts = [[text] for text in texts] if "recipe" in request else [texts]
        client.connect()
        start = time.perf_counter()
        lines = [line for part in parts for line in client.submit(path, {"texts": part}).results()]
        seconds = time.perf_counter() - start
        client.close()
        return Answer(seconds, [x for line in lines for x in self._call.numbers(line)])


@contextmanager
def serving(
    venue: Venue, job: str, setup: Setup, models: Sequence[str], options: Any
) -> Iterator[Http]:
    call = CALLS["detect"]._replace(models=CALLS["detect"].models[: len(models)])
    flags = [
        *_model_flags(call, setup, models),
        *_flags({name: value for name, value in options.items() if value}, SHARED_OPTIONS),
        *([] if job == "detect" else ["--detector=none"]),
        f"--recipes={options.get('recipe', 'none')}",
        "--max-texts=65536",
        "--time-budget=3600",
    ]
    with served.serve(venue.build / "buckler", *flags, env=venue.environment) as server:
        yield Http(job, setup, server)
