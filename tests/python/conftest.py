"""Small random models, texts in their words, and the command that the binding is held equal to."""

import random

import pytest
import tiny_models

SMALL = {"num_hidden_layers": 1, "max_position_embeddings": 64}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def command(buckler):
    """Here `buckler` is the package."""
    return buckler


@pytest.fixture(scope="session")
def texts():
    """Characters of two, three and four bytes come before the words."""
    draw = random.Random(1)
    starts = ["", "é ", "“so” ", "🎬 "]
    return [starts[i % 4] + " ".join(draw.sample(tiny_models.WORDS, 5)) for i in range(40)]


@pytest.fixture(scope="session")
def victim(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("victim")
    return tiny_models.write_undecided(folder, texts, id2label={0: "bad", 1: "good"}, **SMALL)


@pytest.fixture(scope="session")
def mlm(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("mlm"), "roberta", "mlm", **SMALL)


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    return tiny_models.write(tmp_path_factory.mktemp("embedder"), head="bare", **SMALL)
