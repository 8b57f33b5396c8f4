"""In fp32, `detect` gives what a plain PyTorch transcription of MLMD gives."""

import csv
import gzip
import random
import re

import pytest
import tiny_models
from mlmd_reference import FILLS, Mlmd
from tiny_models import FAMILIES, SENTENCES, WORDS

_random = random.Random(0)
PLAIN = SENTENCES + [" ".join(_random.choices(WORDS, k=_random.randint(1, 9))) for _ in range(20)]
ODD = [
    "",
    " \t\n",
    "?!",
    "  a  fine,\tdull\r\nfilm ",
    "a\u00a0fine\u2003dull\u3000film\u2028is\x85not\x1cbad",
    "zero\u200bwidth and\ufeff soft\u00adhyphen",
    "crème brûlée is gооd 😀",
    "<mask>",
    "[MASK]",
    "a <mask> film is not [MASK] today",
    "the<mask>soup was[MASK] cold",
]


def compare(program, victim, mlm, texts):
    """Returns the reference's results."""
    flags = ["--detector", "mlmd", "--victim", victim, "--mlm", mlm, "--precision", "fp32"]
    rows = program.json("detect", *flags, texts=texts)
    results = list(map(Mlmd(victim, mlm), texts))
    for text, row, expected in zip(texts, rows, results, strict=True):
        for key in ("label", "checked_words", "unchecked_words"):
            assert row[key] == getattr(expected, key), (key, text)
        slack = expected.near_ties / max(1, expected.checked_words * FILLS)
        assert row["score"] == pytest.approx(expected.score, abs=slack + 1e-9), text
    fills = FILLS * sum(result.checked_words for result in results)
    assert sum(result.near_ties for result in results) <= 0.02 * fills
    return results


def assert_scores_vary(results):
    assert len({result.score for result in results}) >= len(results) / 3
    assert len({result.label for result in results}) > 1


@pytest.mark.parametrize("victim_family", ["bert", "roberta"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_of_masked_lm(sanitized, tmp_path, family, victim_family):
    victim = tiny_models.write_undecided(tmp_path / "victim", PLAIN, victim_family, num_labels=3)
    mlm = tiny_models.write(tmp_path / "mlm", family, "mlm")
    assert_scores_vary(compare(sanitized, victim, mlm, PLAIN + ODD))


def test_a_single_logit_victim(sanitized, tmp_path):
    victim = tiny_models.write_undecided(tmp_path / "victim", PLAIN, num_labels=1)
    mlm = tiny_models.write(tmp_path / "mlm", "roberta", "mlm")
    assert_scores_vary(compare(sanitized, victim, mlm, PLAIN))


@pytest.mark.parametrize(
    ("family", "favourites"),
    [
        ("bert", ["[UNK]", "##s", "[SEP]"]),
        ("roberta", ["</s>", "Ã", "Ġ"]),
        ("albert", ["<unk>", "▁", "[CLS]"]),
    ],
)
def test_fills_that_are_not_words(sanitized, tmp_path, family, favourites):
    victim = tiny_models.write_undecided(tmp_path / "victim", PLAIN, "roberta")
    model, tokenizer = tiny_models.build(family, "mlm")
    model.get_output_embeddings().bias.data[tokenizer.convert_tokens_to_ids(favourites)] += 20
    model.save_pretrained(tmp_path / "mlm")
    tokenizer.save_pretrained(tmp_path / "mlm")
    assert_scores_vary(compare(sanitized, victim, tmp_path / "mlm", PLAIN))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("victim_limit", "mlm_limit"), [(12, 24), (24, 12)])
def test_texts_past_either_limit(sanitized, tmp_path, family, victim_limit, mlm_limit):
    texts = [" ".join(PLAIN[i : i + 8]) for i in range(15)]
    victim = tiny_models.write_undecided(
        tmp_path / "victim", texts, max_position_embeddings=victim_limit
    )
    mlm = tiny_models.write(tmp_path / "mlm", family, "mlm", max_position_embeddings=mlm_limit)
    results = compare(sanitized, victim, mlm, texts)
    assert all(result.unchecked_words > 0 for result in results)
    assert_scores_vary(results)


def test_only_the_first_512_words_are_checked(buckler, tmp_path):
    """WordPiece drops a zero-width space, so here the words run out before the tokens do."""
    text = "a fine film" + " \u200b" * 600
    victim = tiny_models.write_undecided(tmp_path / "victim", [text, text + " dull"])
    mlm = tiny_models.write(tmp_path / "mlm", "bert", "mlm")
    [result] = compare(buckler, victim, mlm, [text])
    assert (result.checked_words, result.unchecked_words) == (512, 91)


def short_attacks(data, log, pairs):
    """Originals and their attacked versions, in turn."""
    with gzip.open(data / "adversarial" / log, "rt", encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["result_type"] == "Successful"]
    rows = [row for row in rows if len(row["perturbed_text"].split()) <= 12][:pairs]
    marked = [row[column] for row in rows for column in ("original_text", "perturbed_text")]
    return [re.sub(r"\[\[|\]\]", "", text) for text in marked]


def test_the_default_models_on_real_attacks(buckler, data):
    texts = short_attacks(data, "sst2-bert-textfooler.csv.gz", 50)
    assert len(texts) == 100
    victim = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    results = compare(buckler, victim, "FacebookAI/roberta-base", texts)
    assert len({result.score for result in results}) > 20
