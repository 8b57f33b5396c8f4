"""Attacks on texts, from the texts to their results, with the models and lexicons loaded."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from peers.answering import RESULT_TYPES, SKIPPED, SUCCESSFUL, Fate
from peers.contest import BUCKLER, Entry, Laps, Setup, Venue, near_best, progress, race
from peers.data_sets import FOLDER, Row, ag_news, sst2
from peers.jobs.against_twins import OURS, in_batches, scratch, trained
from peers.models import CACHE, EMBEDDER, VICTIM, cached
from peers.report import Duel, Table, results_of
from peers.texts import FRAGILE

TEXTS = 200
SCORED_TEXTS = 48
BATCH_SIZES = [8, 32]
WARM_UP = [Row(text, 1) for text in FRAGILE]

# TextAttack's stand-in. It is named, as Buckler would prefer the vectors if they are there.
NEIGHBOURS = FOLDER / "lexicon/counterfitted-neighbours-top8.tsv.gz"

# By the ending of the row's name, what Buckler is told besides.
Ways = dict[str, dict[str, Any]]
MEASURING: Ways = {", with similarity": {}}
BOTH: Ways = MEASURING | {", no similarity": {"embedder": None}}
SCREENED: Ways = MEASURING | {", screened": {"precision": "default"}}
CONSTRAINED: Ways = {", with similarity": {"synonyms": str(NEIGHBOURS)}}


class Victim(NamedTuple):
    title: str
    preset: str | None  # of a word model
    recipes: dict[str, Ways]
    goal: float


ON_WORDS = {"pwws": BOTH, "deepwordbug": BOTH, "textfooler": CONSTRAINED, "textbugger": CONSTRAINED}
VICTIMS = [
    Victim("DistilBERT", None, {"pwws": SCREENED, "deepwordbug": SCREENED}, 3),
    Victim("LSTM", "lstm", ON_WORDS, 20),
    Victim("Word-CNN", "wordcnn", ON_WORDS, 20),
]


def _request(rows: list[Row], first_row: int = 0) -> dict[str, Any]:
    texts, labels = zip(*rows, strict=True)
    return {"texts": texts, "labels": labels, "first_row": first_row}


def _entry(venue: Venue, stack: ExitStack, setup: Setup, model: str, **recipe: Any) -> Entry:
    worker = stack.enter_context(venue.worker("perturb", setup, model))
    return Entry(worker, lambda request: [request | recipe])


def _share_out(
    entries: list[Entry], rows: list[Row], rounds: int
) -> tuple[dict[Entry, Laps], dict[Entry, list[Fate]]]:
    """Each round takes the next part of the rows."""
    rounds = min(rounds, len(rows))
    cuts = pairwise(len(rows) * turn // rounds for turn in range(rounds + 1))
    parts = (_request(rows[start:end], start) for start, end in cuts)
    laps = race(entries, parts.__next__, rounds)
    step = len(Fate._fields)
    outputs = {entry: laps[entry].output for entry in entries}
    return laps, {
        entry: [Fate(*map(int, numbers[at : at + step])) for at in range(0, len(numbers), step)]
        for entry, numbers in outputs.items()
    }


def _success_rate(fates: list[Fate]) -> float:
    results = [RESULT_TYPES[fate.result] for fate in fates]
    return results.count(SUCCESSFUL) / (len(results) - results.count(SKIPPED))


def _alike(ours: list[Fate], theirs: list[Fate]) -> int:
    pairs = zip(ours, theirs, strict=True)
    return sum((a.checksum, a.queries) == (b.checksum, b.queries) for a, b in pairs)


def _model(venue: Venue, preset: str | None) -> str:
    if not preset:
        venue.download(VICTIM)
        return VICTIM

    def train(folder: Path) -> None:
        progress(f"perturb: training the {preset}")
        rows = FOLDER / "sst2/train.tsv.gz"
        venue.run("train", f"--model={preset}", f"--train={rows}", f"--output={folder}")

    return str(cached(CACHE / f"{preset}-sst2", train))


def _against_textattack(venue: Venue, victim: Victim, recipe: str) -> Iterator[Duel]:
    named = {f"{recipe}, {victim.title}{end}": way for end, way in victim.recipes[recipe].items()}
    ways = {case: way for case, way in named.items() if venue.wants(case)}
    if not ways:
        return
    rows, model = sst2().test[:TEXTS], _model(venue, victim.preset)
    venue.download(EMBEDDER, "counterfitted-neighbours", "pos-perceptron")
    with scratch(venue) as folder, ExitStack() as stack:
        told = {"recipe": recipe, "embedder": EMBEDDER, "scratch": folder}
        ours = {
            case: _entry(
                venue, stack, Setup(BUCKLER, way.get("precision", "fp32")), model, **told | way
            )
            for case, way in ways.items()
        }
        setup = Setup("textattack", "fp32", streams=venue.threads)
        theirs = _entry(venue, stack, setup, model, **told)
        entries = [*ours.values(), theirs]
        race(entries, lambda: _request(WARM_UP), 1)
        progress(f"perturb: timing {recipe}, {victim.title}")
        laps, fates = _share_out(entries, rows, venue.rounds)
    results = results_of(laps)
    for case, own in ours.items():
        alike = _alike(fates[own], fates[theirs])
        rates = [_success_rate(fates[entry]) for entry in (own, theirs)]
        yield Duel(case, results[own], results[theirs], victim.goal, len(rows), alike, rates)


def _replace_one(venue: Venue) -> Iterator[Duel]:
    """Both sides blank one character, which shows whether they ranked the same one first."""
    case = "replace-one, Char-CNN"
    if not venue.wants(case):
        return
    data = ag_news()
    rows, probe = data.test[:SCORED_TEXTS], _request(data.training[: venue.threads])
    model = trained(venue, "charcnn", data, 8000)
    with ExitStack() as stack:
        told = {"recipe": "deepwordbug-original", "transformer": "delete", "edit_budget": 1}
        ours = _entry(venue, stack, OURS, model, **told)
        setup = Setup("torch", "fp32", "look-up", venue.threads)
        twin = stack.enter_context(venue.worker("perturb", setup, model))
        field = [in_batches(twin, size) for size in BATCH_SIZES]
        race([ours, *field], lambda: _request(WARM_UP[: venue.threads]), 1)
        [theirs] = near_best(race(field, lambda: probe, 1), 1)
        progress(f"perturb: timing {case}")
        laps, fates = _share_out([ours, theirs], rows, venue.rounds)
    own, peer = results_of(laps).values()
    yield Duel(case, own, peer, 20, len(rows), _alike(*fates.values()), [])


def run(venue: Venue) -> Table:
    table = Table(
        "Attacks on texts",
        f"Texts/s on the first {TEXTS} of SST-2's validation set, or for replace-one the first "
        f"{SCORED_TEXTS} of AG News's test set.\nThe rounds share the texts out, so rates and "
        "ratios are of the total times. A peer's streams are processes of one thread.\n"
        "Same: the perturbed text and the number of queries; deepwordbug and textbugger draw at "
        "random. Success: Buckler's, then the peer's.\n"
        "With similarity, Buckler also measures that of each success, and TextAttack does not. "
        "Screened is its default precision; the rest is fp32.",
    )
    for victim in VICTIMS:
        for recipe in victim.recipes:
            table.rows.extend(_against_textattack(venue, victim, recipe))
    table.rows.extend(_replace_one(venue))
    return table
