"""Adversarial training, on a table with one sturdy column and many fragile ones."""

import json

import gradient_reference as reference
import pytest
import safetensors.torch
import torch

PGD = ["--adversarial", "pgd", "--epsilon", 0.15]


@pytest.fixture
def command(tmp_path):
    start = reference.TableNetwork().save(tmp_path / "start")

    def make(output, *flags, rows=600, model=start, rate=3e-3):
        data = reference.Table(rows, seed=0).write(tmp_path / "train.csv")
        where = ["--model", model, "--train", data, "--output", tmp_path / output]
        return ["train", *where, "--learning-rate", rate, "--patience", 0, "--threads", 1, *flags]

    return make


def test_it_raises_the_accuracy_under_attack(buckler, command, tmp_path):
    flags = ["--epochs", 20, "--batch-size", 16, "--validation", 0.2]
    plain = buckler.json(*command("plain", *flags))
    robust = buckler.json(*command("robust", *flags, *PGD))
    test = reference.Table(300, seed=1).write(tmp_path / "test.csv")
    attack = ["attack", "--recipe", "pgd", "--epsilon", 0.15, "--input", test, "--victim"]
    (before,), (after,) = (buckler.json(*attack, tmp_path / run) for run in ("plain", "robust"))
    assert before["clean_accuracy"] > 0.95 and before["accuracy"] < 0.4
    assert after["accuracy"] > 0.7

    assert {epoch["validation_robust_accuracy"] for epoch in plain} == {None}
    merits = [(e["validation_accuracy"] + e["validation_robust_accuracy"]) for e in robust]
    kept = max(i for i, epoch in enumerate(robust) if epoch["kept"])
    assert merits[kept] == max(merits)
    assert robust[kept]["validation_robust_accuracy"] == pytest.approx(after["accuracy"], abs=0.1)
    log = (tmp_path / "robust/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in log] == robust


@pytest.mark.parametrize("recipe", ["fgsm", "bim", "mim"])
def test_one_row_of_two_is_attacked_as_in_pytorch(sanitized, command, recipe):
    flags = ["--adversarial", recipe, "--epsilon", 0.1, "--validation", 0, "--epochs", 1]
    (epoch,) = sanitized.json(*command("run", *flags, rows=2))
    table = reference.Table(2, seed=0)
    model = table.seen_by(reference.TableNetwork())
    *_, moved = reference.points(model, table.values, table.labels, recipe, 0.1, box=(0, 1))
    batches = [torch.stack([table.values[0], moved[1]]), torch.stack([moved[0], table.values[1]])]
    losses = [reference.plain_loss(*model(x), table.labels).item() / 2 for x in batches]
    assert min(abs(epoch["loss"] - loss) for loss in losses) < 1e-4


def test_the_attack_is_part_of_the_run(sanitized, command, tmp_path):
    def run(*flags, status=0):
        return sanitized.run(*command("run", "--epochs", 1, *flags, rows=20), status=status)

    run(*PGD)
    record = json.loads((tmp_path / "run/training.json").read_text())["adversarial"]
    assert (record["recipe"], record["epsilon"], record["step_size"]) == ("pgd", 0.15, 0.0375)
    run(*PGD, "--steps", 10, "--norm", "linf")
    for other in [], [*PGD, "--steps", 3], [*PGD, "--norm", "l2"]:
        assert "another --output" in run(*other, status=2).stderr
    assert "above 0" in run(*PGD[:-1], 0, status=2).stderr


def test_centres_are_saved_attacked_and_inherited(sanitized, command, tmp_path):
    flags = ["--loss", "center", "--epochs", 1]
    sanitized.run(*command("first", *flags, rows=20))
    sanitized.run(*command("next", *flags, "--seed", 1, rows=20, model=tmp_path / "first", rate=0))
    first, inherited = ((tmp_path / run / "training.centres") for run in ("first", "next"))
    assert safetensors.torch.load_file(first)["loss.centres"].shape == (2, 16)
    assert inherited.read_bytes() == first.read_bytes()
    where = ["--victim", tmp_path / "next", "--input", tmp_path / "train.csv"]
    (line,) = sanitized.json("attack", "--recipe", "fgsm", "--epsilon", 0.1, *where)
    assert line["losses"] == ["ce", "center"]
