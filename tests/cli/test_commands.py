"""What each command answers, on small random models."""

import json
import re

import numpy as np
import pytest
import tiny_models
from attack_logs import write_log


def as_lines(texts):
    return "".join(text + "\n" for text in texts).encode()


def test_keys(sanitized, victim, mlm):
    (tokens,) = sanitized.json("tokenize", "--model", victim, "the film")
    assert set(tokens) == {"ids", "truncated"}

    (row,) = sanitized.json("predict", "--model", victim, "the film")
    assert set(row) == {"label", "label_name", "logits", "probabilities", "truncated"}
    assert row["label"] == np.argmax(row["logits"])
    assert row["label_name"] == ["negative", "positive"][row["label"]]

    (row,) = sanitized.json("fill", "--mlm", mlm, "--top", 3, "the <mask> film")
    assert [set(fill) for fill in row["fills"]] == [{"token", "id", "probability"}] * 3

    (row,) = sanitized.json("embed", "--model", mlm, "the film")
    assert np.linalg.norm(row["vector"]) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("command", ["tokenize", "predict", "embed"])
def test_rows_keep_their_order_from_any_source(sanitized, victim, texts, tmp_path, command):
    run = [command, "--model", victim]
    rows = sanitized.json(*run, texts=texts)
    assert len({json.dumps(row) for row in rows}) == len(texts)
    assert sanitized.json(*run, *reversed(texts)) == rows[::-1]

    path = tmp_path / "texts.csv"
    path.write_bytes(as_lines(["id,body", *(f"{i},{text}" for i, text in enumerate(texts))]))
    assert sanitized.json(*run, "--input", path, "--text-column", "body", "--limit", 9) == rows[:9]


def test_a_text_may_start_with_a_dash(sanitized, victim):
    after_dashes = sanitized.run("tokenize", "--model", victim, "--", "--help").stdout
    assert after_dashes == sanitized.run("tokenize", "--model", victim, stdin=b"--help\n").stdout


def test_bad_bytes_name_their_row_after_the_earlier_rows_are_answered(sanitized, victim, texts):
    rows = as_lines(texts[:20]) + b"fine\xf0\x9f\nnever read\n"
    done = sanitized.run("predict", "--model", victim, "--json", stdin=rows, status=1)
    assert len(done.stdout.splitlines()) == 20
    assert "standard input: row 21: " in done.stderr and "UTF-8" in done.stderr


def test_bad_bytes_in_an_argument(sanitized, victim):
    done = sanitized.run("predict", "--model", victim, "fine", "fine\udcf0\udc9f", status=1)
    assert len(done.stdout.splitlines()) == 1 and "the command line: text 2: " in done.stderr


def test_a_text_that_the_model_refuses_is_found_in_its_batch(sanitized, mlm):
    rows = as_lines(["the <mask> film"] * 26 + ["no gap here"] + ["the <mask> film"] * 9)
    done = sanitized.run("fill", "--mlm", mlm, "--json", stdin=rows, status=1)
    assert len(done.stdout.splitlines()) == 26
    assert re.match(r"buckler: error: standard input: row 27: (?!text \d).*mask", done.stderr)


@pytest.fixture(scope="module")
def answers(sanitized, victim, texts):
    return [row["label"] for row in sanitized.json("predict", "--model", victim, texts=texts)]


def predict_labelled(sanitized, victim, texts, labels, *flags, status=0):
    rows = ["text,label", *(f"{text},{label}" for text, label in zip(texts, labels, strict=False))]
    run = ["predict", "--model", victim, "--format", "csv", "--label-column", "label", *flags]
    return sanitized.run(*run, stdin=as_lines(rows), status=status)


def test_accuracy_leaves_out_rows_without_a_label(sanitized, victim, texts, answers):
    labels = [*answers[:3], 1 - answers[3], ""]
    done = predict_labelled(sanitized, victim, texts, labels)
    assert done.stderr == "buckler: accuracy 0.7500 (3 of 4)\n"
    assert len(done.stdout.splitlines()) == 5


def test_swapped_labels_draw_a_warning_and_a_map_mends_them(sanitized, victim, texts, answers):
    swapped = [1 - label for label in answers]
    assert "below chance" in predict_labelled(sanitized, victim, texts, swapped).stderr
    mended = predict_labelled(sanitized, victim, texts, swapped, "--label-map", "0=1,1=0").stderr
    assert "accuracy 1.0000" in mended and "warning" not in mended


