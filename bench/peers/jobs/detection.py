"""MLMD from text to score, with the models loaded."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from peers.contest import BUCKLER, BenchError, Entry, Setup, Venue, near_best, progress, race
from peers.jobs.encoder import logit_check, make_bert_victim
from peers.models import MLM, VICTIM
from peers.report import Comparison, Table, results_of
from peers.texts import FRAGILE, corpus

LENGTHS = [20, 43]  # words: typical of SST-2 and of AG News

PLAIN = Setup("torch", "fp32", "plain")
PROBE = {"texts": FRAGILE}
GOALS = {"fp32": 1.5, "int8": 2}
MOST_ERROR = {"fp32": 0.01, "int8": 0.7, "default": 0.7}


def expert(precision: str, streams: int = 1) -> Setup:
    return Setup("onnxruntime", precision, "Attention", streams)


def of_length(texts: list[str], words: int, count: int) -> Iterator[str]:
    fitting = [text for text in texts if len(text.split()) == words]
    if len(fitting) < count:
        raise BenchError(f"found {len(fitting)} texts of {words} words, expected {count}")
    return iter(fitting)


def _compare(venue: Venue, victim: str, title: str, texts: list[str]) -> Iterator[Comparison]:
    with ExitStack() as stack:

        def start(setup: Setup) -> Entry:
            worker = stack.enter_context(venue.worker("detect", setup, victim, MLM))
            return Entry(worker, lambda text: [{"texts": [text]}])

        plain = start(PLAIN)
        expected = plain.worker.ask(PROBE)[1]

        def checked(setup: Setup) -> Entry:
            entry = start(setup)
            if victim == VICTIM or setup.precision == "fp32":
                entry.worker.check(PROBE, expected, 1, MOST_ERROR[setup.precision])
            else:
                entry.worker.ask({"texts": FRAGILE[:1]})  # warms up; see _check_int8_logits
            return entry

        # No text comes twice, as Buckler's victim would remember its answers.
        draws = {n: partial(next, of_length(texts, n, venue.rounds + 2)) for n in LENGTHS}
        matches = [(checked(Setup(BUCKLER, "default")), plain, 3.0)]
        for precision, goal in GOALS.items():
            experts = [checked(expert(precision, n)) for n in sorted({1, venue.threads})]
            fastest = near_best(race(experts, draws[LENGTHS[0]], 1), 1)[0]
            matches.append((checked(Setup(BUCKLER, precision)), fastest, goal))

        entries = [entry for ours, theirs, _ in matches for entry in (ours, theirs)]
        for words, draw in draws.items():
            progress(f"detect: timing {title}, {words} words")
            results = results_of(race(entries, draw, venue.rounds))
            for ours, theirs, goal in matches:
                case = f"{title}, {words} words, {ours.worker.setup.precision}"
                yield Comparison(case, results[ours], [results[theirs]], goal)


def _check_int8_logits(venue: Venue, victim: str) -> None:
    """A random victim's margins are as small as int8's rounding, so its scores prove nothing."""
    check = logit_check(venue, victim)
    for setup in (Setup(BUCKLER, "int8"), expert("int8")):
        with venue.worker("classify", setup, victim) as worker:
            check(worker)


def run(venue: Venue) -> Table:
    source, texts = corpus()
    table = Table(
        "MLMD",
        f"Seconds per text with RoBERTa-base, by victim, on texts from {source}.\n"
        "PyTorch follows the paper, batched. ONNX Runtime runs the expert's pipeline: no padding, "
        "the head at the masks alone,\nand no pass for a fill that gives a text already seen.",
    )
    venue.download(VICTIM, MLM)
    table.rows.extend(_compare(venue, VICTIM, "DistilBERT", texts))
    bert = make_bert_victim(venue)
    _check_int8_logits(venue, bert)
    table.rows.extend(_compare(venue, bert, "random BERT-base", texts))
    return table
