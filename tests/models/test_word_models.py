import json

import numpy as np
import oracles
import pytest
import tiny_models
import torch
from word_reference import WordModel

KINDS = ["wordcnn", "lstm"]
WORDS = [*tiny_models.WORDS, ",", "'", "good.", "café", "i̇z", "日本", "[unk]"]
LONG = " ".join(tiny_models.SENTENCES).split()


def edits_of(words):
    """As an attack asks: each word deleted, each one unknown, and candidates for one place."""
    places = range(len(words))
    yield from (words[:i] + words[i + 1 :] for i in places)
    yield from ([*words[:i], "[UNK]", *words[i + 1 :]] for i in places)
    yield from ([*words[:7], word, *words[8:]] for word in WORDS[:9])


TEXTS = [
    *[
        "",
        " \n",
        "not bad",
        "Good. GOOD, it's good",
        "CAFÉ\u00a0İZ\u3000日本 café—film",
        "x" * 9000,
    ],
    *["a [UNK]. fine[PAD]film [unk] <oov> <pad>", "good " * 300, "good " * 7, "good " * 6],
    *(" ".join(LONG[:size]) for size in range(1, 27)),
    *(" ".join(edit) for size in (3, 14, 22, 25) for edit in edits_of(LONG[:size])),
]


def check_logits(program, model, folder, *flags):
    answers = program.json("predict", "--model", folder, *flags, texts=TEXTS)
    assert oracles.distance(answers, "logits", model(TEXTS)[0].detach()) < 1e-5
    assert [a["truncated"] for a in answers] == [len(x) > model.length for x in model.read(TEXTS)]


@pytest.mark.parametrize("isa", [[], ["--isa", "scalar"]])
@pytest.mark.parametrize("kind, padded", [("wordcnn", True), ("lstm", True), ("lstm", False)])
def test_shared_work_gives_the_textbook_logits(sanitized, tmp_path, kind, padded, isa):
    model = WordModel(kind, WORDS, reads_padding=padded, splits_punctuation=True)
    check_logits(sanitized, model, model.save(tmp_path / "model"), *isa)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_textattacks_checkpoints(sanitized, tmp_path, kind, old):
    units = 75 if kind == "lstm" else 150
    model = WordModel(kind, WORDS, 200, units, 4, 128) if old else WordModel(kind, WORDS)
    check_logits(sanitized, model, model.save_as_textattack(tmp_path / "model", old))


@pytest.mark.parametrize("kind, padded", [("wordcnn", True), ("lstm", True), ("lstm", False)])
def test_neighbours_and_threads_change_no_bit(buckler, tmp_path, kind, padded):
    folder = WordModel(kind, WORDS, reads_padding=padded).save(tmp_path / "model")

    def predict(texts, threads):
        return buckler.json("predict", "--model", folder, "--threads", threads, texts=texts)

    together = predict(TEXTS, 1)
    assert predict(TEXTS[::-1], 3)[::-1] == together
    assert predict(TEXTS[::7], 2) == together[::7]
    assert predict(["not bad"], 1) == [together[TEXTS.index("not bad")]]


@pytest.mark.parametrize("kind", KINDS)
def test_it_can_be_guarded(sanitized, tmp_path, kind):
    victim = WordModel(kind, WORDS).save_as_textattack(tmp_path / "victim")
    mlm = tiny_models.write(tmp_path / "mlm", "bert", "mlm")
    [verdict] = sanitized.json("detect", "--victim", victim, "--mlm", mlm, texts=["a dull film"])
    assert verdict["checked_words"] == 3 and 0 <= verdict["score"] <= 1


def refusal(program, folder):
    return program.run("predict", "--model", folder, "a good film", status=1).stderr


@pytest.mark.parametrize(
    "change, words",
    [
        ({"format": 2}, "a later Buckler"),
        ({"length": 4}, '"length"'),
        ({"units": 9}, "encoder.weight_ih_l0 is [76, 22], expected [36, 22]"),
        ({"reads_padding": 1}, '"reads_padding" is not true or false'),
        ({"word_dropout": 1}, '"word_dropout"'),
        ({"model_type": "wordcnn"}, "encoder.convs1.0.weight is missing"),
    ],
)
def test_a_wrong_configuration_is_named(sanitized, tmp_path, change, words):
    folder = WordModel("lstm", WORDS).save(tmp_path / "model")
    tiny_models.amend(folder / "config.json", **change)
    assert words in refusal(sanitized, folder)


@pytest.mark.parametrize(
    "content, words",
    [(b"good\nbad\n", "expected [4, 22]"), (b"good\n\xff\n", "words.txt: row 2: a token is not")],
)
def test_a_wrong_vocabulary_is_named(sanitized, tmp_path, content, words):
    folder = WordModel("wordcnn", WORDS).save(tmp_path / "model")
    (folder / "words.txt").write_bytes(content)
    assert words in refusal(sanitized, folder)


def with_tensor(name, value):
    return lambda path: torch.save(torch.load(path) | {name: value}, path)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-30])


LIST, WEIGHTS = "glove.wordlist.npy", "pytorch_model.bin"
DAMAGE = [
    (LIST, lambda path: path.unlink(), "no glove.wordlist.npy"),
    (LIST, cut_short, "glove.wordlist.npy: the data ends too early"),
    (LIST, lambda path: path.write_text("<html>"), "not a file that numpy.save wrote"),
    (LIST, lambda path: np.save(path, np.array(WORDS, dtype=object)), "not a list of strings"),
    (LIST, lambda path: np.save(path, np.array([WORDS, WORDS])), "not a list of strings"),
    (LIST, lambda path: np.save(path, np.array(["a", "\ud800"])), "word 2: U+D800"),
    (LIST, lambda path: np.save(path, np.array(WORDS[:5])), "expected [7, 22]"),
    (WEIGHTS, lambda path: path.unlink(), "found 0 files named *model.bin"),
    (WEIGHTS, cut_short, "pytorch_model.bin"),
    (WEIGHTS, with_tensor("encoder.weight_hh_l1", torch.ones(76, 19)), "several layers"),
    (WEIGHTS, with_tensor("out.weight", torch.ones(1, 38)), "out.weight has 1 rows"),
    (WEIGHTS, with_tensor("encoder.bias_hh_l0", torch.full([76], torch.nan)), "not finite"),
    ("config.json", lambda path: path.write_text("{"), "config.json"),
    ("config.json", lambda path: path.write_text(json.dumps({"max_seq_length": 1e9})), "max_seq"),
]


def test_a_damaged_textattack_folder_is_named(sanitized, tmp_path):
    model = WordModel("lstm", WORDS)
    for i, (name, damage, words) in enumerate(DAMAGE):
        folder = model.save_as_textattack(tmp_path / str(i))
        damage(folder / name)
        assert words in refusal(sanitized, folder)
