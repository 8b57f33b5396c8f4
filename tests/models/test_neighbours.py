"""A text's answer is the same to the bit, whatever shares its batch and however many threads run.

Every answer comes from a process of its own, so that none can come from the cache.
"""

import pytest
import tiny_models
from tiny_models import FAMILIES, SENTENCES, WORDS

REVIEW = " ".join((" ".join(SENTENCES).split() * 10)[:300])
# Enough that each thread takes whole passes, where with less the threads split each layer.
CROWD = [f"{first} {second} not bad" for first in WORDS[:10] for second in WORDS[:10]]
COMMANDS = {
    "classifier": ("predict", "--model", ""),
    "mlm": ("fill", "--mlm", "<mask> "),
    "bare": ("embed", "--model", ""),
}

pytestmark = pytest.mark.parametrize("precision", ["fp32", "int8"])


def assert_independent(program, model, head, precision, crowd):
    command, model_flag, prefix = COMMANDS[head]

    def answers(threads, *texts):
        flags = [model_flag, model, "--precision", precision, "--threads", threads]
        rows = program.json(command, *flags, texts=[prefix + text for text in texts])
        return dict(zip(texts, rows, strict=True))

    alone = answers(1, "not bad") | answers(1, REVIEW)
    for threads in (1, 2, 3):
        assert answers(threads, "not bad")["not bad"] == alone["not bad"]
        assert answers(threads, REVIEW, "not bad") == alone
        assert answers(threads, *crowd[:7], "not bad", *crowd[7:])["not bad"] == alone["not bad"]


@pytest.mark.parametrize("head", COMMANDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_tiny_models(buckler, tmp_path, family, head, precision):
    assert_independent(buckler, tiny_models.write(tmp_path, family, head), head, precision, CROWD)


def test_the_default_victim(buckler, precision):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    assert_independent(buckler, name, "classifier", precision, CROWD)
