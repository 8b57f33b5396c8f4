"""Runs a recipe in Buckler and in the real TextAttack, on the same victim and texts.

    python tests/support/textattack_duel.py RECIPE VICTIM TSV [TEXTS]

VICTIM is an encoder, or a word model that Buckler trained. TSV has a text and a label in each row
but the first. TextAttack pads each batch to its longest text, and gets Buckler's stand-ins for the
counter-fitted vectors and the sentence encoder. Both sides run on one thread, and are timed in CPU
seconds: Buckler's whole process, and TextAttack's attacks alone.
"""

import functools
import gzip
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import safetensors.torch
import torch
import transformers
from textattack_oracle import ROOT, NeighbourTable, textattack
from word_reference import WordModel

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
COSINES = {"textfooler": 0.81, "textbugger": 0.63, "bae": 0.90}
RECIPES = {
    "pwws": textattack.attack_recipes.PWWSRen2019,
    "textfooler": textattack.attack_recipes.TextFoolerJin2019,
    "textbugger": textattack.attack_recipes.TextBuggerLi2018,
    "deepwordbug": textattack.attack_recipes.DeepWordBugGao2018,
    "bae": textattack.attack_recipes.BAEGarg2019,
    "pruthi": textattack.attack_recipes.Pruthi2019,
}

# TextAttack's wheel lacks a table that this module opens, and that none of these recipes uses.
textattack.transformations.word_swaps.word_swap_homoglyph_swap.open = mock.mock_open()


class Outcome(NamedTuple):
    result_type: str
    perturbed_text: str
    num_queries: int

    @classmethod
    def of_line(cls, line):
        return cls(*(line[key] for key in cls._fields))


def load_word_model(folder):
    config = json.loads((folder / "config.json").read_text())
    shape = ("width", "units", "classes", "length", "reads_padding", "splits_punctuation")
    words = (folder / "words.txt").read_text().split("\n")[2:-1]
    model = WordModel(config["model_type"], words, **{key: config[key] for key in shape})
    stored = safetensors.torch.load_file(folder / "model.safetensors")
    table = "emb_layer.embedding.weight"
    stored[table] = stored[table].roll(-2, 0)  # training puts <oov> and <pad> first
    model.load_state_dict({k: stored[k].view_as(v) for k, v in model.state_dict().items()})
    return model


class Victim(textattack.models.wrappers.ModelWrapper):
    def __init__(self, name):
        self.tokenizer = None
        if Path(name, "words.txt").exists():
            self.model = load_word_model(Path(name))
        else:
            self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def __call__(self, texts):
        if not self.tokenizer:
            return self.model(texts)[0]
        batch = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return self.model(**batch).logits


class Similarity(textattack.constraints.semantics.sentence_encoders.SentenceEncoder):
    def __init__(self, name, **settings):
        super().__init__(**settings)
        self.encoder = transformers.AutoModel.from_pretrained(name)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    @torch.no_grad()
    def encode(self, sentences):
        batch = self.tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
        return (self.encoder(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)


def build(recipe, victim, embedder=EMBEDDER, mlm="google-bert/bert-base-uncased"):
    """TextAttack's own recipe, around the stand-ins."""

    def similarity(**settings):
        return Similarity(embedder, **settings | {"threshold": COSINES[recipe], "metric": "cosine"})

    def fills(**settings):
        swap = textattack.transformations.WordSwapMaskedLM(
            **settings, masked_language_model=str(mlm)
        )
        swap._encode_text = lambda texts: swap._lm_tokenizer(
            texts, padding=True, truncation=True, return_tensors="pt"
        )
        return swap

    parts = {"UniversalSentenceEncoder": similarity, "WordSwapMaskedLM": fills}
    vectors = textattack.shared.WordEmbedding
    with (
        mock.patch.multiple(RECIPES[recipe].__module__, create=True, **parts),
        mock.patch.object(vectors, "counterfitted_GLOVE_embedding", NeighbourTable),
    ):
        attack = RECIPES[recipe].build(Victim(victim))
    if recipe == "textbugger":  # or its ranking points one word off after each split word
        search = attack.search_method
        search.get_transformations = functools.partial(
            attack.get_transformations, shifted_idxs=True
        )
    return attack


def run(attack, rows):
    random.seed(0)
    np.random.seed(0)
    results = [attack.attack(text, label) for text, label in rows]
    return [
        Outcome(type(r).__name__.removesuffix("AttackResult"), r.perturbed_text(), r.num_queries)
        for r in results
    ]


def read_rows(path, count):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        cells = [line.rstrip("\n").split("\t") for line in lines][1 : count + 1]
    return [(text, int(label)) for text, label in cells]


def as_jsonl(rows):
    return "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)


def share_of(outcomes, result_type):
    attacked = [outcome for outcome in outcomes if outcome.result_type != "Skipped"]
    return sum(outcome.result_type == result_type for outcome in attacked) / len(attacked)


def main(recipe, victim, path, count=200):
    torch.set_num_threads(1)
    rows = read_rows(path, int(count))
    command = [ROOT / "buckler", "attack", "--recipe", recipe, "--victim", victim, "--threads", "1"]
    command += [
        "--json",
        "--format",
        "jsonl",
        "--embedder",
        EMBEDDER if recipe in COSINES else "none",
    ]
    before = os.times()
    lines = subprocess.check_output(command, input=as_jsonl(rows), text=True).splitlines()
    our_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    ours = [Outcome.of_line(json.loads(line)) for line in lines]

    attack = build(recipe, victim)
    run(attack, [("a fine film", 0), ("a fine film", 1)])  # which loads the lexicons
    started = time.process_time()
    theirs = run(attack, rows)
    their_seconds = time.process_time() - started

    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    for our, their in differing[:3]:
        print(f"Buckler     {our}\nTextAttack  {their}\n")
    print(f"{recipe}: the same text and query count on {len(rows) - len(differing)} of {len(rows)}")
    for name, side, seconds in (
        ("Buckler", ours, our_seconds),
        ("TextAttack", theirs, their_seconds),
    ):
        queries = sum(outcome.num_queries for outcome in side) / len(side)
        print(
            f"{name:11} {share_of(side, 'Successful'):.1%} successful, {queries:.1f} queries, "
            f"{len(rows) / seconds:.2f} texts/s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (4, 5) else sys.exit(__doc__)
