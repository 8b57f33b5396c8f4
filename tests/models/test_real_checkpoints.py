"""Published checkpoints against transformers, in fp32."""

import oracles
import pytest

TOLERANCE = 1e-3
LONG = "The plot wanders, the jokes fall flat, and yet two fine actors keep it alive. " * 40
TEXTS = ["not bad", "It 's a charmng and often afefcting journey", "Žižek's crème brûlée", "", LONG]
GAPS = [
    "The soup was <mask> today.",
    "<mask> film, but dսll",
    "Paris is in <mask>",
    "<mask> " + LONG,
]


@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "cross-encoder/ms-marco-MiniLM-L6-v2",
    ],
)
def test_classifiers(buckler, name):
    rows = buckler.json("predict", "--model", name, texts=TEXTS)
    assert oracles.distance(rows, "logits", oracles.logits(name, TEXTS)) < TOLERANCE
    assert [row["truncated"] for row in rows] == [text is LONG for text in TEXTS]


@pytest.mark.parametrize(
    "name",
    [
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-cased",
        "albert/albert-base-v2",
        "distilbert/distilbert-base-uncased",
    ],
)
def test_masked_language_models(buckler, name):
    rows = buckler.json("fill", "--mlm", name, "--top", 1000, texts=GAPS)
    assert oracles.fill_distance(rows, oracles.fill_log_probabilities(name, GAPS)) < TOLERANCE


def test_sentence_vectors(buckler):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    rows = buckler.json("embed", "--model", name, texts=TEXTS)
    expected = oracles.sentence_vectors(name, TEXTS, limit=256)
    assert oracles.distance(rows, "vector", expected) < TOLERANCE / 100  # at unit length


def test_the_mask_takes_the_space_before_it(buckler):
    name = "FacebookAI/roberta-base"
    texts = ["The soup was <mask> today.", "The soup was<mask> today."]
    spaced, joined = buckler.json("tokenize", "--model", name, texts=texts)
    assert spaced == joined
    spaced, joined = buckler.json("fill", "--mlm", name, texts=texts)
    assert spaced == joined
    assert " delicious" in [fill["token"] for fill in spaced["fills"]]
