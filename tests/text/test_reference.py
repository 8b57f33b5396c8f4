"""`buckler tokenize` against AutoTokenizer, on real vocabularies."""

import json
import shutil

import pytest
from corpora import awkward_texts, every_character, real_texts
from huggingface_hub import hf_hub_download
from pair_files import write_pairs
from tokenizers import AddedToken
from transformers import AutoTokenizer

BERT = "google-bert/bert-base-uncased"
CASED_BERT = "google-bert/bert-base-cased"
DISTILBERT = "distilbert/distilbert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
ALBERT = "albert/albert-base-v2"
OLDER_FILES = {
    BERT: ["vocab.txt"],
    CASED_BERT: ["vocab.txt"],
    ROBERTA: ["vocab.json", "merges.txt"],
    XLM_ROBERTA: ["sentencepiece.bpe.model"],
    ALBERT: ["spiece.model"],
}


def fetch(name, folder, older=False):
    folder.mkdir(exist_ok=True)
    vocabulary = OLDER_FILES[BERT if name == DISTILBERT else name] if older else ["tokenizer.json"]
    for file in ["config.json", "tokenizer_config.json", *vocabulary]:
        shutil.copyfile(hf_hub_download(name, file), folder / file)
    return folder


def update(path, **members):
    known = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps({**known, **members}))


def ids_of(program, folder, texts):
    return [row["ids"] for row in program.json("tokenize", "--model", folder, texts=texts)]


def reference_ids(folder, texts):
    reference = AutoTokenizer.from_pretrained(folder)
    backend = reference.backend_tokenizer
    backend.enable_truncation(reference.model_max_length)
    return [encoding.ids for encoding in backend.encode_batch_fast(texts)]


def assert_ids(program, folder, texts, expected):
    rows = zip(texts, ids_of(program, folder, texts), expected, strict=True)
    wrong = [row for row in rows if row[1] != row[2]]
    assert not wrong, ascii(min(wrong, key=lambda row: len(row[0])))


def assert_matches(program, folder, texts):
    assert_ids(program, folder, texts, reference_ids(folder, texts))


@pytest.fixture(scope="module")
def twenty_thousand(data):
    return real_texts(data, 20_000)


@pytest.fixture(scope="module")
def awkward():
    runs = ["o" * 200_000, "e" + "\u0301" * 50_000 + " end", " " * 100_000 + "end", "中文" * 20_000]
    return awkward_texts(3000) + every_character() + runs + ["", " "]


def assert_both_layouts_match(program, name, texts, tmp_path):
    whole, older = fetch(name, tmp_path / "whole"), fetch(name, tmp_path / "older", older=True)
    expected = reference_ids(whole, texts)
    assert_ids(program, whole, texts, expected)
    if name == ALBERT:  # only tokenizer.json has the penalty on a digit and a comma
        expected = reference_ids(older, texts)
    assert_ids(program, older, texts, expected)


@pytest.mark.parametrize("name", OLDER_FILES)
def test_data_sets_and_attack_logs(buckler, name, twenty_thousand, tmp_path):
    assert_both_layouts_match(buckler, name, twenty_thousand, tmp_path)


@pytest.mark.parametrize("name", OLDER_FILES)
def test_awkward_unicode_and_long_runs(sanitized, name, awkward, tmp_path):
    assert_both_layouts_match(sanitized, name, awkward, tmp_path)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (BERT, {"strip_accents": False, "tokenize_chinese_chars": False}),
        (CASED_BERT, {"strip_accents": True, "model_max_length": 9}),
        (BERT, {"cls_token": "[unused1]", "mask_token": "<mask>", "entity_token": "Soup"}),
        (ROBERTA, {"add_prefix_space": True, "additional_special_tokens": ["Soup", "!"]}),
        (ALBERT, {"keep_accents": True}),
        (ALBERT, {"do_lower_case": False, "add_prefix_space": False}),
    ],
)
def test_settings(sanitized, name, settings, tmp_path):
    update(fetch(name, tmp_path) / "tokenizer_config.json", **settings)
    assert_matches(sanitized, tmp_path, awkward_texts(500))


