"""The fast detector: what it learns beside scikit-learn, its false alarms, and real attacks."""

import base64
import json
import random

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from tiny_models import FAMILIES, WORDS

HEADER_FLOATS = 32
ODD = ["", " \t", "?!", "<mask> [MASK]", "crème brûlée is gооd 😀", "a" * 3000, "it's so-so-", "'a"]


def drawn(count, seed, lengths=(3, 4, 6, 12, 24)):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.choice(lengths))) for _ in range(count)]


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    return tiny_models.write_undecided(
        tmp_path_factory.mktemp("victim"), drawn(50, 0), num_labels=3
    )


@pytest.fixture(scope="module")
def mlm(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("mlm"), "roberta", "mlm", num_hidden_layers=3)


def calibrate(program, victim, mlm, guard, texts, *flags):
    models = ["--victim", victim, "--mlm", mlm]
    program.json("calibrate", *models, "--output", guard, *flags, texts=texts)
    return ["detect", *models, "--guard", guard]


def gist(states, text, tokenizer):
    sizes = [len(tokenizer.tokenize(f" {word}")) for word in text.split()]
    return np.mean([x.mean(0).double().numpy() for x in (states, *states.split(sizes))], 0)


def test_the_second_opinion_is_ridge_regression_on_inner_states(sanitized, victim, mlm, tmp_path):
    texts = drawn(60, 1, lengths=(3, 6, 9))
    calibrate(sanitized, victim, mlm, tmp_path / "guard", texts, "--precision", "fp32")
    notes = base64.b64decode(json.loads((tmp_path / "guard").read_text())["notes"])
    imitation = np.frombuffer(notes, np.float32)[HEADER_FLOATS:].reshape(4, -1)[1:]

    model = transformers.AutoModelForMaskedLM.from_pretrained(mlm)
    tokenizer = transformers.AutoTokenizer.from_pretrained(mlm)
    with torch.no_grad():
        inputs = (tokenizer(f" {text}", return_tensors="pt") for text in texts)
        states = [model(**x, output_hidden_states=True).hidden_states[2][0] for x in inputs]
    gists = np.array([gist(x[1:-1], t, tokenizer) for x, t in zip(states, texts, strict=True)])
    logits = np.array(
        [row["logits"] for row in sanitized.json("predict", "--model", victim, *texts)]
    )
    scaled = StandardScaler().fit_transform(gists)
    expected = Ridge(2000).fit(scaled, logits - logits.mean(1, keepdims=True)).predict(scaled)
    found = gists @ imitation[:, 1:].T + imitation[:, 0]
    assert np.abs(found - expected).max() < 0.01 * expected.std(0).min()


def test_false_alarms_on_unseen_texts_short_and_long(buckler, victim, mlm, tmp_path):
    """One calibration's share at one length varies by about 0.03, so three are averaged."""
    flagged = {(3, 4): [], (24,): []}
    for seed in 2, 12, 22:
        guard = tmp_path / f"guard{seed}"
        detect = calibrate(buckler, victim, mlm, guard, drawn(1500, seed), "--fpr", 0.1)
        for lengths, verdicts in flagged.items():
            rows = buckler.json(*detect, texts=drawn(1500, seed + 1, lengths))
            verdicts += [row["adversarial"] for row in rows]
    for verdicts in flagged.values():
        assert 0.06 < np.mean(verdicts) < 0.14


@pytest.mark.parametrize("family", FAMILIES)
def test_a_score_depends_on_its_text_alone(sanitized, victim, tmp_path, family):
    mlm = tiny_models.write(tmp_path / "mlm", family, "mlm", max_position_embeddings=16)
    texts = ODD + drawn(52, 4)
    detect = calibrate(sanitized, victim, mlm, tmp_path / "guard", texts)
    rows = sanitized.json(*detect, "--threads", 3, texts=texts)
    assert sanitized.json(*detect, "--threads", 1, texts=texts[::-1]) == rows[::-1]
    assert [row["status"] for row in rows[:3]] == ["unscored", "unscored", "scored"]
    assert len({row["score"] for row in rows}) > 50
    for text, row in zip(texts[3:], rows[3:], strict=True):
        assert row["unchecked_words"] == 0 or row["truncated"]
        assert row["suspects"] and all(word["word"] in text for word in row["suspects"])


def test_what_the_victim_does_not_read_does_not_count(sanitized, mlm, tmp_path):
    victim = tiny_models.write_undecided(tmp_path / "v", drawn(50, 0), max_position_embeddings=12)
    detect = calibrate(sanitized, victim, mlm, tmp_path / "guard", drawn(60, 5))
    start = drawn(1, 6, lengths=(12,))[0]
    rows = sanitized.json(*detect, texts=[f"{start} {end}" for end in drawn(5, 7)])
    assert len({row["score"] for row in rows}) == 1
    assert all(row["unchecked_words"] > 0 and row["adversarial"] is not None for row in rows)
    unspaced = sanitized.json(*detect, texts=["好," * 500 + end for end in drawn(3, 9)])
    assert len({row["score"] for row in unspaced}) == 1


