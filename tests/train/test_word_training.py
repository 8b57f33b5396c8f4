"""The word-CNN and the LSTM in training: beside PyTorch, from vectors, and when interrupted."""

import gzip
import json
import signal
import subprocess

import oracles
import pytest
import safetensors.torch
import tiny_models
import torch
from descent import classifier_loss, descend, first_centres, train
from word_reference import WordModel

KINDS = ["wordcnn", "lstm"]
LOSSES = ["ce", "center", "marginal", "marg-contr"]


def convert(program, model, data, output, *flags):
    """A run that learns nothing, and so saves the weights that it started from."""
    still = ["--epochs", 1, "--learning-rate", 0, "--output", output]
    program.run("train", "--model", model, "--train", data, *still, *flags)
    return output


@pytest.mark.parametrize(
    "kind, loss, textattack",
    [(kind, loss, False) for kind in KINDS for loss in LOSSES] + [(k, "ce", True) for k in KINDS],
)
def test_twenty_steps_track_pytorch(buckler, tmp_path, rows, write_rows, kind, loss, textattack):
    model = WordModel(kind, tiny_models.WORDS[3:], reads_padding=textattack or kind == "wordcnn")
    start = (model.save_as_textattack if textattack else model.save)(tmp_path / "start")
    if textattack:
        start = convert(buckler, start, write_rows("few.csv", rows[:9]), tmp_path / "own")
        tiny_models.amend(start / "config.json", dropout=0, word_dropout=0)
    rows = [(" ".join([text] * (1 + i % 7)), label) for i, (text, label) in enumerate(rows[:80])]
    texts, labels = zip(*rows, strict=True)
    centres = first_centres(3, model.out.in_features)

    def loss_at(_):
        return classifier_loss(loss, *model(texts), torch.tensor(labels), centres)

    expected, flags = descend([*model.parameters(), centres], loss_at, rate=5e-3)
    data, output = write_rows("train.csv", rows), tmp_path / "trained"
    losses = train(buckler, start, data, output, "--loss", loss, *flags)
    assert losses == pytest.approx(expected, abs=1e-3)
    assert expected[-1] < expected[0] - 0.05
    answers = buckler.json("predict", "--model", output, texts=texts)
    assert oracles.distance(answers, "logits", model(texts)[0].detach()) < 0.01


def embeddings(folder):
    words = (folder / "words.txt").read_text().splitlines()
    table = safetensors.torch.load_file(folder / "model.safetensors")["emb_layer.embedding.weight"]
    return dict(zip(words, table.tolist(), strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_model_learns_and_trains_its_unknown_word(buckler, tmp_path, rows, write_rows, kind):
    data, test = write_rows("train.csv", rows[:200]), write_rows("test.csv", rows[200:])
    flags = ["--test", test, "--batch-size", 8, "--weight-decay", 0, "--output", tmp_path / "run"]
    assert (
        buckler.json("train", "--model", kind, "--train", data, *flags)[-1]["test_accuracy"] > 0.9
    )
    first = embeddings(convert(buckler, kind, data, tmp_path / "first"))
    assert embeddings(tmp_path / "run")["<oov>"] != first["<oov>"]


def test_the_vocabulary_is_the_repeated_words(sanitized, tmp_path, write_rows):
    rows = [("Good, good film [UNK]", 0), ("CAFÉ café,once [UNK] good", 1), ("x" * 5000, 0)]
    data = write_rows("train.csv", [*rows, ("x" * 5000, 1), ("", 0)])
    for kind in KINDS:
        folder = convert(sanitized, kind, data, tmp_path / kind)
        assert list(embeddings(folder)) == ["<oov>", "<pad>", "good", ",", "café"]


VECTORS = "Good 3 0 4\ngood 1 1 1\nunseen 0 -2 0\nu.s. 1 2 3\n[PAD] 1 2 3\nbad 0 0 0\n"


@pytest.mark.parametrize(
    "content",
    [
        VECTORS.encode(),
        gzip.compress(VECTORS.encode()),
        ("6 3\n" + VECTORS + "\n").replace("\n", " \r\n").encode("utf-8-sig"),
    ],
    ids=["plain", "gzip", "word2vec"],
)
def test_vectors_seed_the_embeddings(sanitized, tmp_path, rows, write_rows, content):
    (vectors := tmp_path / "vectors").write_bytes(content)
    data = write_rows("train.csv", rows[:30])
    table = embeddings(convert(sanitized, "lstm", data, tmp_path / "run", "--vectors", vectors))
    assert table["good"] == pytest.approx([0.6, 0, 0.8])
    assert (table["unseen"], table["bad"]) == ([0, -1, 0], [0, 0, 0])
    assert "u.s." not in table and "[PAD]" not in table


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "no word vectors"),
        (b"good,1,2\nbad,3,4\n", "no word vectors"),
        (b"good 1 2\nbad 3\n", "row 2: found 1 values after the word, expected 2"),
        (b"good 1 2\n\nbad 3 nan\n", 'row 3: value 2 is "nan"'),
        (b"good 0,5 0,25\n", 'row 1: value 1 is "0,5"'),
        (gzip.compress(VECTORS.encode())[:-9], "cut short"),
    ],
)
def test_bad_vectors_are_named(sanitized, tmp_path, rows, write_rows, content, words):
    (vectors := tmp_path / "vectors.txt").write_bytes(content)
    flags = ["--train", write_rows("train.csv", rows), "--output", tmp_path / "run"]
    done = sanitized.run("train", "--model", "wordcnn", "--vectors", vectors, *flags, status=1)
    assert "vectors.txt" in done.stderr and words in done.stderr
    assert not (tmp_path / "run").exists()


def test_other_vectors_cannot_resume_a_run(sanitized, tmp_path, rows, write_rows):
    (vectors := tmp_path / "vectors.txt").write_text(VECTORS)
    data = write_rows("train.csv", rows[:30])
    flags = ["--train", data, "--vectors", vectors, "--epochs", 1, "--output"]
    command = ["train", "--model", "lstm", *flags, tmp_path / "run"]
    assert sanitized.json(*command) == sanitized.json(*command)
    for other in VECTORS.replace("3 0 4", "3 1 4"), VECTORS.replace("unseen", "unread"):
        vectors.write_text(other)
        assert "another --output" in sanitized.run(*command, status=2).stderr
    done = sanitized.run("train", "--model", tmp_path / "run", *flags, tmp_path / "new", status=2)
    assert "for a new model" in done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_killed_run_resumes_bit_for_bit(buckler, tmp_path, rows, write_rows, kind):
    data = write_rows("train.csv", rows)
    command = ["train", "--model", kind, "--train", data, "--epochs", 6, "--patience", 0]
    command += ["--batch-size", 16, "--loss", "marg-contr", "--json", "--output"]
    buckler.run(*command, tmp_path / "whole", "--threads", 1)
    arguments = [buckler.path, *map(str, [*command, tmp_path / "run"])]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["epoch"] == 1
        process.kill()
    assert process.returncode == -signal.SIGKILL
    buckler.run(*command, tmp_path / "run", "--threads", 3)
    whole, resumed = (tmp_path / name / "model.safetensors" for name in ("whole", "run"))
    assert whole.read_bytes() == resumed.read_bytes()
