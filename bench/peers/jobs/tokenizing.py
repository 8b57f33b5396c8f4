"""Tokenizing a batch of texts, for each of the three kinds of vocabulary."""

import random
from functools import partial

from peers.contest import BUCKLER, Entry, Setup, Venue, race
from peers.models import BERT, MLM
from peers.report import Comparison, Table, results_of
from peers.texts import corpus

MODELS = {
    "WordPiece (BERT)": BERT,
    "byte-level BPE (RoBERTa)": MLM,
    "Unigram (XLM-R)": "FacebookAI/xlm-roberta-base",
}
BATCH_TEXTS = 8000


def run(venue: Venue) -> Table:
    source, texts = corpus()
    table = Table("Tokenizing", f"Texts/s in batches of {BATCH_TEXTS:,}, drawn from {source}.")
    draw = partial(random.Random(0).choices, texts, k=BATCH_TEXTS)
    venue.download("--tokenizer-only", *MODELS.values())
    for case, model in MODELS.items():
        with (
            venue.worker("tokenize", Setup(BUCKLER, "default"), model) as ours,
            venue.worker("tokenize", Setup("tokenizers", "default"), model) as theirs,
        ):
            probe = {"texts": draw()}
            ours.check(probe, theirs.ask(probe)[1], 1, 0)
            entries = [Entry(worker, lambda texts: [{"texts": texts}]) for worker in (ours, theirs)]
            own, peer = results_of(race(entries, draw, venue.rounds)).values()
            table.rows.append(Comparison(case, own, [peer], 2, BATCH_TEXTS))
    return table
