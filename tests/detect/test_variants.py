"""MLMD's variants and maximum probability, beside plain PyTorch."""

import random

import mlmd_reference
import numpy as np
import pytest
import tiny_models
import torch
from tiny_models import WORDS

_random = random.Random(1)
TEXTS = [" ".join(_random.choices(WORDS, k=_random.randint(2, 9))) for _ in range(30)]


@pytest.fixture(scope="module")
def mlm(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("mlm"), "roberta", "mlm")


def scores(program, *flags, texts=TEXTS):
    return [row["score"] for row in program.json("detect", *flags, texts=texts)]


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_mask_only_uses_the_victims_own_mask(sanitized, tmp_path, mlm, family):
    victim = tiny_models.write_undecided(tmp_path, TEXTS, family, num_labels=3)
    reference, expected = mlmd_reference.Mlmd(victim, mlm), []
    for words in map(str.split, TEXTS):
        mask = reference.victim_tokenizer.mask_token
        masked = [" ".join([*words[:i], mask, *words[i + 1 :]]) for i in range(len(words))]
        label, *labels = reference.victim_logits([" ".join(words), *masked]).argmax(1).tolist()
        expected.append(labels.count(label) / len(labels))
    flags = ["--victim", victim, "--detector", "mlmd-m", "--precision", "fp32"]
    assert scores(sanitized, *flags) == expected and len(set(expected)) > 5


@pytest.mark.parametrize("labels", [1, 3])
def test_maximum_probability(sanitized, tmp_path, mlm, labels):
    victim = tiny_models.write_undecided(tmp_path, TEXTS, num_labels=labels)
    logits = mlmd_reference.Mlmd(victim, mlm).victim_logits(TEXTS).detach()
    expected = logits.abs().sigmoid()[:, 0] if labels == 1 else logits.softmax(1).amax(1)
    found = scores(sanitized, "--victim", victim, "--detector", "max-prob")
    assert found == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize("fills", [1, 5])
def test_the_number_of_fills(sanitized, tmp_path, mlm, monkeypatch, fills):
    monkeypatch.setattr(mlmd_reference, "FILLS", fills)
    victim = tiny_models.write_undecided(tmp_path, TEXTS)
    results = list(map(mlmd_reference.Mlmd(victim, mlm), TEXTS))
    flags = [
        "--detector",
        "mlmd",
        "--victim",
        victim,
        "--mlm",
        mlm,
        "--precision",
        "fp32",
        "--fills",
        fills,
    ]
    for found, expected in zip(scores(sanitized, *flags), results, strict=True):
        assert found == expected.score or expected.near_ties > 0
    assert sum(result.near_ties for result in results) < 5


def test_int8_does_not_hide_a_text_on_the_boundary(buckler, tmp_path, mlm):
    """Where int8 gives the text the other label, its score must not become 1 less fp32's."""
    model, tokenizer = tiny_models.build()
    tokenizer.save_pretrained(tmp_path)
    errors = []
    for text in TEXTS:
        with torch.no_grad():
            logits = model(**tokenizer(text, return_tensors="pt")).logits[0]
            model.classifier.bias += torch.tensor([0, 2e-5]) - logits
        model.save_pretrained(tmp_path)
        if buckler.json("predict", "--model", tmp_path, "--precision", "int8", text)[0]["label"]:
            continue
        flags = [
            "--detector",
            "mlmd",
            "--victim",
            tmp_path,
            "--mlm",
            mlm,
            "--mlm-precision",
            "fp32",
        ]
        (fast,), (exact,) = (
            scores(buckler, *flags, *more, texts=[text]) for more in ([], ["--precision", "fp32"])
        )
        errors.append((abs(fast - exact), abs(1 - 2 * exact)))
    found, if_mirrored = np.mean(errors, axis=0)
    assert len(errors) >= 5 and found < if_mirrored / 3
