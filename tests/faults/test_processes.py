"""Commands that are killed at random moments, or run twice at once, end with the undisturbed
result."""

import contextlib
import csv
import gzip
import os
import random
import re
import signal
import subprocess
import time

import pytest
from mock_hub import MockHub
from stages import CASES, EXTENT, Stage

KILLS = 2 if EXTENT == "sample" else 25

# Long enough for most moments to fall in the midst of the work.
LONG_CASES = {
    "train": (
        "train --model lstm --train ../many.csv --loss marg-contr --epochs 4 --output run",
        "run/model.safetensors run/config.json run/metrics.jsonl",
    ),
    "attack": (
        "attack --victim ../victim --recipe pwws --embedder ../mlm --input ../many.csv "
        "--output out.csv",
        "out.csv",
    ),
    "reproduce": (
        "reproduce marginal-contrastive --dataset unsw_nb15 --victim ce --attack fgsm --limit 6 "
        "--cache cache",
        "cache/victims/*/model.safetensors cache/robustness/*.jsonl",
    ),
    "download": CASES["download"],
}


@pytest.fixture(scope="module")
def long_stage(buckler, world):
    draw = random.Random(0)
    header, *rows = (world / "texts.csv").read_text().splitlines(keepends=True)
    longer = (f"{draw.choice(rows).split(',')[0]} {row}" for row in rows * 50)
    (world / "many.csv").write_text(header + "".join(longer))

    (world / "unsw_nb15").mkdir()
    for part in "train", "test":
        with gzip.open(world / f"unsw_nb15/{part}.csv.gz", "wt", newline="") as file:
            flows = ([i % 2 + draw.random(), draw.random(), i % 2] for i in range(24))
            csv.writer(file).writerows([["dur", "rate", "label"], *flows])

    files = {path.name: path.read_bytes() for path in (world / "victim").iterdir()}
    with MockHub("owner/model", files | {"model.safetensors": draw.randbytes(40 << 20)}) as hub:
        yield lambda case: Stage(buckler.path, world / f"long-{case}", hub, *LONG_CASES[case])


def kill_after(process, seconds, draw):
    """Either it alone, or with the processes that it started."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=seconds)
    if process.poll() is None:
        draw.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("case", LONG_CASES)
def test_a_run_that_is_killed_again_and_again_ends_as_if_it_never_was(long_stage, case):
    stage, draw, started = long_stage(case), random.Random(case), time.monotonic()
    expected = stage.rehearse()
    duration, kills, runs = time.monotonic() - started, 0, 0
    while kills < KILLS:
        stage.clear()
        runs += 1
        while True:
            process = stage.start()
            kill_after(process, draw.uniform(0, duration / 2) if kills < KILLS else 300, draw)
            outcome = stage.finish(process)
            if outcome.status != -signal.SIGKILL:
                break
            kills += 1
        was_whole = "--force" in outcome.messages  # killed between its last write and its exit
        assert (outcome.status, outcome.files) == (was_whole, expected.files), outcome.messages
    print(f"{case}: {kills} kills in {runs} runs of {duration:.2f} s")


def race(stage, *flags):
    """The outcomes of processes that start together, each with one list of flags."""
    stage.clear()
    return [stage.finish(process) for process in [stage.start("", *own) for own in flags]]


@pytest.mark.parametrize("case", [case for case in CASES if CASES[case][1]])
def test_two_runs_into_one_place_leave_one_whole_result(buckler, world, hub, case):
    stage = Stage(buckler.path, world / f"twice-{case}", hub, *CASES[case])
    expected = stage.rehearse()
    for _ in range(KILLS):
        first, second = race(stage, [], [])
        assert 0 in (first.status, second.status), first.messages + second.messages
        assert second.files == expected.files
        for outcome in first, second:
            refusal = re.search("error: .*(another|already exists|changed while)", outcome.messages)
            assert outcome.status == 0 or refusal, outcome.messages


@pytest.mark.parametrize("case", ["reproduce", "download"])
def test_two_runs_share_a_cache_and_its_work(long_stage, case):
    stage = long_stage(case)
    expected = stage.rehearse()
    for outcome in race(stage, [], []):
        assert (outcome.status, outcome.files) == (0, expected.files), outcome.messages
    receipts = [path.read_text() for path in stage.folder.glob("cache/*/*.runs")]
    assert {text.count("done") for text in receipts} == ({1} if case == "reproduce" else set())


def test_two_evaluations_share_their_answers(buckler, world, hub):
    command = CASES["eval"][0].partition(" --scores")[0] + " --cache answers.db"
    stage = Stage(buckler.path, world / "shared", hub, command, "scores-*")
    stage.clear()
    alone = stage.run("", "--scores", "scores-alone").files["scores-alone"]
    first, second = race(stage, ["--scores", "scores-1"], ["--scores", "scores-2"])
    assert (first.status, second.status) == (0, 0), first.messages + second.messages
    files = stage.run("", "--scores", "scores-3").files
    assert files == {
        f"scores-{n}": alone.replace(b"scores-alone", b"scores-%d" % n) for n in (1, 2, 3)
    }
