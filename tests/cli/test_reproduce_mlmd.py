"""reproduce mlmd and fast, narrowed to one cell, on a data set of a few short texts."""

import gzip
import json
import random
import subprocess
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

GOOD, BAD, NOUNS = ["good", "great", "fine"], ["bad", "awful", "dull"], ["film", "plot", "cast"]
CELL = ["--dataset", "sst2", "--victim", "cnn", "--attack", "deepwordbug", "--limit", 16]


@pytest.fixture(scope="module")
def setting(tmp_path_factory, data):
    folder, draw = tmp_path_factory.mktemp("reproduce"), random.Random(0)
    (folder / "data/sst2").mkdir(parents=True)
    (folder / "data/lexicon").symlink_to(data / "lexicon")
    for name, count in ("train", 600), ("dev", 120), ("test", 100):
        rows = [
            f"{draw.choice((BAD, GOOD)[i % 2])} {draw.choice(NOUNS)} {i}\t{i % 2}\n"
            for i in range(count)
        ]
        with gzip.open(folder / f"data/sst2/{name}.tsv.gz", "wt") as file:
            file.writelines(["sentence\tlabel\n", *rows])
    return folder


def reproduce(program, folder, *flags, paper="mlmd", cache="cache"):
    return program.run(
        "reproduce",
        paper,
        "--cache",
        folder / cache,
        *flags,
        env={"BUCKLER_DATA": str(folder / "data")},
    )


@pytest.fixture(scope="module")
def finished(buckler, setting):
    files = ["--output", setting / "cells.jsonl", "--report", setting / "page.html"]
    return reproduce(buckler, setting, *CELL, *files)


def test_the_tables_hold_evals_figures_beside_the_papers(finished, setting):
    cells = {
        (cell["table"], cell["variant"]): cell
        for cell in map(json.loads, (setting / "cells.jsonl").read_text().splitlines())
    }
    (scores,) = (setting / "cache/figures").glob("*.json")
    trials = {t["detector"]: t for t in json.loads(scores.read_text())["detectors"]}
    mlmd, trees = cells[6, "threshold"], cells[7, "xgboost_sorted"]
    assert (mlmd["pairs"], mlmd["accuracy"]) == (16, trials["mlmd"]["in_sample"]["accuracy"])
    assert trees["accuracy"] == trials["mlmd-xgboost"]["at_threshold"]["accuracy"]
    assert f"{mlmd['accuracy']:.3f} ({mlmd['published_accuracy']:.3f})" in finished.stdout
    assert cells[6, "fgws"]["published_accuracy"] is None
    assert "Too little has run to tell" in finished.stdout and "nan" not in finished.stdout.split()
    assert "<svg" in (setting / "page.html").read_text()


def test_nothing_is_done_twice(sanitized, finished, setting):
    again = reproduce(sanitized, setting, *CELL)
    assert "all 3 steps are done" in again.stderr and again.stdout == finished.stdout
    wider = reproduce(sanitized, setting, *CELL, "--attack", "pwws", "--dry-run")
    assert [line.split()[1] for line in wider.stdout.splitlines()] == ["attack", "eval"]


def test_a_data_set_that_cannot_be_had_is_not_run(sanitized, setting):
    done = reproduce(sanitized, setting, "--so-far")
    assert "IMDB is not run" in done.stdout and "Table 1, AG News" in done.stdout
    assert "nan" not in done.stdout.split()


def test_a_mistyped_folder_of_logs_is_refused(sanitized, setting):
    done = sanitized.run("reproduce", "mlmd", "--cache", setting, "--logs", "absent", status=2)
    assert "absent is not a folder" in done.stderr


def test_the_paper_profile_and_the_other_name(buckler, setting, tmp_path):
    (tmp_path / "mlmd_eval").symlink_to(buckler.path)
    flags = ["--profile", "paper", "--dry-run", "--dataset", "sst2", "--cache", setting / "cache"]
    done = subprocess.run(
        [tmp_path / "mlmd_eval", "--reproduce", *flags],
        env={"BUCKLER_DATA": str(setting / "data"), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.count("--successes 500") == 16 and "int8" not in done.stdout


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_fast_is_measured_on_mlmds_pairs_and_on_unseen_texts(buckler, sanitized, setting):
    cell = ["--dataset", "sst2", "--victim", "lstm", "--attack", "deepwordbug", "--limit", 20]
    cache, rows = setting / "fast", setting / "fast.jsonl"
    reproduce(buckler, setting, *cell, "--output", rows, paper="fast", cache=cache.name)
    shown = reproduce(sanitized, setting, *cell, paper="fast", cache=cache.name).stdout

    def auroc(pattern):
        (scores,) = (cache / "figures").glob(pattern)
        pairs = json.loads(scores.read_text())["detectors"][0]["pair_scores"]
        sides = [pair[side] for pair in pairs for side in ("perturbed", "original")]
        return roc_auc_score([0, 1] * len(pairs), sides)

    ours, theirs = auroc("sst2-lstm-fast-*.json"), auroc("sst2-lstm-????????.json")
    row = read_lines(rows)[0]
    assert (row["attacks"], row["rival"], row["pairs"]) == ("usual", "mlmd", 20)
    assert (row["auroc"], row["rival_auroc"]) == pytest.approx((ours, theirs))
    assert sum(row["lead_interval"]) / 2 == pytest.approx(ours - theirs)

    alarms = next(line for line in shown.splitlines() if "3 to 3 words" in line)
    for kind in "clean", "typos":
        (verdicts,) = (cache / "verdicts").glob(f"*-{kind}-*.jsonl")
        flagged = [line["adversarial"] for line in read_lines(verdicts)]
        assert len(flagged) == 120 and f"{sum(flagged) / 120:.3f} (" in alarms

    samples = map(read_lines, (cache / "texts").glob("sst2-clean-*"))
    one, other = (rows for rows in samples if "label" in rows[0])
    changed = [
        sum(a != b for a, b in zip(x["text"].split(), y["text"].split(), strict=True))
        for x, y in zip(one, other, strict=True)
    ]
    assert max(changed) == 1 and sum(changed) > 100


def test_a_guard_is_not_calibrated_on_the_originals_of_the_logs(sanitized, setting, tmp_path):
    with gzip.open(setting / "data/sst2/test.tsv.gz", "rt") as file:
        texts = [line.split("\t")[0] for line in file][1:]
    rows = "".join(f"{text.upper()} .,other\n" for text in texts[:30])
    (tmp_path / "sst2-bert-pwws.csv").write_text(f"original_text,perturbed_text\n{rows}")
    flags = ["--dataset", "sst2", "--victim", "lstm", "--logs", tmp_path, "--dry-run"]
    commands = reproduce(sanitized, setting, *flags, paper="fast", cache="logs").stdout
    (words,) = (line.split() for line in commands.splitlines() if "buckler calibrate" in line)
    sample = read_lines(Path(words[words.index("--input") + 1]))
    assert {row["text"] for row in sample} == set(texts[30:])
