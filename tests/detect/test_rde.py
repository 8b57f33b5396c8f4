"""RDE beside scikit-learn's KernelPCA and MinCovDet, on PyTorch's features."""

import struct

import numpy as np
import pytest
import torch
from open_victims import notes_of, open_victim, random_texts, with_notes, write_rows
from scipy.stats import spearmanr
from sklearn.covariance import MinCovDet
from sklearn.decomposition import KernelPCA

TEXTS = random_texts(60, seed=0)
HEADER = struct.Struct("<6I")  # format, classes, width, texts, components, unused


def calibrate(program, victim, texts, labels, *flags, status=0):
    """Returns the guard, or the complaint."""
    training = write_rows(victim.folder.with_name("train.jsonl"), texts, labels)
    guard = victim.folder.with_name("guard.json")
    flags += ("--victim", victim.folder, "--train", training, "--output", guard, "--force")
    done = program.run("calibrate", "--detector", "rde", *flags, *TEXTS, status=status)
    return done.stderr if status else guard


def distances(program, victim, guard):
    """The labels of TEXTS, and their squared Mahalanobis distances."""
    rows = program.json("detect", "--victim", victim.folder, "--guard", guard, texts=TEXTS)
    components = HEADER.unpack_from(notes_of(guard))[4]
    scores = np.array([row["score"] for row in rows])
    return np.array([row["label"] for row in rows]), components / scores - components


def project(victim, texts, components):
    """The training texts, and TEXTS."""
    features = [
        torch.stack([victim.answer(t)[1] for t in part]).double() for part in (texts, TEXTS)
    ]
    pca = KernelPCA(components, kernel="rbf", eigen_solver="dense").fit(features[0])
    spread = pca.transform(features[0]).std(0)
    return [pca.transform(part) / spread for part in features]


@pytest.mark.parametrize("kind", ["bert", "sigmoid", "wordcnn", "lstm", "charcnn"])
def test_distances_are_scikit_learns(sanitized, tmp_path, kind):
    """With so few components and texts, both searches find the least determinant."""
    victim = open_victim(kind, tmp_path / kind, TEXTS)
    classes = 2 if kind == "sigmoid" else 3
    texts, labels = random_texts(14 * classes, seed=1), np.arange(14 * classes) % classes
    answers, found = distances(
        sanitized, victim, calibrate(sanitized, victim, texts, labels.tolist())
    )
    training, tested = project(victim, texts, 2)
    for label in range(classes):
        fits = [MinCovDet(random_state=seed).fit(training[labels == label]) for seed in range(10)]
        best = min(fits, key=lambda fit: np.linalg.det(fit.raw_covariance_))
        expected = best.mahalanobis(tested[answers == label])
        assert found[answers == label] == pytest.approx(expected, rel=2e-3, abs=1e-4)


def test_a_hundred_components(buckler, tmp_path):
    """Searches end in different places here. Ours is as near to theirs as they are together."""
    victim = open_victim("lstm", tmp_path / "victim", TEXTS)
    texts, labels = random_texts(1500, seed=1), np.arange(1500) % 3
    guard = calibrate(buckler, victim, texts, labels.tolist())
    assert HEADER.unpack_from(notes_of(guard))[3:5] == (1500, 100)
    answers, found = distances(buckler, victim, guard)
    training, tested = project(victim, texts, 100)
    label = np.bincount(answers).argmax()
    fits = [MinCovDet(random_state=seed).fit(training[labels == label]) for seed in (0, 1)]
    one, other = (fit.mahalanobis(tested[answers == label]) for fit in fits)
    ours = found[answers == label]
    assert np.abs(np.log(ours / one)).mean() < 1.5 * np.abs(np.log(other / one)).mean()
    assert spearmanr(ours, one).statistic > 0.8


@pytest.fixture
def victim(tmp_path):
    return open_victim("wordcnn", tmp_path / "victim", TEXTS)


def test_the_sample_is_bounded_and_follows_the_seed_alone(sanitized, victim):
    texts, labels = random_texts(3030, seed=2), [0] * 3000 + [1, 2] * 15
    runs = [("--seed", 1, "--threads", 1), ("--seed", 1, "--threads", 2), ("--seed", 2)]
    first, again, other = (notes_of(calibrate(sanitized, victim, texts, labels, *f)) for f in runs)
    assert HEADER.unpack_from(first)[3:5] == (2000 // 3 + 30, 3)
    assert first == again != other


def test_training_sets_with_little_in_them(sanitized, victim):
    texts, labels = random_texts(30, seed=3), [0, 1, 2] * 10
    complaint = calibrate(sanitized, victim, texts[:-1], labels[:-1], status=1)
    assert "at least 10 training texts of each class" in complaint and "has 9" in complaint
    assert "can tell apart" in calibrate(sanitized, victim, texts[:1] * 30, labels, status=1)
    _, found = distances(sanitized, victim, calibrate(sanitized, victim, texts[:3] * 10, labels))
    assert np.isfinite(found).all() and len(set(found)) == len(TEXTS)


def test_damaged_notes_are_refused(sanitized, victim):
    guard = calibrate(sanitized, victim, random_texts(30, seed=3), [0, 1, 2] * 10)
    notes = notes_of(guard)

    def patched(at, kind, value):
        new = struct.pack(kind, value)
        return notes[:at] + new + notes[at + len(new) :]

    first_variance = HEADER.size + 8 * (30 * 2 + 2)
    for damaged, words in [
        (b"", "ends too early"),
        (notes[:-4], "their size is"),
        (notes + bytes(8), "their size is"),
        (patched(0, "<I", 2), "format is 2, expected 1"),
        (patched(4, "<I", 2), "classes is 2, expected 3"),
        (patched(8, "<I", 5), "features is 5, expected 57"),
        (patched(12, "<I", 2**32 - 1), "expected 1 to 2000"),
        (patched(16, "<I", 101), "expected 1 to 100"),
        (patched(HEADER.size, "<d", np.nan), "not finite"),
        (patched(first_variance, "<d", 0), "not positive"),
        (patched(len(notes) - 4, "<f", np.inf), "not finite"),
    ]:
        flags = ["--victim", victim.folder, "--guard", with_notes(guard, damaged)]
        complaint = sanitized.run("detect", *flags, "good film", status=1).stderr
        assert "the notes of RDE" in complaint and words in complaint
