"""A command that runs out of memory or disk, or is killed, says so, leaks nothing and damages
nothing. Run again, it gives the undisturbed result. inject.c causes the faults."""

import os
import random
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass

import charcnn_reference
import pytest
import small_world
from mock_hub import MockHub

MODELS = "--victim ../victim --mlm ../mlm"
FEW = "--input ../texts.csv --limit 3"
TRAINING = "--epochs 2 --batch-size 8 --limit 16 --output run"
CHECKPOINT = "run/model.safetensors run/config.json"

# The command, and the files that it makes.
CASES = {
    "tokenize": (f"tokenize --model ../mlm {FEW} --json", ""),
    "predict": (f"predict --model ../victim {FEW} --label-column label --output out", "out"),
    "fill": ("fill --mlm ../mlm a<mask>", ""),
    "embed": (f"embed --model ../mlm {FEW} --json", ""),
    "fast": (f"detect {MODELS} --guard ../guard.json {FEW} --output out", "out"),
    "mlmd": (f"detect {MODELS} --detector mlmd --threshold 0.9 {FEW}", ""),
    "calibrate": (f"calibrate {MODELS} --input ../clean.txt --output guard", "guard"),
    "eval": (
        f"eval {MODELS} --input ../log.csv --detector all --train ../texts.csv --fills 1 "
        "--cache answers.db --scores scores --report page",
        "scores",
    ),
    "pwws": (
        f"attack --victim ../victim --recipe pwws --embedder ../mlm {FEW} --output out.csv "
        "--report page",
        "out.csv",
    ),
    "textbugger": (
        "attack --victim ../victim --recipe textbugger --synonyms ../synonyms.tsv "
        f"--embedder ../mlm {FEW} --output out.jsonl",
        "out.jsonl",
    ),
    "pgd": (f"attack --victim ../victim --recipe pgd --epsilon 0.1 {FEW} --output out", "out"),
    "fine-tune": (f"train --model ../victim --train ../texts.csv {TRAINING}", CHECKPOINT),
    "lstm": (f"train --model lstm --train ../texts.csv --loss marg-contr {TRAINING}", CHECKPOINT),
    "wordcnn": (f"train --model wordcnn --train ../texts.csv {TRAINING} --report page", CHECKPOINT),
    "charcnn": (f"train --model ../charcnn --train ../texts.csv {TRAINING}", CHECKPOINT),
    "download": ("download owner/model", "hub/models--owner--model/snapshots/*/*"),
}

EXTENT = os.environ.get("FAULTS", "sample")
SAMPLE = {"allocation": 6, "write": 2, "disk": 2, "kill": 2}
INCIDENTAL = re.compile(rb'"\w*second\w*": [-+.\deE]+|, "+force"+: true')


@pytest.fixture(scope="module")
def world(buckler, tmp_path_factory):
    folder = small_world.write(tmp_path_factory.mktemp("faults"), buckler.path)
    charcnn_reference.CharCNN(123, 2, 4, 2).save(folder / "charcnn")
    models = ["--victim", folder / "victim", "--mlm", folder / "mlm"]
    guard = ["--input", folder / "clean.txt", "--output", folder / "guard.json"]
    buckler.run("calibrate", *models, *guard)
    return folder


@pytest.fixture(scope="module")
def hub(world):
    files = {path.name: path.read_bytes() for path in (world / "victim").iterdir()}
    with MockHub("owner/model", files) as server:
        yield server


@dataclass
class Outcome:
    status: int
    messages: str
    printed: bytes
    files: dict


