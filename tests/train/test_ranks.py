"""Training under mpirun, beside one process. Every model here has dropout."""

import json

import pytest
import ranks
import safetensors
import tiny_models
from charcnn_reference import CharCNN
from ranks import launch

FIGURES = ["loss", "validation_loss", "validation_accuracy", "validation_robust_accuracy"]
PGD = "--adversarial pgd --epsilon 0.05 --steps 2 --norm l2"
SGD = "--optimizer sgd --learning-rate 0.1"  # Adam can magnify a rounding until a ReLU flips
BUGS = "--adversarial deepwordbug --clean-epochs 1 --attack-share 0.3 --query-budget 20"


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starts")
    CharCNN(150, 16, 32, 3).save(folder / "small-charcnn")
    tiny_models.amend(folder / "small-charcnn/config.json", dropout=0.3)
    tiny_models.write(folder / "roberta", "roberta", num_hidden_layers=2)
    tiny_models.write(folder / "mlm", head="mlm", num_hidden_layers=2)
    return folder


@pytest.fixture
def command(starts, rows, write_rows, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(starts)

    def make(flags, count, repeats=1):
        data = write_rows("train.csv", [(" ".join([t] * repeats), y) for t, y in rows[:count]])
        return ["train", "--train", data, "--validation", 0.2, "--json", *flags.split()]

    return make


def figures(done):
    epochs = [json.loads(line) for line in done.stdout.splitlines()]
    return [e.get(key) or 0 for e in epochs for key in [*FIGURES, "attacked", "attacks_succeeded"]]


# Each last batch has fewer rows than there are ranks. Repeated texts take several passes a step.
@pytest.mark.parametrize(
    ("flags", "count", "repeats"),
    [
        ("--model roberta --loss marg-contr --batch-size 16 --learning-rate 1e-3", 21, 20),
        (f"--model roberta --loss center --batch-size 8 --learning-rate 1e-3 {PGD}", 21, 1),
        (f"--model mlm --task mlm --batch-size 10 {SGD}", 30, 12),
        (f"--model small-charcnn --loss marg-contr --batch-size 8 {PGD} {SGD}", 21, 1),
        (f"--model lstm --loss center --batch-size 16 {BUGS}", 41, 1),
        (f"--model wordcnn --loss marginal --batch-size 16 {SGD}", 21, 1),
    ],
)
def test_three_ranks_learn_as_one(buckler, sanitized, tmp_path, command, flags, count, repeats):
    words = [*command(flags, count, repeats), "--epochs", 2, "--output"]
    expected = figures(buckler.run(*words, tmp_path / "alone"))
    together = ranks.run(launch(sanitized, 3, *words, tmp_path / "together"))
    assert figures(together) == pytest.approx(expected, rel=2e-5)
    assert len(expected) == 12 and together.stderr.count("the model of epoch") == 1


def test_a_killed_rank_resumes_to_the_same_weights(buckler, tmp_path, command):
    flags = "--model roberta --epochs 3 --batch-size 8 --save-seconds 0 --output"
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    ranks.run(launch(buckler, 2, *command(flags, 200), whole))
    words = launch(buckler, 2, *command(flags, 200), killed)

    def is_midway():
        if not (killed / "metrics.jsonl").exists():
            return False
        with safetensors.safe_open(killed / "training.state", "np") as state:
            return state.get_tensor("position")[0, 3] >= 23  # steps, of 20 in an epoch

    ranks.kill_midway(words, 1, is_midway)
    assert not ranks.has_lines(killed / "metrics.jsonl", 3)
    assert ranks.run(words).stdout.count("\n") == 3
    assert (killed / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()


def test_ranks_with_other_rows_are_refused(buckler, tmp_path, rows, write_rows):
    words = []
    for name, first in ("a", 0), ("b", 3):
        (tmp_path / name).mkdir()
        write_rows(f"{name}/train.csv", rows[first : first + 20])
        flags = ["--model", "lstm", "--train", "train.csv", "--output", "run"]
        words += [":", "--wdir", str(tmp_path / name), *launch(buckler, 1, "train", *flags)]
    (message,) = ranks.run(words[1:], status=1).stderr.splitlines()
    assert "rank 1: its model, data or settings are not those of rank 0" in message
    assert not (tmp_path / "b/run").exists()
