"""Detectors that learn from attacks, and eval's further studies."""

import json
import random

import numpy as np
import pytest
import tiny_models
from attack_logs import write_log
from sklearn.metrics import roc_auc_score

PAIRS = 60


@pytest.fixture(scope="module")
def by_label(buckler, victim):
    """Each label's texts, from the least confident on."""
    draw = random.Random(2)
    texts = list({" ".join(draw.sample(tiny_models.WORDS, 6)): 0 for _ in range(700)})
    answers = buckler.json("predict", "--model", victim, texts=texts)
    ranked = sorted(zip(answers, texts, strict=True), key=lambda a: max(a[0]["probabilities"]))
    return [[text for answer, text in ranked if answer["label"] == label] for label in (0, 1)]


@pytest.fixture(scope="module")
def logs(by_label, tmp_path_factory):
    """In the first the attacks stop at the boundary. In the second nothing tells them apart."""
    folder, (no, yes) = tmp_path_factory.mktemp("logs"), by_label
    near = [(no[-1 - i], yes[i], 0, "Successful") for i in range(PAIRS)]
    alike = [
        (no[i], yes[i], 0, "Successful") if i % 2 else (yes[i], no[i], 1, "Successful")
        for i in range(100, 100 + PAIRS)
    ]
    return write_log(folder / "near.csv", near), write_log(folder / "alike.csv", alike)


@pytest.mark.parametrize("detector", ["mlmd-mlp", "mlmd-xgboost-unsorted", "wdr"])
def test_a_guard_keeps_what_was_learned(sanitized, models, logs, by_label, tmp_path, detector):
    (no, yes), guard = by_label, tmp_path / "guard.json"
    seen, unseen = no[-10:], no[-PAIRS - 40 : -PAIRS]
    learn = ["--detector", detector, "--attacks", logs[0], "--output", guard]
    learn += [] if detector == "wdr" else ["--fills", 2]
    (line,) = sanitized.json("calibrate", *models, *learn, "--fpr", 0.1, texts=seen + unseen)
    assert line["texts"] == len(unseen)

    detect = ["detect", *models, "--guard", guard]
    rows = sanitized.json(*detect, texts=unseen + yes[PAIRS : PAIRS + 20])
    assert np.mean([row["adversarial"] for row in rows[:40]]) == line["fpr"]
    assert roc_auc_score([1] * 40 + [0] * 20, [row["score"] for row in rows]) > 0.7

    assert "not mlmd" in sanitized.run(*detect, "--detector", "mlmd", "a", status=1).stderr
    stored = json.loads(guard.read_text())
    guard.write_text(json.dumps(stored | {"learned": stored["learned"][:-16]}))
    assert "damaged" in sanitized.run(*detect, "a", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("detect --detector wdr a", "calibrate it with --attacks"),
        ("calibrate --detector wdr a", "add --attacks LOG"),
        ("calibrate --detector wdr --attacks log a", "add --output FILE"),
        ("calibrate --attacks log a", "learns nothing from --attacks"),
        ("detect --fills 2 a", "is not for fast"),
        ("detect --mask-rate 0 a", "expected more than 0"),
        ("detect --mask-rate 1.5 a", "at most 1"),
        ("eval --input - --adaptive magic", "magic"),
    ],
)
def test_wrong_usage(sanitized, models, arguments, words):
    command, *flags = arguments.split()
    assert words in sanitized.run(command, *models, *flags, status=2).stderr


