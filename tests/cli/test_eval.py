"""eval on attack logs that are made up to suit a small random victim."""

import json
import shutil

import numpy as np
import pytest
from attack_logs import write_log
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score, roc_curve

PAIRS = 24


@pytest.fixture(scope="module")
def rows(sanitized, victim, texts):
    """Three rows that give no pair, each for its own reason, and then those that do."""
    answers = sanitized.json("predict", "--model", victim, texts=texts)
    no, yes = ([t for t, a in zip(texts, answers, strict=True) if a["label"] == c] for c in (0, 1))
    return [
        (no[-1], no[-2], 0, "Successful"),
        (no[-3], yes[-1], 1, "Successful"),
        (no[-4], yes[-2], 0, "Failed"),
        *((no[i], yes[i], 0, "Successful") for i in range(0, PAIRS, 2)),
        *((yes[i], no[i], 1, "Successful") for i in range(1, PAIRS, 2)),
    ]


@pytest.fixture(scope="module")
def report(sanitized, models, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eval")
    files = ["--input", write_log(folder / "log.csv", rows), "--scores", folder / "report.json"]
    (line,) = sanitized.json("eval", *models, *files, "--threshold", 0.8, "--seed", 3)
    report = json.loads((folder / "report.json").read_text())
    assert line.items() < report["detectors"][0].items()
    return report


def test_only_pairs_that_fool_the_victim_are_kept(report):
    (result,) = report["detectors"]
    assert (result["rows"], result["attacks"], result["pairs"]) == (PAIRS + 3, PAIRS + 2, PAIRS)
    assert [pair["row"] for pair in result["pair_scores"]] == list(range(5, 5 + PAIRS))
    assert (result["clean_texts"], result["scored_texts"]) == (PAIRS + 3, 2 * PAIRS + 3)
    assert result["victim_accuracy"] == (PAIRS + 2) / (PAIRS + 3)


def test_the_report_says_what_made_it(report):
    run = report["run"]
    assert (run["seed"], run["precision"], run["options"]["threshold"]) == (3, "fp32", 0.8)
    assert run["victim_fingerprint"] != run["mlm_fingerprint"]


def test_scores_and_repairs_are_those_of_detect(sanitized, models, rows, report):
    (result,) = report["detectors"]
    detect = ["detect", "--detector", "mlmd", *models, "--precision", "fp32", "--threshold", 0.8]
    clean = sanitized.json(*detect, texts=[row[0] for row in rows])
    attacked = sanitized.json(*detect, texts=[row[1] for row in rows[3:]])
    assert [(pair["original"], pair["perturbed"]) for pair in result["pair_scores"]] == [
        (before["score"], after["score"]) for before, after in zip(clean[3:], attacked, strict=True)
    ]
    repaired = [a["repaired_label"] == row[2] for a, row in zip(attacked, rows[3:], strict=True)]
    assert result["at_threshold"]["repair_accuracy"] == np.mean(repaired)
    assert result["at_threshold"]["clean_fpr"] == np.mean([row["adversarial"] for row in clean])


def test_mixed_precision_scores_as_detect_does_by_default(sanitized, models, rows, tmp_path):
    files = ["--input", write_log(tmp_path / "log.csv", rows), "--scores", tmp_path / "report.json"]
    sanitized.run("eval", *models, *files, "--precision", "mixed")
    (result,) = json.loads((tmp_path / "report.json").read_text())["detectors"]
    detect = ["detect", "--detector", "mlmd", *models, "--threshold", 0.8]
    attacked = sanitized.json(*detect, texts=[row[1] for row in rows[3:]])
    assert (result["precision"], result["pairs"]) == ("int8", PAIRS)
    assert [pair["perturbed"] for pair in result["pair_scores"]] == [a["score"] for a in attacked]


def test_figures_agree_with_scikit_learn(report):
    (result,) = report["detectors"]
    scores = np.array(
        [p[side] for side in ("original", "perturbed") for p in result["pair_scores"]]
    )
    truth = np.repeat([False, True], PAIRS)
    assert len(set(scores)) > 5
    assert result["auroc"] == pytest.approx(roc_auc_score(truth, -scores))

    fpr, tpr, _ = roc_curve(truth, -scores, drop_intermediate=False)
    assert result["tpr_at_5_fpr"] == pytest.approx(tpr[fpr <= 0.05].max())
    assert result["tpr_at_1_fpr"] is None

    for key, metric in ("accuracy", accuracy_score), ("f1", f1_score):
        best = max(metric(truth, scores < threshold) for threshold in set(scores))
        assert result["in_sample"][key] == pytest.approx(best)
        assert result["at_threshold"][key] == pytest.approx(metric(truth, scores < 0.8))


def test_limit_counts_pairs_and_stops_the_reading(sanitized, models, rows, tmp_path):
    log = write_log(tmp_path / "log.csv", [*rows[:5], ("never", "read", "foreign", "Successful")])
    (result,) = sanitized.json("eval", *models, "--input", log, "--limit", 2)
    assert (result["rows"], result["pairs"], result["accuracy"]) == (5, 2, None)


def test_logs_are_pooled_and_each_text_is_scored_once(sanitized, models, rows, tmp_path):
    log = write_log(tmp_path / "log.csv", rows[3:6])
    (result,) = sanitized.json("eval", *models, "--input", log, "--input", log)
    assert (result["pairs"], result["scored_texts"]) == (6, 6)


def test_the_clean_sample_is_capped(sanitized, models, rows, texts, tmp_path):
    unattacked = [(text, text, "", "Skipped") for text in texts]
    log = write_log(tmp_path / "log.csv", [rows[3], *unattacked])
    (result,) = sanitized.json("eval", *models, "--input", log)
    assert result["clean_texts"] == 50 < len(texts)


def test_a_run_without_a_pair_has_no_figures(sanitized, models, rows, tmp_path):
    run = ["eval", *models, "--input", write_log(tmp_path / "log.csv", rows[:3]), "--threshold", 1]
    done = sanitized.run(*run)
    assert "no pair fools this victim" in done.stderr and "nan" not in done.stdout.lower()
    (result,) = sanitized.json(*run)
    figures = ["auroc", "accuracy", "f1", "tpr_at_5_fpr", "clean_fpr", "seconds_per_text"]
    assert result["pairs"] == 0 and {result[key] for key in figures} == {None}


def test_labels_that_do_not_fit_the_victim(sanitized, models, rows, tmp_path):
    shifted = [(before, after, label + 1, outcome) for before, after, label, outcome in rows[2:]]
    run = ["eval", *models, "--input", write_log(tmp_path / "shifted.csv", shifted)]
    assert f"shifted.csv: row {3 + PAIRS // 2}: " in sanitized.run(*run, status=1).stderr
    assert "below chance" in sanitized.run(*run, "--label-map", "1=1,2=0").stderr
    assert "warning" not in sanitized.run(*run, "--label-map", "1=0,2=1", "--limit", 1).stderr


def test_a_logs_numbers_are_indexes_whatever_the_classes_names(sanitized, victim, rows, tmp_path):
    renamed = shutil.copytree(victim, tmp_path / "victim")
    config = json.loads((renamed / "config.json").read_text()) | {"id2label": {0: "1", 1: "2"}}
    (renamed / "config.json").write_text(json.dumps(config))
    log = write_log(tmp_path / "log.csv", rows)
    (line,) = sanitized.json("eval", "--victim", renamed, "--detector", "max-prob", "--input", log)
    assert line["pairs"] == PAIRS


def test_rows_mapped_to_no_label_still_give_pairs(sanitized, models, rows, tmp_path):
    unlabelled = [(before, after, -1, outcome) for before, after, _, outcome in rows[3:6]]
    log = write_log(tmp_path / "log.csv", unlabelled)
    (line,) = sanitized.json("eval", *models, "--input", log, "--label-map=-1=none")
    assert line["pairs"] == 3


def test_the_embedder_none_is_no_models_name(sanitized, models, rows, tmp_path):
    run = ["eval", *models, "--input", write_log(tmp_path / "log.csv", rows), "--embedder", "none"]
    done = sanitized.run(*run, "--detector", "max-prob", "--adaptive", "textfooler", status=2)
    assert "needs a sentence encoder" in done.stderr and "download" not in done.stderr


def test_each_detector_gets_a_line(sanitized, models, rows, tmp_path):
    run = ["eval", *models, "--input", write_log(tmp_path / "log.csv", rows[:4]), "--detector"]
    assert [line["detector"] for line in sanitized.json(*run, "mlmd,mlmd")] == ["mlmd"] * 2
    done = sanitized.run(*run, "mlmd,oracle", status=2)
    assert "oracle" in done.stderr and done.stdout == ""