@pytest.mark.parametrize("name", [BERT, ROBERTA, ALBERT])
@pytest.mark.parametrize("own_class", [True, False])
def test_saved_tokenizers_with_added_tokens(sanitized, name, own_class, tmp_path):
    added = [
        AddedToken("Covid"),
        AddedToken("covid19", normalized=False),
        AddedToken("new york"),
        AddedToken("ing", single_word=True),
        AddedToken("<l>", lstrip=True),
        AddedToken("<r>", rstrip=True, normalized=False),
        AddedToken("中文"),
    ]
    reference = AutoTokenizer.from_pretrained(fetch(name, tmp_path / "base"))
    reference.add_tokens(added)
    reference.save_pretrained(tmp_path)
    if not own_class:
        update(tmp_path / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    spellings = [token.content for token in added] + ["COVID", "New York"]
    assert_matches(sanitized, tmp_path, awkward_texts(500, spellings))


def test_older_files_of_added_and_special_tokens(sanitized, tmp_path):
    fetch(BERT, tmp_path, older=True)
    update(tmp_path / "added_tokens.json", covid=30523, Straße=30522)
    mask = {"content": "[mask]", "single_word": True, "normalized": False}
    update(tmp_path / "special_tokens_map.json", mask_token=mask, additional_special_tokens=["<s>"])
    assert_matches(sanitized, tmp_path, awkward_texts(500, ["Covid"]))


def test_only_an_uncased_model_folds_case_and_accents(buckler, tmp_path):
    texts = ["Žižek's crème brûlée", "zizek's creme brulee"]
    accented, plain = ids_of(buckler, fetch(BERT, tmp_path), texts)
    assert accented == plain
    accented, plain = ids_of(buckler, fetch(CASED_BERT, tmp_path), texts)
    assert accented != plain
    assert_matches(buckler, tmp_path, texts)


def test_half_a_character_is_an_error_that_names_the_row(sanitized, tmp_path):
    lines = b"good\nfine\xf0\x9f\ngood\n"
    done = sanitized.run("tokenize", "--model", fetch(BERT, tmp_path), stdin=lines, status=1)
    assert "row 2" in done.stderr and "UTF-8" in done.stderr


@pytest.mark.parametrize("older", [False, True])
def test_no_lone_space_precedes_the_mask(buckler, older, tmp_path):
    texts = ["The soup was <mask> today.", "The soup was cold today."]
    masked, filled = ids_of(buckler, fetch(ROBERTA, tmp_path, older), texts)
    assert masked == [*filled[:4], 50264, *filled[5:]]


@pytest.mark.parametrize("older", [False, True])
def test_albert_on_digits_ties_and_a_lone_space(buckler, older, tmp_path):
    assert_matches(buckler, fetch(ALBERT, tmp_path, older), ["Born in 1987, wow!!!!!!!"])
    assert ids_of(buckler, tmp_path, [" "]) == [[2, 3]]


def test_a_long_text_is_cut_and_says_so(buckler, tmp_path):
    texts = ["good " * 600, "good " * 509 + "good"]
    long, full = buckler.json("tokenize", "--model", fetch(ROBERTA, tmp_path), texts=texts)
    assert long["ids"] == full["ids"] and len(long["ids"]) == 512 and long["ids"][-1] == 2
    assert long["truncated"] and not full["truncated"]


def assert_pairs_match(program, folder, reference, **asked):
    """`reference` has a length of 16 or 17."""
    texts = [text for text in awkward_texts(300) if "<mask>" not in text]  # a known difference
    sizes = [*range(19), 70, 71, 300]
    pairs = [("good " * a, "bad " * b) for a in sizes for b in sizes]
    pairs += zip(texts, texts[1:], strict=False)
    rows = program.json("tokenize", "--model", folder, *write_pairs(folder / "in.jsonl", pairs))
    expected, whole = reference(pairs, truncation=True, **asked), reference(pairs).input_ids
    assert [row["ids"] for row in rows] == expected.input_ids
    zeros = [[0] * len(ids) for ids in expected.input_ids]
    assert [row["token_type_ids"] for row in rows] == expected.get("token_type_ids", zeros)
    assert [row["truncated"] for row in rows] == [
        len(ids) > reference.model_max_length for ids in whole
    ]


@pytest.mark.parametrize("name", [BERT, DISTILBERT, ROBERTA, XLM_ROBERTA, ALBERT])
@pytest.mark.parametrize(("older", "length"), [(False, 16), (True, 17)])
def test_pairs(buckler, name, older, length, tmp_path):
    update(fetch(name, tmp_path, older) / "tokenizer_config.json", model_max_length=length)
    # The published ALBERT dates from when transformers gave it token types unasked, and a
    # DistilBERT has no use for them.
    asked = {"return_token_type_ids": {ALBERT: True, DISTILBERT: False}.get(name)}
    assert_pairs_match(buckler, tmp_path, AutoTokenizer.from_pretrained(tmp_path), **asked)


@pytest.mark.parametrize("name", [BERT, ROBERTA, ALBERT])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model_input_names": ["input_ids"]},
        {"tokenizer_class": "PreTrainedTokenizerFast"},
        {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "token_type_ids"],
        },
    ],
)
def test_pairs_of_saved_tokenizers(sanitized, name, settings, tmp_path):
    AutoTokenizer.from_pretrained(fetch(name, tmp_path / "base")).save_pretrained(tmp_path)
    update(tmp_path / "tokenizer_config.json", model_max_length=16, **settings)
    assert_pairs_match(sanitized, tmp_path, AutoTokenizer.from_pretrained(tmp_path))


def test_another_template_for_pairs_is_refused(sanitized, tmp_path):
    whole = json.loads((fetch(BERT, tmp_path) / "tokenizer.json").read_text())
    whole["post_processor"]["pair"].reverse()
    update(tmp_path / "tokenizer.json", **whole)
    update(tmp_path / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    assert ids_of(sanitized, tmp_path, ["a"]) == [[101, 1037, 102]]
    done = sanitized.run("tokenize", "--model", tmp_path, "a", "--pair", "b", status=1)
    assert "template for a pair" in done.stderr