def test_too_few_texts_another_victim_and_damage_are_refused(sanitized, victim, mlm, tmp_path):
    guard, models = tmp_path / "guard", ["--victim", victim, "--mlm", mlm]
    done = sanitized.run("calibrate", *models, "--output", guard, *drawn(30, 8), status=1)
    assert "at least 50 different clean texts" in done.stderr and not guard.exists()

    detect = calibrate(sanitized, victim, mlm, guard, drawn(50, 8))
    other = tiny_models.write(tmp_path / "other", seed=1, num_labels=3)
    done = sanitized.run("detect", "--victim", other, "--mlm", mlm, "--guard", guard, "a", status=1)
    assert "another victim" in done.stderr

    stored = json.loads(guard.read_text())
    notes = base64.b64decode(stored["notes"])
    for damaged, words in [
        (notes[:-4], "expected"),
        (notes[:3], "expected"),
        (b"", "missing"),
        (b"\2" + notes[1:], "format 2"),
        (notes[:-4] + b"\xff" * 4, "not finite"),
    ]:
        guard.write_text(json.dumps(stored | {"notes": base64.b64encode(damaged).decode()}))
        assert words in sanitized.run(*detect, "a", status=1).stderr


def test_the_default_guard_beats_maximum_probability_on_real_attacks(buckler, data):
    log = data / "adversarial/sst2-bert-pwws.csv.gz"
    run = ["eval", "--input", log, "--limit", 40, "--precision", "int8"]
    baseline, fast = buckler.json(*run, "--detector", "max-prob,fast")
    assert fast["auroc"] > max(0.9, baseline["auroc"]) and fast["at_threshold"]["tpr"] > 0.5


def test_a_typo_is_found_anywhere_in_a_long_text(buckler):
    sentence = "The story moves slowly , but the actors carry it to a satisfying end . "
    texts = [
        sentence * at + "It is a wnoderful film . " + sentence * (27 - at) for at in (0, 13, 27)
    ]
    for row in buckler.json("detect", texts=texts):
        assert row["unchecked_words"] == 0
        assert "wnoderful" in [word["word"] for word in row["suspects"]]


@pytest.fixture(scope="module")
def detect(buckler, victim, mlm, tmp_path_factory):
    return calibrate(buckler, victim, mlm, tmp_path_factory.mktemp("fast") / "guard", drawn(80, 7))


def test_characters_that_the_victim_ignores_change_no_score(sanitized, detect):
    texts, draw = drawn(20, 8), random.Random(0)

    def padded(text):
        at = draw.randrange(len(text))
        unseen = "".join(draw.choices("\x01\x7f\u200b\u200d\ufeff\u00ad\ufffd\ue000", k=50))
        return f"{text[:at]}{unseen}{text[at:]} {unseen} {unseen}"

    plain, rows = (sanitized.json(*detect, texts=t) for t in (texts, list(map(padded, texts))))
    assert [row["score"] for row in rows] == [row["score"] for row in plain]
    for row in rows:
        assert any(len(word["word"]) > 50 for word in row["suspects"])


def test_a_threshold_replaces_the_guards_and_keeps_what_it_learned(sanitized, detect):
    texts = drawn(20, 9)
    scores = [row["score"] for row in sanitized.json(*detect, texts=texts)]
    middle = sorted(scores)[10]
    rows = sanitized.json(*detect, "--threshold", middle, texts=texts)
    assert [row["adversarial"] for row in rows] == [score < middle for score in scores]


def test_one_text_many_times_teaches_nothing(sanitized, victim, mlm, tmp_path):
    flags = ["--victim", victim, "--mlm", mlm, "--output", tmp_path / "guard"]
    assert "found 1" in sanitized.run("calibrate", *flags, *["a film"] * 60, status=1).stderr


def test_the_masked_lm_reads_little_more_than_the_victim(buckler):
    """Each would take hours if it were read whole. BERT sees one unknown token in each."""
    giant, marks, endless = "xq" * 2_000_000, "\u0301 " * 1_000_000, "\u3042" * 1_000_000
    rows = buckler.json("detect", texts=[f"good {text} film" for text in (giant, marks, endless)])
    assert [row["unchecked_words"] for row in rows] == [0, 0, 1]
    assert len(giant) in [len(word["word"]) for word in rows[0]["suspects"]]
    assert rows[2]["adversarial"] is not False