def test_two_swapped_labels_of_three_draw_a_warning_above_chance(sanitized, texts, tmp_path):
    victim = tiny_models.write_undecided(tmp_path / "v", texts, num_labels=3, num_hidden_layers=1)
    answers = [row["label"] for row in sanitized.json("predict", "--model", victim, texts=texts)]
    groups = [[t for t, a in zip(texts, answers, strict=True) if a == c][:6] for c in range(3)]
    rows = [(text, label) for label in (0, 0, 1, 2) for text in groups[label]]
    table = tmp_path / "rows.csv"
    table.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    log = write_log(tmp_path / "log.csv", [(text, text, label, "Failed") for text, label in rows])
    for command, path in (
        ("predict", table),
        ("attack --recipe deepwordbug --embedder none --query-budget 1", table),
        ("attack --recipe fgsm --epsilon 0", table),
        ("eval --detector max-prob", log),
    ):
        run = [*command.split(), "--victim", victim, "--input", path, "--label-map"]
        said = sanitized.run(*run, "1=2,2=1").stderr
        assert "2 labels mostly get one another as the answer, as LABEL_1 gets LABEL_2" in said
        assert "--label-map" not in sanitized.run(*run, "1=0").stderr  # wrong, but in no ring


@pytest.mark.parametrize("foreign", [2, -1, "neutral"])
def test_a_foreign_label_names_its_row(sanitized, victim, texts, foreign):
    done = predict_labelled(sanitized, victim, texts, [1, 0, foreign, 1], status=1)
    assert "row 4: " in done.stderr and "--label-map" in done.stderr
    assert len(done.stdout.splitlines()) == 2


@pytest.mark.parametrize("flags", [[], ["--label", "1"], ["--label", "2"]])
def test_the_probability_shown_is_that_of_a_multi_label_answer(sanitized, multi_label, flags):
    run = ["predict", "--model", multi_label, *flags, "the film"]
    (row,) = sanitized.json(*run)
    yes = row["probabilities"][int(flags[1])] if flags else max(row["probabilities"])
    shown = 1 - yes if row["label_name"].startswith("not ") else yes
    assert sanitized.run(*run).stdout.split()[:-2] == [*row["label_name"].split(), f"{shown:.4f}"]


def test_without_a_threshold_there_is_no_verdict(sanitized, models, texts):
    done = sanitized.run("detect", *models, "--json", *texts[:3])
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["adversarial"], row["repaired_label"]) for row in rows] == [(None, None)] * 3
    (advice,) = done.stderr.splitlines()
    assert "buckler calibrate" in advice


def test_verdicts_and_marked_words(sanitized, models, texts):
    sample = [f"é {text}" for text in texts[:20]]
    rows = sanitized.json("detect", *models, "--detector", "mlmd", "--threshold", 0.9, *sample)
    assert {row["adversarial"] for row in rows} == {True, False}
    printed = iter(
        sanitized.run(
            "detect", *models, "--detector", "mlmd", "--threshold", 0.9, *sample
        ).stdout.split("\n")
    )
    for text, row in zip(sample, rows, strict=True):
        assert row["adversarial"] == (row["score"] < 0.9)
        line, marked = next(printed), text.encode()
        if row["adversarial"]:
            for suspect in reversed(row["suspects"]):
                start, end = suspect["start"], suspect["end"]
                assert marked[start:end].decode() == suspect["word"]
                marked = marked[:start] + b"[[" + marked[start:end] + b"]]" + marked[end:]
            assert next(printed).endswith(["negative", "positive"][row["repaired_label"]])
        verdict = "adversarial" if row["adversarial"] else "clean"
        expected = [verdict, "score", f"{row['score']:.3f}", row["label_name"], marked.decode()]
        assert line.split(maxsplit=4) == expected


def test_degenerate_rows_each_get_a_status(sanitized, models):
    rows = sanitized.json("detect", *models, "--threshold", 0.5, texts=["great", "?!", "", " "])
    assert [row["status"] for row in rows] == ["scored", "scored", "unscored", "unscored"]
    assert [(row["score"], row["adversarial"]) for row in rows[2:]] == [(1, False)] * 2


def test_a_long_text_is_reported_as_cut(sanitized, models):
    printed = sanitized.run("detect", *models, "film " * 60).stdout
    assert "truncated" in printed and re.search(r"\d+ of 60 words went unchecked", printed)


def test_a_guard_serves_its_own_victim_only(sanitized, models, other_victim, mlm, texts, tmp_path):
    guard, clean = tmp_path / "guard.json", texts[:20]
    (chosen,) = sanitized.json(
        "calibrate", *models, "--detector", "mlmd", "--fpr", 0.25, "--output", guard, texts=clean
    )
    rows = sanitized.json("detect", *models, "--guard", guard, texts=clean)
    assert chosen["threshold"] == sorted(row["score"] for row in rows)[5]
    assert chosen["fpr"] == np.mean([row["adversarial"] for row in rows]) <= 0.25

    evaluate = ["eval", *models, "--input", "-", "--guard", guard]
    assert sanitized.json(*evaluate)[0]["precision"] == "int8"
    assert "in int8, not fp32" in sanitized.run(*evaluate, "--precision", "fp32", status=1).stderr

    others = ["--victim", other_victim, "--mlm", mlm]
    done = sanitized.run("detect", *others, "--guard", guard, "the film", status=1)
    assert str(guard) in done.stderr and done.stdout == ""
