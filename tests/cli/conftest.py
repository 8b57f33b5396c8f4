"""Small random models, and texts in their words."""

import random

import pytest
import tiny_models
import torch

SMALL = {"num_hidden_layers": 1, "max_position_embeddings": 32}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def texts():
    draw = random.Random(0)
    return [" ".join(draw.sample(tiny_models.WORDS, draw.randint(3, 7))) for _ in range(80)]


@pytest.fixture(scope="session")
def victim(tmp_path_factory, texts):
    """Its boundary runs through the middle of `texts`, so that edits change its answers."""
    model, tokenizer = tiny_models.build(id2label={0: "negative", 1: "positive"}, **SMALL)
    with torch.no_grad():
        logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
        model.classifier.bias -= logits.mean(0)
    folder = tmp_path_factory.mktemp("victim")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def other_victim(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("other"), seed=1, **SMALL)


@pytest.fixture(scope="session")
def multi_label(tmp_path_factory):
    head = {"num_labels": 3, "problem_type": "multi_label_classification"}
    return tiny_models.write(tmp_path_factory.mktemp("multi"), **head, **SMALL)


@pytest.fixture(scope="session")
def mlm(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("mlm"), "roberta", "mlm", **SMALL)


@pytest.fixture(scope="session")
def models(victim, mlm):
    return ["--victim", victim, "--mlm", mlm]
