"""Times two single-threaded MPI ranks against one process, and checks that they agree."""

import argparse
import json
import math
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TRAINING = "train --train {data}/ag_news/train.csv.gz --epochs 1 --validation 0 --output {scratch}"

# Each takes one process about a minute at full size.
JOBS = {
    "attack": ("attack --recipe pwws --embedder none --input {data}/sst2/dev.tsv.gz", 100),
    "detect mlmd": ("detect --detector mlmd --input {data}/sst2/dev.tsv.gz", 150),
    "detect fast": ("detect --input {data}/sst2/train.tsv.gz", 2000),
    "train bert": (TRAINING + " --model google-bert/bert-base-uncased --batch-size 32", 224),
    "train charcnn": (TRAINING + " --model charcnn --loss marg-contr --batch-size 128", 19200),
}


@dataclass
class Sample:
    seconds: float
    processor_seconds: float
    output: str


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(program: list[str], command: str, rows: int) -> Sample:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    data = os.environ.get("BUCKLER_DATA", cache / "buckler/data")
    with tempfile.TemporaryDirectory() as scratch:
        words = [word.format(data=data, scratch=scratch) for word in command.split()]
        words += ["--limit", str(rows), "--threads", "1", "--json"]
        started, spent = time.perf_counter(), processor_seconds()
        done = subprocess.run([*program, *words], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"bench-ranks: {done.stderr}")
        return Sample(time.perf_counter() - started, processor_seconds() - spent, done.stdout)


def agreement(name: str, one: Sample, two: Sample) -> str:
    if not name.startswith("train"):
        return "the same bytes" if one.output == two.output else "DIFFERENT"
    first, second = json.loads(one.output), json.loads(two.output)
    gap = math.fabs(second["loss"] / first["loss"] - 1)
    steps = second["samples_per_second"] / first["samples_per_second"]
    return f"losses within {gap:.0e}; the steps alone are {steps:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built buckler")
    parser.add_argument("--mpirun", default="mpirun", help="the launcher, with any flags")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of each job's rows")
    parser.add_argument("--only", default="", help="words in the names of the jobs to run")
    options = parser.parse_args()
    programs = [options.program], [*shlex.split(options.mpirun), "-np", "2", options.program]

    print(f"Whole commands, with loading: the medians of {options.rounds} rounds.\n")
    print("| Job | Rows | One process | Two ranks | Speed-up (range) | Processor time | Results |")
    print("| --- " * 7 + "|", flush=True)
    for name, (command, full_size) in JOBS.items():
        if not set(options.only.split()) <= set(name.split()):
            continue
        rows = math.ceil(options.scale * full_size)
        rounds = [[measure(p, command, rows) for p in programs] for _ in range(options.rounds)]
        rounds.sort(key=lambda pair: pair[0].seconds / pair[1].seconds)
        gains = [one.seconds / two.seconds for one, two in rounds]
        times = [statistics.median(pair[side].seconds for pair in rounds) for side in (0, 1)]
        one, two = rounds[len(rounds) // 2]
        print(
            f"| {name} | {rows} | {times[0]:.1f} s | {times[1]:.1f} s "
            f"| {statistics.median(gains):.2f}x ({gains[0]:.2f} to {gains[-1]:.2f}) "
            f"| {two.processor_seconds / one.processor_seconds - 1:+.0%} "
            f"| {agreement(name, one, two)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
