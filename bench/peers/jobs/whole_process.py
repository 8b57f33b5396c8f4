"""`buckler detect` from its start to its exit: how long it takes, and how much memory."""

import json
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import safe_open

from peers import texts
from peers.contest import BUCKLER, TITLES, BenchError, Setup, Venue, progress
from peers.jobs.detection import PLAIN, expert
from peers.models import MLM, VICTIM, model_file
from peers.report import Comparison, Footprint, Result, Table

MLMD = ["detect", "--detector", "mlmd"]
SPARE_BYTES = 200e6

# Bytes for each weight of the victim and of the masked LM. By default the victim is held in both
# precisions: in fp32 for the label, and in int8 for the probes.
WEIGHT_BYTES = {"default": (5, 1), "fp32": (4, 4), "int8": (1, 1)}


class Outcome(NamedTuple):
    seconds: float
    peak_bytes: int
    lines: list[Any]


def _run(venue: Venue, command: list[str], request: str = "", lines: int = 1) -> Outcome:
    start = time.perf_counter()
    with venue.spawn(command) as process:
        process.send(request)
        printed = [process.receive() for _ in range(lines)]
        seconds = time.perf_counter() - start
        return Outcome(seconds, process.finish(), printed)


def first_verdict(venue: Venue) -> Table:
    venue.download(VICTIM, MLM)

    def once(setup: Setup) -> Result:
        if setup.package == BUCKLER:
            outcome = _run(venue, venue.buckler(*MLMD, "--json", texts.SHORT))
            version = ""
        else:
            command = venue.command("detect", setup, VICTIM, MLM)
            outcome = _run(venue, command, json.dumps({"texts": [texts.SHORT]}) + "\n", lines=2)
            version = outcome.lines[0]
        return Result(
            TITLES[setup.package], version, str(setup), None, [outcome.seconds], outcome.peak_bytes
        )

    setups = [Setup(BUCKLER, "default"), PLAIN, expert("int8")]
    progress("detect: timing first verdicts")
    # The first round fills the page cache, and makes the exports.
    results = {setup: replace(once(setup), seconds=[]) for setup in setups}
    for _ in range(venue.rounds):
        for setup in setups:
            results[setup].seconds.extend(once(setup).seconds)

    ours, plain, exported = results.values()
    words = len(texts.SHORT.split())
    return Table(
        "First verdict",
        f"Seconds from a process's start to its verdict on {words} words, with the default models "
        "in the page cache.",
        [
            Comparison("a script on transformers", ours, [plain], 5),
            Comparison("a script on models exported and quantized beforehand", ours, [exported]),
        ],
    )


def _count_weights(model: str) -> int:
    with safe_open(model_file(model, "model.safetensors"), "numpy") as tensors:
        return sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.offset_keys())


def memory(venue: Venue) -> Table:
    venue.download(VICTIM, MLM)
    table = Table(
        "Memory",
        "Peak resident memory of `buckler detect`, in one run each. The goal is the weights in the "
        f"precisions used, plus {SPARE_BYTES / 1e6:.0f} MB.\n"
        "The long text has 15 MB, and fills both models' 512 tokens.",
    )
    victim, mlm = _count_weights(VICTIM), _count_weights(MLM)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.txt")
        for length, text in (("short", texts.SHORT), ("long", texts.very_long())):
            path.write_text(text + "\n")
            for precision, (victim_bytes, mlm_bytes) in WEIGHT_BYTES.items():
                progress(f"detect: measuring {precision} on a {length} text")
                chosen = [] if precision == "default" else ["--precision", precision]
                outcome = _run(venue, venue.buckler(*MLMD, "--json", "--input", str(path), *chosen))
                if length == "long" and not outcome.lines[0]["truncated"]:
                    raise BenchError("the long text did not reach the victim's limit")
                weights = victim * victim_bytes + mlm * mlm_bytes
                case, limit = f"{length} text, {precision}", weights + SPARE_BYTES
                table.rows.append(
                    Footprint(case, outcome.peak_bytes, weights, limit, outcome.seconds)
                )
    return table
