"""From logits to labels: softmax, single-logit and multi-label heads."""

import oracles
import pytest
import tiny_models

TEXTS = tiny_models.WORDS
NAMES = ["toxic", "insult", "threat"]


@pytest.fixture(scope="module")
def mlm(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("mlm"), "roberta", "mlm")


@pytest.fixture(scope="module")
def multi_label(tmp_path_factory):
    settings = {"id2label": dict(enumerate(NAMES)), "problem_type": "multi_label_classification"}
    return tiny_models.write_undecided(tmp_path_factory.mktemp("multi"), TEXTS, **settings)


def assert_answers(rows, probabilities, labels, names):
    assert set(labels.tolist()) == set(range(len(names)))
    assert oracles.distance(rows, "probabilities", probabilities) < 1e-5
    assert [(row["label"], row["label_name"]) for row in rows] == [
        (label, names[label]) for label in labels.tolist()
    ]


def test_softmax_head(sanitized, tmp_path):
    tiny_models.write_undecided(tmp_path, TEXTS, id2label=dict(enumerate(NAMES)))
    logits = oracles.logits(tmp_path, TEXTS)
    rows = sanitized.json("predict", "--model", tmp_path, texts=TEXTS)
    assert_answers(rows, logits.softmax(1), logits.argmax(1), NAMES)
    refusal = sanitized.run("predict", "--model", tmp_path, "--label", "toxic", "a", status=2)
    assert "--label is for multi-label models" in refusal.stderr


def test_the_classes_are_counted_in_the_weights(sanitized, tmp_path):
    tiny_models.write_undecided(tmp_path, TEXTS, num_labels=3)
    logits = oracles.logits(tmp_path, TEXTS)
    tiny_models.amend(tmp_path / "config.json", id2label={"1": "one", "7": "seven"})
    rows = sanitized.json("predict", "--model", tmp_path, texts=TEXTS)
    assert_answers(rows, logits.softmax(1), logits.argmax(1), ["LABEL_0", "one", "LABEL_2"])


def test_a_single_logit_is_a_sigmoid(sanitized, tmp_path):
    tiny_models.write_undecided(tmp_path, TEXTS, id2label={0: "spam"})
    logits = oracles.logits(tmp_path, TEXTS)
    rows = sanitized.json("predict", "--model", tmp_path, texts=TEXTS)
    assert_answers(rows, logits.sigmoid(), (logits[:, 0] > 0).int(), ["not spam", "spam"])


def test_a_multi_label_head_reports_its_strongest_output(sanitized, multi_label):
    logits = oracles.logits(multi_label, TEXTS)
    rows = sanitized.json("predict", "--model", multi_label, texts=TEXTS)
    assert_answers(rows, logits.sigmoid(), logits.argmax(1), NAMES)


@pytest.mark.parametrize(("label", "index"), [("insult", 1), ("Toxic", 0), ("2", 2)])
def test_a_chosen_label_decides(sanitized, multi_label, label, index):
    logits = oracles.logits(multi_label, TEXTS)
    rows = sanitized.json("predict", "--model", multi_label, "--label", label, texts=TEXTS)
    names = [f"not {NAMES[index]}", NAMES[index]]
    assert_answers(rows, logits.sigmoid(), (logits[:, index] > 0).int(), names)


@pytest.mark.parametrize("flags", [[], ["--label", "obscene"], ["--label", "3"]])
def test_detect_needs_one_of_the_labels(sanitized, multi_label, mlm, flags):
    done = sanitized.run("detect", "--victim", multi_label, "--mlm", mlm, *flags, "a", status=2)
    assert "choose --label from toxic, insult, threat" in done.stderr
    assert done.stdout == ""


def test_detect_guards_a_chosen_label_as_if_it_stood_alone(sanitized, multi_label, mlm, tmp_path):
    tiny_models.write(tmp_path, id2label={0: "insult"})
    with tiny_models.stored_tensors(multi_label) as all_three:
        weights = {k: v[1:2] if k.startswith("classifier") else v for k, v in all_three.items()}
    with tiny_models.stored_tensors(tmp_path) as tensors:
        tensors |= weights
    chosen = sanitized.json(
        "detect", "--victim", multi_label, "--label", "insult", "--mlm", mlm, texts=TEXTS
    )
    assert chosen == sanitized.json("detect", "--victim", tmp_path, "--mlm", mlm, texts=TEXTS)
    assert len({row["score"] for row in chosen}) > 1
