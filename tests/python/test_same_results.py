"""The binding gives what the command gives, to the last bit."""

import csv
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from mock_hub import MockHub

import buckler

ATTACK_KEYS = {
    "status": "status",
    "perturbed_text": "perturbed_text",
    "true_label": "ground_truth_output",
    "original_label": "original_output",
    "perturbed_label": "perturbed_output",
    "queries": "num_queries",
    "guard_queries": "guard_queries",
    "changed_words": "num_words_changed",
}


def floats(rows, key):
    return np.array([row[key] for row in rows], np.float32)


def write_csv(path, **columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def in_bytes(text, span):
    return asdict(span) | {
        key: len(text[: getattr(span, key)].encode()) for key in ("start", "end")
    }


def assert_same_verdicts(verdicts, rows, texts):
    for verdict, row, text in zip(verdicts, rows, texts, strict=True):
        del row["status"]
        assert asdict(verdict) | {"suspects": [in_bytes(text, s) for s in verdict.suspects]} == row


def assert_same_attacks(results, rows):
    assert any(result.successful for result in results)
    for result, row in zip(results, rows, strict=True):
        assert [getattr(result, ours) for ours in ATTACK_KEYS] == [
            *map(row.get, ATTACK_KEYS.values())
        ]
        assert [in_bytes(result.original_text, edit) for edit in result.edits] == row["edits"]
        for key in ("original_score", "perturbed_score", "similarity", "guard_score"):
            assert getattr(result, key) == (row[key] and float(np.float32(row[key])))


def test_tokens_and_predictions(command, victim, texts):
    texts = [*texts, "", "good " * 100]
    tokens = buckler.Tokenizer(victim).tokenize(texts)
    rows = command.json("tokenize", "--model", victim, texts=texts)
    assert [{"ids": t.ids.tolist(), "truncated": t.truncated} for t in tokens] == rows

    ours = buckler.Victim(victim, precision="int8").predict(texts)
    rows = command.json("predict", "--model", victim, "--precision", "int8", texts=texts)
    assert np.array_equal(ours.logits, floats(rows, "logits"))
    assert np.array_equal(ours.probabilities, floats(rows, "probabilities"))
    assert [*zip(ours.labels, ours.label_names, ours.truncated, strict=True)] == [
        (row["label"], row["label_name"], row["truncated"]) for row in rows
    ]


def test_fills_and_vectors(command, mlm, embedder, texts):
    gaps = [f"{text} <mask>" for text in texts]
    fills = buckler.MaskedLM(mlm).fill(gaps, top=3)
    rows = command.json("fill", "--mlm", mlm, "--top", 3, texts=gaps)
    assert fills == [
        [
            buckler.Fill(f["token"], f["id"], float(np.float32(f["probability"])))
            for f in row["fills"]
        ]
        for row in rows
    ]
    rows = command.json("embed", "--model", embedder, texts=texts)
    assert np.array_equal(buckler.Embedder(embedder).embed(texts), floats(rows, "vector"))


@pytest.mark.parametrize("method", ["fast", "mlmd"])
def test_calibrating_and_detecting(command, victim, mlm, texts, method, tmp_path):
    texts = texts + [f"{text} today" for text in texts]
    models = ["--victim", victim, "--mlm", mlm, "--detector", method]
    theirs, ours = tmp_path / "theirs.json", tmp_path / "ours.json"
    [row] = command.json("calibrate", *models, "--fpr", 0.4, "--output", theirs, texts=texts)
    del row["previous_threshold"]
    rows = command.json("detect", *models, "--guard", theirs, texts=texts)

    written, unwritten = (buckler.Detector(victim, method, mlm=mlm) for _ in range(2))
    assert written.threshold is None and written.detect(texts[0])[0].adversarial is None
    assert asdict(written.calibrate(texts, 0.4, output=ours)) == row
    assert ours.read_bytes() == theirs.read_bytes()
    unwritten.calibrate(texts, 0.4)
    verdicts = unwritten.detect(texts)
    assert verdicts == buckler.Detector(victim, mlm=mlm, guard=theirs).detect(texts)
    assert_same_verdicts(verdicts, rows, texts)
    assert any(v.suspects and not t.isascii() for v, t in zip(verdicts, texts, strict=True))


def test_detectors_that_learn(command, victim, texts, tmp_path):
    labels = buckler.Victim(victim).predict(texts).label_names
    clean = [f"{text} today" for text in texts]
    data, log = write_csv(tmp_path / "data.csv", text=texts, label=labels), tmp_path / "log.jsonl"
    attack = ["--victim", victim, "--recipe", "deepwordbug", "--embedder", "none"]
    command.run("attack", *attack, "--input", data, "--output", log)
    attacks = buckler.Attacker(victim, "deepwordbug").attack(texts)
    for method, flags, lessons in [
        ("wdr", ["--attacks", log], {"attacks": attacks}),
        ("rde", ["--train", data], {"train": (texts, labels)}),
    ]:
        flags = [*flags, "--victim", victim, "--detector", method, "--output", tmp_path / method]
        [row] = command.json("calibrate", *flags, texts=clean)
        detector = buckler.Detector(victim, method)
        assert detector.calibrate(clean, **lessons).threshold == row["threshold"]
        rows = command.json("detect", "--victim", victim, "--guard", tmp_path / method, texts=clean)
        assert_same_verdicts(detector.detect(clean), rows, clean)


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("deepwordbug", {"seed": 3, "query_budget": 12}),
        ("pwws", {"target": "good"}),
        ("invisible", {"min_confidence": 0.51}),
    ],
)
def test_attacks(command, victim, embedder, texts, recipe, options, tmp_path):
    labels = ["good", "bad", None, "good"] * 10
    data = write_csv(tmp_path / "data.csv", text=texts, label=labels)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += ["--victim", victim, "--embedder", embedder, "--input", data, "--offset", 5]
    rows = command.json("attack", "--recipe", recipe, *flags)
    attacker = buckler.Attacker(victim, recipe, embedder=embedder, **options)
    assert_same_attacks(attacker.attack(texts[5:], labels[5:], offset=5), rows)


