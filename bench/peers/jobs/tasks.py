"""Every job that users run, for the matrix: its models, its options and its peers.

The texts are the questions of Yahoo! Answers, on which nothing was tuned. Small victims learn them
first, and are kept with their guards.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peers.contest import Setup, Venue, progress
from peers.data_sets import DataSet, unsw_nb15, yahoo_questions
from peers.interfaces import write_rows
from peers.jobs.against_twins import rows_request, trained
from peers.jobs.detection import expert
from peers.jobs.encoder import setups_of_peers
from peers.models import BERT, CACHE, DISTILBERT, EMBEDDER, MLM, cached

TRAINING_ROWS = 3000
CALIBRATION_ROWS = 60
QUERY_BUDGET = 1000
EPSILON = 8 / 255


@dataclass(frozen=True)
class Task:
    title: str
    job: str  # see answering.py
    models: Callable[[], Sequence[str]]  # which it prepares
    precision: str
    peers: Sequence[Setup]
    rows: int  # in a typical call
    options: Mapping[str, Any] = field(default_factory=dict)
    data: Callable[[], DataSet] = yahoo_questions
    most_error: float | None = None  # of a peer's output, where it computes the same
    fewest_rows: int = 1


def _victim(venue: Venue, model: str, data: Callable[[], DataSet] = yahoo_questions) -> str:
    if model == EMBEDDER:
        venue.download(model)
    return trained(venue, model, data(), TRAINING_ROWS)


def _rows_file(folder: Path, first: int, count: int) -> str:
    data = yahoo_questions()
    folder.mkdir()
    return str(write_rows(rows_request(data, data.training[first : first + count]), folder))


def _guard(venue: Venue, victim: str, detector: str, precision: str) -> str:
    """Its time does not depend on how well it has learned, so few texts do."""

    def calibrate(path: Path) -> None:
        progress(f"detect: calibrating {detector}")
        clean = _rows_file(path.parent / "clean", TRAINING_ROWS, CALIBRATION_ROWS)
        flags = [f"--detector={detector}", f"--precision={precision}", f"--input={clean}"]
        if detector in ("fgws", "rde"):
            flags.append(f"--train={_rows_file(path.parent / 'train', 0, TRAINING_ROWS // 5)}")
        if detector == "wdr" or detector.startswith(("mlmd-mlp", "mlmd-xgboost")):
            flags.append(f"--attacks={cached(CACHE / 'yahoo-attacks.jsonl', attack)}")
        venue.run("calibrate", f"--victim={victim}", f"--output={path}", *flags)

    def attack(path: Path) -> None:
        rows = _rows_file(path.parent / "rows", 2 * TRAINING_ROWS, CALIBRATION_ROWS)
        flags = ["--recipe=deepwordbug", "--embedder=none", f"--input={rows}", f"--output={path}"]
        venue.run("attack", f"--victim={victim}", *flags)

    return str(cached(Path(victim, f"{detector}.{precision}.json"), calibrate))


def _on_streams(venue: Venue, package: str, precision: str, variant: str) -> list[Setup]:
    return [Setup(package, precision, variant, n) for n in sorted({1, venue.threads})]


def _reading(venue: Venue) -> Iterator[Task]:
    def mlm() -> list[str]:
        venue.download(MLM)
        return [MLM]

    tokenizers = [Setup("tokenizers", "default")]
    yield Task("tokenize", "tokenize", mlm, "default", tokenizers, 1000, most_error=0)
    for precision, error in [("fp32", 1e-3), ("int8", 0.3)]:
        peers = [*setups_of_peers(precision, venue.threads)]
        yield Task(
            f"predict, {precision}",
            "predict",
            lambda: [_victim(venue, EMBEDDER)],
            precision,
            peers,
            32,
            most_error=error,
        )
    experts = _on_streams(venue, *expert("fp32")[:3])
    yield Task("fill", "fill", mlm, "fp32", experts, 4, most_error=0)


def _detecting(venue: Venue) -> Iterator[Task]:
    def task(detector: str, precision: str, rows: int, error: float | None = None) -> Task:
        def models() -> list[str]:
            venue.download(MLM, "counterfitted-neighbours")
            victim = _victim(venue, EMBEDDER)
            return [victim, MLM, _guard(venue, victim, detector, precision)]

        peer = ("torch", precision, "stock") if detector == "gradmask" else expert(precision)[:3]
        title, peers = f"detect, {detector}, {precision}", _on_streams(venue, *peer)
        return Task(title, "detect", models, precision, peers, rows, most_error=error)

    yield task("fast", "int8", 1)
    yield task("mlmd", "int8", 1, 0.7)
    for learner, order in itertools.product(("mlp", "xgboost"), ("", "-unsorted")):
        yield task(f"mlmd-{learner}{order}", "int8", 1)
    yield task("mlmd-m", "int8", 4, 0.7)
    yield task("wdr", "int8", 4)
    yield task("max-prob", "fp32", 32, 1e-3)
    yield task("fgws", "fp32", 32, 0.1)
    yield task("gradmask", "fp32", 8, 0.1)
    yield task("rde", "fp32", 32)


def _attacking(venue: Venue) -> Iterator[Task]:
    def encoder() -> list[str]:
        venue.download(BERT, "counterfitted-neighbours", "pos-perceptron")
        return [_victim(venue, EMBEDDER)]

    textattack = [Setup("textattack", "fp32", streams=venue.threads)]
    for recipe in ("pwws", "textfooler", "textbugger", "deepwordbug", "bae", "pruthi", "invisible"):
        options = {"recipe": recipe, "query_budget": QUERY_BUDGET, "embedder": None}
        if recipe in ("textfooler", "textbugger", "bae"):
            options |= {"embedder": EMBEDDER} | ({"mlm": BERT} if recipe == "bae" else {})
        yield Task(f"attack, {recipe}", "perturb", encoder, "fp32", textattack, 2, options)
    yield Task(
        "attack, deepwordbug-original",
        "perturb",
        lambda: [_victim(venue, "charcnn")],
        "fp32",
        [Setup("torch", "fp32", "look-up", venue.threads)],
        2,
        {"recipe": "deepwordbug-original", "embedder": None, "batch_size": 32},
    )
    for recipe in ("fgsm", "bim", "mim", "pgd"):
        yield Task(
            f"attack, {recipe}",
            "attack",
            lambda: [_victim(venue, "charcnn", unsw_nb15)],
            "fp32",
            _on_streams(venue, "torch", "fp32", "stock"),
            16,
            {"recipe": recipe, "epsilon": EPSILON, "batch_size": 32},
            unsw_nb15,
        )


def _training(venue: Venue) -> Iterator[Task]:
    def task(title: str, model: str, variant: str, rows: int, **options: Any) -> Task:
        data = unsw_nb15 if "adversarial" in options else yahoo_questions

        def models() -> list[str]:
            if model == DISTILBERT:
                venue.download(model)
                return [model]
            return [_victim(venue, model, data)]

        peers, options = [Setup("torch", "fp32", variant)], {"batch_size": 32, **options}
        return Task(f"train, {title}", "fit", models, "fp32", peers, rows, options, data, None, 8)

    yield task("Char-CNN", "charcnn", "look-up", 32)
    yield task("word-CNN", "wordcnn", "least padding", 256)
    yield task("LSTM", "lstm", "least padding", 256)
    yield task("MiniLM", EMBEDDER, "stock", 32)
    yield task("masked LM", DISTILBERT, "stock", 16, task="mlm", batch_size=8)
    yield task("against PGD", "charcnn", "stock", 32, adversarial="pgd", epsilon=EPSILON)


def all_tasks(venue: Venue) -> Iterator[Task]:
    for group in (_reading, _detecting, _attacking, _training):
        yield from group(venue)