@pytest.fixture(scope="module")
def results(sanitized, models, logs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    files = ["--scores", folder / "s", "--report", folder / "page.html", "--plots", folder]
    inputs = ["--input", logs[0], "--input", logs[1], "--adaptive", "invisible"]
    detectors = ["--detector", "mlmd,max-prob,mlmd-mlp-unsorted", "--adaptive-limit", 4]
    done = sanitized.run("eval", *models, *inputs, *detectors, *files)
    assert "nan" not in (done.stdout + (folder / "page.html").read_text()).lower().split()
    assert {"roc.svg", "mask-rate.svg", "scores-mlmd.svg"} < {p.name for p in folder.iterdir()}
    return {line["detector"]: line for line in json.loads((folder / "s").read_text())["detectors"]}


def test_a_classifier_is_never_judged_on_what_it_learned(results):
    near, alike = results["mlmd-mlp-unsorted"]["logs"]
    assert near["auroc"] > 0.8 and near["transfer"][0] > 0.8
    assert alike["auroc"] < 0.65 and max(alike["transfer"][1], near["transfer"][1]) < 0.65


def test_each_log_has_its_own_figures(results):
    result = results["max-prob"]
    for index, log in enumerate(result["logs"]):
        pairs = [pair for pair in result["pair_scores"] if pair["log"] == index]
        scores = [pair[side] for side in ("original", "perturbed") for pair in pairs]
        assert log["auroc"] == pytest.approx(roc_auc_score([1] * PAIRS + [0] * PAIRS, scores))
    assert result["logs"][0]["transfer"][0] > 0.95
    confident = sum(pair["perturbed"] >= 0.9 for pair in result["pair_scores"])
    assert result["high_confidence"]["pairs"] == confident
    assert result["versus_first"]["auroc"] == pytest.approx(
        result["auroc"] - results["mlmd"]["auroc"]
    )


def test_the_masking_rate_curve_is_what_each_rate_gives(sanitized, models, logs, results):
    curve = results["mlmd"]["mask_rates"]
    assert curve[-1]["accuracy"] == pytest.approx(results["mlmd"]["in_sample"]["accuracy"])
    run = ["eval", *models, "--input", logs[0], "--input", logs[1], "--mask-rate", 0.5]
    aurocs = [sanitized.json(*run, "--seed", seed)[0]["auroc"] for seed in range(3)]
    assert (curve[4]["rate"], curve[4]["auroc"]) == (0.5, pytest.approx(np.mean(aurocs)))


def test_the_adaptive_attack_is_that_of_attack(sanitized, victim, by_label, logs):
    flags = ["--victim", victim, "--detector", "max-prob"]
    (line,) = sanitized.json(
        "eval", *flags, "--input", logs[0], "--adaptive", "deepwordbug", "--adaptive-limit", 30
    )
    attack = ["attack", "--recipe", "deepwordbug", "--embedder", "none"]
    texts, threshold = by_label[0][:-31:-1], line["at_5_clean_fpr"]["threshold"]
    blind = sanitized.json(*attack, "--victim", victim, texts=texts)
    knowing = sanitized.json(*attack, *flags, "--threshold", threshold, texts=texts)
    fooled = [row["perturbed_score"] for row in blind if row["status"] == "successful"]
    assert line["adaptive"]["fooled"] == len(fooled) > 0
    assert line["adaptive"]["unnoticed"] == sum(score >= threshold for score in fooled)
    assert line["adaptive"]["evaded"] == sum(row["status"] == "successful" for row in knowing)
    assert line["adaptive"]["queries"] == sum(row["num_queries"] for row in knowing)


def test_too_few_pairs_to_learn_from_give_no_figure(sanitized, models, logs):
    run = ["eval", *models, "--input", logs[0], "--limit", 8, "--detector", "wdr,mlmd"]
    done = sanitized.run(*run)
    assert "too few pairs for wdr" in done.stderr and "nan" not in done.stdout.lower()
    wdr, mlmd = sanitized.json(*run)
    assert (wdr["auroc"], wdr["seconds_per_text"]) == (None, None) and mlmd["auroc"] > 0.5


def test_limits_for_each_log_and_on_length(sanitized, victim, logs, by_label, tmp_path):
    run = ["eval", "--victim", victim, "--detector", "max-prob", "--input", logs[0]]
    (line,) = sanitized.json(*run, "--input", logs[1], "--limit-each", 7, "--max-words", 6)
    assert [log["pairs"] for log in line["logs"]] == [7, 7]
    assert sanitized.json(*run, "--max-words", 5)[0]["rows"] == 0