@pytest.mark.parametrize("fixed", ["first", "second"])
def test_sentence_pairs_and_a_guarded_attack(command, victim, texts, fixed, tmp_path):
    firsts, seconds = texts[:20], texts[20:]
    pairs = [*zip(firsts, seconds, strict=True)]
    data = write_csv(tmp_path / "pairs.csv", a=firsts, b=seconds)
    given = ["--input", data, "--text-column", "a", "--pair-column", "b", "--label-column", "none"]
    rows = command.json("predict", "--model", victim, *given)
    assert np.array_equal(buckler.Victim(victim).predict(pairs).logits, floats(rows, "logits"))
    rows = command.json("tokenize", "--model", victim, *given)
    types = [t.token_type_ids.tolist() for t in buckler.Tokenizer(victim).tokenize(pairs)]
    assert types == [row["token_type_ids"] for row in rows]

    given += ["--fixed", fixed, "--victim", victim, "--detector", "mlmd-m", "--threshold", 0.3]
    guard = buckler.Detector(victim, "mlmd-m", threshold=0.3)
    checked = seconds if fixed == "first" else firsts
    assert_same_verdicts(guard.detect(pairs, fixed=fixed), command.json("detect", *given), checked)
    results = buckler.Attacker(victim, "deepwordbug", guard=guard).attack(pairs, fixed=fixed)
    rows = command.json("attack", "--recipe", "deepwordbug", "--embedder", "none", *given)
    assert_same_attacks(results, rows)
    assert [result.fixed_text for result in results] == [row["fixed_text"] for row in rows]


def test_a_gradient_attack(command, victim, texts, tmp_path):
    labels = [0, 1] * 20
    data = write_csv(tmp_path / "data.csv", text=texts, label=labels)
    flags = ["--recipe", "pgd", "--epsilon", 0.002, "--steps", 3, "--seed", 2, "--fates"]
    [row] = command.json("attack", "--victim", victim, "--input", data, *flags)
    fates = buckler.GradientAttack("pgd", 0.002, steps=3).attack(victim, texts, labels, seed=2)
    assert fates == row["fates"]
    assert set(fates) == {"robust", "fooled", "misclassified"}


@pytest.mark.filterwarnings("ignore:epoch")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--loss marg-contr --clip 0", {"loss": "marg-contr", "clip": 0}),
        ("--adversarial fgsm --epsilon 0.1", {"adversarial": buckler.GradientAttack("fgsm", 0.1)}),
        (
            "--adversarial deepwordbug --query-budget 9 --attack-share 0.5",
            {
                "adversarial": "deepwordbug",
                "recipe_options": {"query_budget": 9},
                "attack_share": 0.5,
            },
        ),
        ("--task mlm", {"task": "mlm"}),
    ],
)
def test_training(command, victim, mlm, texts, flags, options, tmp_path):
    labels = ["ham" if "a" in text.split() else "Spam" for text in texts]
    labels[-1] = labels[-1].upper()
    data = write_csv(tmp_path / "data.csv", text=texts, label=labels)
    model, labels = (mlm, None) if "task" in options else (victim, labels)
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    common = ["--train", data, "--test", data, "--epochs", 2, "--batch-size", 8, "--seed", 4]
    rows = command.json("train", "--model", model, "--output", theirs, *common, *flags.split())
    options = options | {"epochs": 2, "batch_size": 8, "seed": 4, "test": (texts, labels)}
    epochs = buckler.train(model, texts, labels, output=ours, **options)
    for epoch, row in zip(epochs, rows, strict=True):
        del row["samples_per_second"]
        assert row.items() <= asdict(epoch).items()
    for file in ("model.safetensors", "config.json"):
        assert (ours / file).read_bytes() == (theirs / file).read_bytes()


def test_models_are_downloaded_on_first_use(victim, texts, tmp_path, monkeypatch):
    with MockHub("some/model", {path.name: path.read_bytes() for path in victim.iterdir()}) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        with pytest.raises(buckler.Error, match="HF_HUB_OFFLINE"):
            buckler.Victim("some/model")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        buckler.Tokenizer("some/model")
        assert hub.fetched() and "model.safetensors" not in hub.fetched()
        fetched = buckler.Victim("some/model").predict(texts)
        with pytest.raises(buckler.Error, match="other/model"):
            buckler.download("other/model")
    assert np.array_equal(fetched.logits, buckler.Victim(victim).predict(texts).logits)


def test_resources(command, tmp_path, monkeypatch):
    lines = command.run("download", "--list").stdout.splitlines()
    assert buckler.resources() == dict(line.split(maxsplit=1) for line in lines)
    monkeypatch.setenv("BUCKLER_DATA", str(tmp_path))
    with pytest.raises(buckler.Error, match="BUCKLER_MIRROR"):
        buckler.download("mr")
    (tmp_path / "mr").mkdir(exist_ok=True)
    for name in ("train.csv.gz", "test.csv.gz"):
        (tmp_path / "mr" / name).write_text("present")
    assert buckler.download("mr") == Path(command.run("download", "mr").stdout.strip())
