"""FGWS beside a plain one in Python, on NLTK's WordNet."""

import csv
import gzip
import math
import re
from collections import Counter
from functools import cache

import numpy as np
import pytest
import tiny_models
from corpora import lines_of
from open_victims import OpenWordModel, notes_of, with_notes, write_rows
from pair_files import write_pairs

WORD = re.compile(r"[^\W_]+")
ODD = ["", "?!", "A Splendiferous, FILMS-geese...", "the", "z" * 5000 + " movies", "é filmé flicks"]


class PlainFgws:
    def __init__(self, victim, training, neighbours):
        from textattack_oracle import nltk

        self.victim, self.wordnet, self.neighbours = victim, nltk.corpus.wordnet, neighbours
        self.counts = Counter(word for text in training for word in WORD.findall(text.lower()))
        self.synonyms, self.answer = cache(self.find_synonyms), cache(victim.answer)
        self.k = math.ceil(np.mean([len(self.synonyms(word)) for word in self.counts]))

    def find_synonyms(self, word):
        names = {name.lower() for s in self.wordnet.synsets(word) for name in s.lemma_names()}
        return {name for name in names if "_" not in name} - {word}

    def substitute(self, word, delta):
        candidates = list(self.synonyms(word))
        if word in self.counts:
            candidates += [near for near in self.neighbours(word) if near in self.counts][: self.k]
        count, best = max([(self.counts[other], other) for other in candidates], default=(0, ""))
        return best if math.log1p(self.counts[word]) < delta and count > self.counts[word] else None

    def examine(self, texts, percentile):
        """For each text: the fall, the repaired label and the swapped words."""
        delta = np.percentile([math.log1p(count) for count in self.counts.values()], percentile)
        for text in texts:
            repaired = WORD.sub(lambda w: self.substitute(w[0].lower(), delta) or w[0], text)
            before, after = (self.answer(t)[0].double().softmax(0) for t in (text, repaired))
            swapped = [w for w in WORD.findall(text) if self.substitute(w.lower(), delta)]
            yield max(0, float((before - after)[before.argmax()])), int(after.argmax()), swapped

    def caught(self, originals, perturbed, percentile):
        falls = sorted(fall for fall, _, _ in self.examine(originals, percentile))
        gamma = falls[math.ceil(0.9 * len(falls)) - 1]
        return sum(fall > gamma for fall, _, _ in self.examine(perturbed, percentile))


@pytest.fixture(scope="module")
def reviews(data):
    lines = lines_of(data / "sst2/dev.tsv.gz")[1:]
    return [max(line.split("\t"), key=len) for line in lines]


@pytest.fixture(scope="module")
def training(reviews):
    return reviews[:700]


@pytest.fixture(scope="module")
def texts(reviews):
    return reviews[700:]


@pytest.fixture(scope="module")
def victim(tmp_path_factory, training):
    words = sorted({word for text in training for word in WORD.findall(text)})
    folder = tmp_path_factory.mktemp("fgws") / "victim"
    return OpenWordModel(folder, training[:50], "wordcnn", words, classes=2, length=48)


def calibrate(program, victim, training, texts, name, *flags, **how):
    rows = write_rows(victim.folder.with_name("train.jsonl"), training, [0] * len(training))
    guard = victim.folder.with_name(name)
    flags += ("--victim", victim.folder, "--train", rows, "--output", guard)
    return guard, program.run("calibrate", "--detector", "fgws", *flags, "--", *texts, **how).stderr


def compare(program, plain, guard, texts, percentile):
    """With no lexicon in reach."""
    nowhere = {"WNSEARCHDIR": "/nonexistent", "BUCKLER_DATA": "/nonexistent"}
    flags = ["--victim", plain.victim.folder, "--guard", guard]
    rows = program.json("detect", *flags, texts=texts + ODD, env=nowhere)
    expected = plain.examine(texts + ODD, percentile)
    for row, (fall, label, swapped) in zip(rows, expected, strict=True):
        assert [suspect["word"] for suspect in row["suspects"]] == swapped
        assert row["score"] == pytest.approx(1 - fall, abs=2e-6)
        assert row["repaired_label"] == (label if row["adversarial"] else row["label"])
    assert sum(row["score"] < 1 for row in rows) > len(texts) / 4
    assert any(row["adversarial"] for row in rows)


@pytest.fixture(scope="module")
def guard(buckler, victim, training, texts):
    return calibrate(buckler, victim, training, texts, "table.json")[0]


def test_with_the_table_of_neighbours(sanitized, data, victim, training, texts, guard):
    with gzip.open(data / "lexicon/counterfitted-neighbours-top8.tsv.gz", "rt") as lines:
        table = {word: rest for word, *rest in (line.rstrip("\n").split("\t") for line in lines)}
    plain = PlainFgws(victim, training, lambda word: table.get(word, []))
    compare(sanitized, plain, guard, texts, percentile=90)


