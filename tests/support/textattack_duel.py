"""The real TextAttack's recipes, for the tests and for `make bench-peers`.

They pad each batch to its longest text, and get Buckler's stand-ins for the counter-fitted vectors
and the sentence encoder.
"""

import functools
import gzip
import json
import random
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch
import transformers
from textattack_oracle import NeighbourTable, textattack

Name = str | Path  # of a model
Logits = Callable[[list[str]], Any]
Rows = Iterable[tuple[str, int]]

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
    def of_line(cls, line: dict[str, Any]) -> "Outcome":
        return cls(*(line[key] for key in cls._fields))


def _encoder(auto: Any, name: Name | None) -> Callable[[list[str]], tuple[Any, torch.Tensor]]:
    """From texts to the model's output and the attention mask."""
    model = auto.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(str(name))

    @torch.inference_mode()
    def forward(texts: list[str]) -> tuple[Any, torch.Tensor]:
        batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return model(**batch), batch.attention_mask

    return forward


def _classifier(name: Name) -> Logits:
    forward = _encoder(transformers.AutoModelForSequenceClassification, name)
    return lambda texts: forward(texts)[0].logits


class Victim(textattack.models.wrappers.ModelWrapper):  # type: ignore[misc]
    def __init__(self, model: Logits) -> None:
        self.model = model

    def __call__(self, texts: list[str]) -> Any:
        return self.model(texts)


sentence_encoders = textattack.constraints.semantics.sentence_encoders


class Similarity(sentence_encoders.SentenceEncoder):  # type: ignore[misc, name-defined]
    def __init__(self, name: Name | None, **settings: Any) -> None:
        super().__init__(**settings)
        self.forward = _encoder(transformers.AutoModel, name)

    def encode(self, sentences: list[str]) -> Any:
        output, mask = self.forward(sentences)
        return (output.last_hidden_state * mask[..., None]).sum(1)


class ZeroWidths(textattack.transformations.WordSwap):  # type: ignore[misc]
    def _get_replacement_words(self, word: str) -> list[str]:
        return [word[:i] + c + word[i:] for i in range(1, len(word)) for c in "\u200b\u200c\u200d"]


def _invisible(victim: Victim) -> Any:
    """Buckler's own recipe, from TextAttack's parts."""
    swaps = [ZeroWidths(), textattack.transformations.WordSwapHomoglyphSwap()]
    rules = textattack.constraints.pre_transformation
    return textattack.Attack(
        textattack.goal_functions.UntargetedClassification(victim),
        [rules.RepeatModification(), rules.StopwordModification()],
        textattack.transformations.CompositeTransformation(swaps),
        textattack.search_methods.GreedyWordSwapWIR(),
    )


def build(
    recipe: str, victim: Name | Logits, embedder: Name | None = None, mlm: Name | None = None
) -> Any:
    """TextAttack's own recipe, around the stand-ins."""

    def similarity(**settings: Any) -> Similarity:
        return Similarity(embedder, **settings | {"threshold": COSINES[recipe], "metric": "cosine"})

    def fills(**settings: Any) -> Any:
        swap = textattack.transformations.WordSwapMaskedLM(
            **settings, masked_language_model=str(mlm)
        )
        swap._encode_text = lambda texts: swap._lm_tokenizer(
            texts, padding=True, truncation=True, return_tensors="pt"
        )
        return swap

    wrapped = Victim(victim if callable(victim) else _classifier(victim))
    if recipe == "invisible":
        return _invisible(wrapped)
    parts: dict[str, Any] = {"UniversalSentenceEncoder": similarity, "WordSwapMaskedLM": fills}
    vectors = textattack.shared.WordEmbedding
    with (
        mock.patch.multiple(RECIPES[recipe].__module__, create=True, **parts),
        mock.patch.object(vectors, "counterfitted_GLOVE_embedding", NeighbourTable),
    ):
        attack = RECIPES[recipe].build(wrapped)
    if recipe == "textbugger":  # or its ranking points one word off after each split word
        search = attack.search_method
        search.get_transformations = functools.partial(
            attack.get_transformations, shifted_idxs=True
        )
    return attack


def run(attack: Any, rows: Rows, seed: int = 0) -> list[Outcome]:
    random.seed(seed)
    np.random.seed(seed)
    results = [attack.attack(text, label) for text, label in rows]
    return [
        Outcome(type(r).__name__.removesuffix("AttackResult"), r.perturbed_text(), r.num_queries)
        for r in results
    ]


def read_rows(path: Path, count: int) -> list[tuple[str, int]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        cells = [line.rstrip("\n").split("\t") for line in lines][1 : count + 1]
    return [(text, int(label)) for text, label in cells]


def as_jsonl(rows: Rows) -> str:
    return "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)


def share_of(outcomes: list[Outcome], result_type: str) -> float:
    attacked = [outcome for outcome in outcomes if outcome.result_type != "Skipped"]
    return sum(outcome.result_type == result_type for outcome in attacked) / len(attacked)