class Stage:
    """One command, in a folder of its own."""

    def __init__(self, program, folder, hub, command, results):
        self.folder, self.results = folder, results.split()
        self.prints_result = not results
        self.command = [program, *command.split()]
        self.env = {"HF_HOME": ".", "HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        self.env |= {"BUCKLER_DATA": "..", "BUCKLER_MIRROR": "none", "OMP_NUM_THREADS": "1"}
        self.env |= {"WNSEARCHDIR": "../wordnet"}

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def run(self, fault="", *flags):
        env = self.env | {"FAULT": fault}
        done = subprocess.run(
            [*self.command, *flags], cwd=self.folder, env=env, capture_output=True, timeout=300
        )
        messages = done.stderr.decode()
        assert "Sanitizer" not in messages and "runtime error" not in messages, messages
        paths = [path for pattern in self.results for path in self.folder.glob(pattern)]
        files = {path.name: INCIDENTAL.sub(b"", path.read_bytes()) for path in paths}
        return Outcome(done.returncode, messages, done.stdout * self.prints_result, files)


def choose_faults(census, seed):
    def counted(what):
        return [int(number) for number in re.findall(rf"fault: {what} (\d+)", census)]

    writes = range(1, counted("writes")[0] + 1)
    every = range(1, counted("allocations")[0] + 1)
    numbers = {"allocation": every if EXTENT == "every" else counted("path")}
    numbers |= {"write": writes, "disk": writes, "kill": writes}
    draw = random.Random(seed)
    for kind, those in numbers.items():
        if EXTENT == "sample":
            those = draw.sample(those, min(SAMPLE[kind], len(those)))
        yield from (f"{kind} {number}" for number in those)


def suffer(stage, fault, expected):
    """Returns whether the fault came about."""
    stage.clear()
    hit = stage.run(fault)
    if hit.status == 0:  # it could do without
        assert (hit.printed, hit.files) == (expected.printed, expected.files), hit.messages
        return "fault: injected" in hit.messages

    if fault.startswith("kill"):
        assert hit.status == -signal.SIGKILL
    else:
        cause = "memory" if fault.startswith("allocation") else "No space|disk|unable to open"
        assert hit.status == 1 and re.search(f"error: .*({cause})", hit.messages), hit.messages
    assert expected.printed.startswith(hit.printed)
    is_training = "train" in stage.command  # which keeps its best epoch so far
    assert is_training or hit.files.items() <= expected.files.items()

    if any(stage.folder.iterdir()):
        again = stage.run()
        if "--force" in again.messages:
            has_result = hit.files or "error: page" in again.messages
            assert has_result or "predict" in stage.command, again.messages  # it does not resume
            again = stage.run("", "--force")
        assert (again.status, again.files) == (0, expected.files), again.messages
    return True


def rehearse(sanitized, world, hub, case):
    """Its stage, and the outcome of an undisturbed run."""
    program = sanitized.beside("tests/faults/buckler").path
    stage = Stage(program, world / f"stage-{case}", hub, *CASES[case])
    stage.clear()
    expected = stage.run("census 0")
    assert expected.status == 0 and (expected.printed or expected.files), expected.messages
    return stage, expected


@pytest.mark.parametrize("case", CASES)
def test_a_fault_costs_nothing_but_time(sanitized, world, hub, case):
    stage, expected = rehearse(sanitized, world, hub, case)
    injected, complaints = [], []
    for fault in choose_faults(expected.messages, case):
        try:
            injected += [fault.split()[0]] * suffer(stage, fault, expected)
        except AssertionError as complaint:
            complaints.append(f"{fault}: {str(complaint)[:3000]}")
    print(case, {kind: injected.count(kind) for kind in SAMPLE})
    if complaints:
        pytest.fail("\n\n".join(complaints), pytrace=False)
    assert "allocation" in injected and "write" in injected


@pytest.mark.parametrize(("case", "kind"), [("pwws", "kill"), ("pgd", "kill"), ("pgd", "write")])
def test_an_attack_whose_first_rows_are_torn_needs_no_force(sanitized, world, hub, case, kind):
    stage, expected = rehearse(sanitized, world, hub, case)
    assert all(suffer(stage, f"{kind} {number}", expected) for number in range(1, 8))


def test_a_model_is_not_taken_for_another_kind_when_memory_runs_out(sanitized, world, hub):
    stage, expected = rehearse(sanitized, world, hub, "charcnn")
    assert all(suffer(stage, f"allocation {number}", expected) for number in range(10, 25))