def test_with_vectors_and_attacks(sanitized, tmp_path, victim, training, texts):
    words = [*victim.model.words[:-2:2], "unheard"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 8)).round(4)
    lines = (
        f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True)
    )
    (tmp_path / "vectors.txt").write_text("".join(lines))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @cache
    def neighbours(word):
        order = np.argsort(-units @ units[words.index(word)])[1:30] if word in words else []
        return [words[i] for i in order]

    # Any two texts with different labels will do for an attack.
    labels = [int(victim.answer(text)[0].argmax()) for text in texts]
    sides = [[t for t, label in zip(texts, labels, strict=True) if label == c][:40] for c in (0, 1)]
    with (tmp_path / "log.csv").open("w", newline="") as log:
        header = ["original_text", "perturbed_text", "ground_truth_output", "result_type"]
        csv.writer(log).writerows(
            [header, *((*pair, 0, "Successful") for pair in zip(*sides, strict=True))]
        )

    plain = PlainFgws(victim, training, neighbours)
    caught = {percentile: plain.caught(*sides, percentile) for percentile in range(100, -1, -10)}
    assert len(set(caught.values())) > 1
    best = max(caught, key=caught.get)
    flags = ["--vectors", tmp_path / "vectors.txt", "--attacks", tmp_path / "log.csv"]
    guard, _ = calibrate(sanitized, victim, training, texts, "vectors.json", *flags)
    notes = notes_of(guard)
    assert notes[1] * 10 == best
    for decile in {notes[1], 0, 10}:
        moved = with_notes(guard, notes[:1] + bytes([decile]) + notes[2:])
        compare(sanitized, plain, moved, texts, decile * 10)


def test_of_a_pair_only_the_edited_text_is_repaired(buckler, sanitized, data, tmp_path):
    victim = tiny_models.write(tmp_path / "victim", num_hidden_layers=1)
    clean = [(f"{word} movie", "the soup") for word in tiny_models.WORDS]
    flags = ["--victim", victim, "--fixed", "second"]
    training = write_rows(tmp_path / "train.jsonl", ["film"], [0])
    learning = ["--detector", "fgws", "--train", training, "--output", tmp_path / "guard.json"]
    buckler.run("calibrate", *flags, *learning, *write_pairs(tmp_path / "clean.jsonl", clean))

    pairs = [("cold soup", "a movie"), *((first, f"{first} bread") for first, _ in clean)]
    repaired = [(first.replace("movie", "film"), second) for first, second in pairs]
    given = write_pairs(tmp_path / "pairs.jsonl", pairs + repaired)
    answers = sanitized.json("predict", "--model", victim, *given)
    rows = sanitized.json("detect", *flags, "--guard", tmp_path / "guard.json", *given)
    for row, before, after in zip(rows, answers, answers[len(pairs) :], strict=False):
        fall = before["probabilities"][row["label"]] - after["probabilities"][row["label"]]
        assert row["score"] == pytest.approx(1 - max(0, fall), abs=1e-6)
    assert any(row["score"] < 1 for row in rows)


def test_what_is_missing_is_named(sanitized, tmp_path, victim, training, texts):
    def complaint(rows, *flags, env=None):
        return calibrate(sanitized, victim, rows, texts, "none", *flags, env=env, status=1)[1]

    (tmp_path / "foreign.txt").write_text("gut 1 0\nschlecht 0 1\n")
    few = training[:5]
    assert "no word of the training set" in complaint(few, "--vectors", tmp_path / "foreign.txt")
    assert "found no words" in complaint(["?!"])
    assert "WordNet is missing" in complaint(few, env={"WNSEARCHDIR": str(tmp_path)})
    assert "download counterfitted" in complaint(few, env={"BUCKLER_DATA": str(tmp_path)})


def test_damaged_notes_are_refused(sanitized, victim, guard):
    head, swap = b"\1\x09\1\0\0\0", b"\0\5flick\4film"
    flags = ["--victim", victim.folder, "--guard"]
    (row,) = sanitized.json("detect", *flags, with_notes(guard, head + swap), texts=["a Flick"])
    assert [suspect["word"] for suspect in row["suspects"]] == ["Flick"]
    for damaged, words in [
        (b"", "ends too early"),
        (head + swap[:-1], "ends too early"),
        (head[:2] + b"\xff" * 4 + swap, "ends too early"),
        (head + swap * 2, "12 bytes follow"),
        (b"\2" + head[1:] + swap, "format is 2"),
        (b"\1\x0b" + head[2:] + swap, "decile is 11"),
        (head + swap[:-1] + b"\xff", "not UTF-8"),
    ]:
        complaint = sanitized.run(
            "detect", *flags, with_notes(guard, damaged), "a", status=1
        ).stderr
        assert "the notes of FGWS" in complaint and words in complaint
