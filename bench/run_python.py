"""Times the Python package beside the C calls that it makes, and prints Markdown."""

import argparse
import itertools
import os
import time
from statistics import median
from typing import Any
from unittest import mock

from peers.texts import corpus

import buckler
from buckler._library import Memory, call, ffi, lib
from buckler._texts import Batch

GOAL = 0.02
SINGLES_IN_A_ROUND = 50
SOURCE, SENTENCES = corpus()
serials = itertools.count()

# One thread's processor time is its time on an idle machine, whatever else is running.
clock = time.process_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter


def time_call(function: Any, *arguments: Any) -> float:
    started = clock()
    call(function, *arguments)
    return clock() - started


def time_c(detector: buckler.Detector, task: str, texts: list[str]) -> float:
    """As a C program would call it: with its arguments at hand, and no reports of progress."""
    memory, count = Memory(), len(texts)
    given = (Batch(memory, texts).array, count)
    if task == "predict":
        scores = [ffi.new("float[]", count * len(detector.victim.output_names)) for _ in range(2)]
        labels = ffi.new("buckler_prediction[]", count)
        return time_call(
            lib.buckler_predict, detector.victim._handle.pointer, *given, labels, *scores
        )
    verdicts = ffi.new("buckler_verdict[]", count)
    seconds = time_call(lib.buckler_detect, detector._handle.pointer, *given, verdicts)
    lib.buckler_verdicts_release(verdicts, count)
    return seconds


def time_python(detector: buckler.Detector, task: str, texts: list[str]) -> tuple[float, float]:
    """The whole, and the part of it that is spent outside the library."""
    method = detector.victim.predict if task == "predict" else detector.detect
    inside: list[float] = []
    with mock.patch(f"{method.__module__}.call", lambda *given: inside.append(time_call(*given))):
        started = clock()
        method(texts)
        seconds = clock() - started
    return seconds, seconds - sum(inside)


def race(sides: list[buckler.Detector], task: str, count: int, rounds: int) -> str:
    """Each side has its own models, and each text a new number, so that no cache answers."""
    laps = []
    for turn in range(-1, rounds):
        numbers = itertools.islice(serials, 1 if turn < 0 else count)
        texts = [f"{n} {SENTENCES[n % min(1000, len(SENTENCES))]}" for n in numbers]
        ours, theirs = sides[:: 1 if turn % 4 < 2 else -1]
        if turn % 2:
            c, python = time_c(theirs, task, texts), time_python(ours, task, texts)
        else:
            python, c = time_python(ours, task, texts), time_c(theirs, task, texts)
        laps.append((c, *python))
    c, whole, outside = (1000 * median(column) for column in zip(*laps[1:], strict=True))
    extra = median(whole / c - 1 for c, whole, _ in laps[1:])
    return (
        f"| {task} | {count:,} | {rounds} | {c:,.2f} | {whole:,.2f} | {outside:.3f} | "
        f"{extra:+.2%} | {'met' if extra < GOAL else 'MISSED'} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    sides = [buckler.Detector() for _ in range(2)]
    print(
        f"## Python beside C\n\nThe default models, on texts from {SOURCE}. The two take turns on "
        "the same texts. Figures are medians, in milliseconds.\n\n"
        f"| Call | Texts | Rounds | C | Python | Of which outside C | Extra | Under {GOAL:.0%} |\n"
        + "| --- " * 8
        + "|"
    )
    for task in ("predict", "detect"):
        print(race(sides, task, 1, options.rounds * SINGLES_IN_A_ROUND), flush=True)
        print(race(sides, task, options.texts, options.rounds), flush=True)


if __name__ == "__main__":
    main()
