"""The word-CNN and the LSTM, with as little padding as leaves the model the same."""

import re
import string
import unicodedata
from abc import abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import dropout, embedding

from peers.models import read_config
from peers.twins.twin import (
    Convolution,
    Encoded,
    Layer,
    Twin,
    max_pool,
    padded,
    read_tensors,
)

MARKS = re.escape(
    string.punctuation
    + "".join(c for c in map(chr, range(128, 0x10000)) if unicodedata.category(c)[0] == "P")
)
WORD = re.compile(rf"[^\s{MARKS}]+|\S")

# A shuffled batch is mostly padding, so training runs its texts in groups of like length.
GROUP_TEXTS = 16
PADDING = -1  # as a place: the last of a batch's ids


class Batch(NamedTuple):
    ids: torch.Tensor  # the texts end to end, then the padding's id
    groups: list[Any]  # which places in `ids` each reads
    order: torch.Tensor  # from the groups' rows back to the texts'


class WordModel(Twin):
    """`fully_padded` is TextAttack's way: every text takes the model's whole length."""

    def __init__(self, model: str, fully_padded: bool) -> None:
        super().__init__()
        self.config, self.tensors = read_config(model), read_tensors(model)
        self.fully_padded = fully_padded
        words = Path(model, "words.txt").read_text("utf-8").split("\n")
        self.ids = {word: i for i, word in enumerate(words)}
        self.table = torch.nn.Parameter(self.tensors["emb_layer.embedding.weight"])
        self.out = Layer(self.tensors, "out")

    @abstractmethod
    def group(self, places: list[Encoded]) -> Any: ...

    @abstractmethod
    def features(self, table: torch.Tensor, ids: torch.Tensor, group: Any) -> torch.Tensor: ...

    def pad(self, places: list[Encoded], spare: int = 0) -> torch.Tensor:
        most = self.config["length"]
        length = most if self.fully_padded else min(most, max(map(len, places)) + spare)
        return padded(places, length, PADDING)

    def encode(self, text: str) -> Encoded:
        find, unknown = self.ids.get, self.ids["<oov>"]
        words = WORD.findall(text.lower())[: self.config["length"]]
        return np.array([find(word, unknown) for word in words])

    def collate(self, texts: list[Encoded]) -> Batch:
        lengths = np.array([len(text) for text in texts])
        places = np.split(np.arange(lengths.sum()), lengths.cumsum()[:-1])
        order = lengths.argsort()
        size = GROUP_TEXTS if self.training and not self.fully_padded else len(texts)
        parts = np.split(order, range(size, len(texts), size))
        return Batch(
            torch.from_numpy(np.concatenate([*texts, [self.ids["<pad>"]]])),
            [self.group([places[i] for i in part]) for part in parts],
            torch.from_numpy(order.argsort()),
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        rate, ids = self.config["dropout"], batch.ids
        table: torch.Tensor = self.table
        if self.training:
            dropped = torch.rand(len(ids)) < self.config["word_dropout"]
            dropped[PADDING] = False
            ids = ids.masked_fill(dropped, self.ids["<oov>"])
            # One look-up for the whole batch, as each has a gradient as large as its table.
            words, ids = torch.unique(ids, return_inverse=True)
            table = embedding(words, table)
        features = torch.cat([self.features(table, ids, group) for group in batch.groups])
        logits: torch.Tensor = self.out(dropout(features, rate, self.training))
        return logits[batch.order]


class WordCNN(WordModel):
    """It reads its padding, but every window of padding alone is the same, so one is enough."""

    WIDEST = 5

    def __init__(self, model: str, fully_padded: bool) -> None:
        super().__init__(model, fully_padded)
        names = (f"encoder.convs1.{i}" for i in range(3))
        self.convolutions = torch.nn.ModuleList(Convolution(self.tensors, n) for n in names)

    def group(self, places: list[Encoded]) -> torch.Tensor:
        return self.pad(places, self.WIDEST)

    def features(self, table: torch.Tensor, ids: torch.Tensor, group: Any) -> torch.Tensor:
        x = embedding(ids[group], table)
        maps = (convolution(x) for convolution in self.convolutions)
        return torch.cat([max_pool(m, m.shape[1]) for m in maps], 2).squeeze(1).relu()


class LSTM(WordModel):
    """It does not read its padding. Packed sequences do not reach oneDNN, and are slower than
    running each direction on its own, with the padding last, and masking that."""

    def __init__(self, model: str, fully_padded: bool) -> None:
        super().__init__(model, fully_padded)
        self.directions = torch.nn.ModuleList()
        for ending in ("", "_reverse"):
            lstm = torch.nn.LSTM(self.config["width"], self.config["units"])
            names = lstm.state_dict()
            lstm.load_state_dict({n: self.tensors[f"encoder.{n}{ending}"] for n in names})
            self.directions.append(lstm)

    def group(self, places: list[Encoded]) -> list[torch.Tensor]:
        return [self.pad([text[::step] for text in places]).T.contiguous() for step in (1, -1)]

    def features(self, table: torch.Tensor, ids: torch.Tensor, group: Any) -> torch.Tensor:
        mask = torch.where(group[0] == PADDING, -torch.inf, 0).unsqueeze(2)
        pairs = zip(self.directions, group, strict=True)
        states = (lstm(embedding(ids[places], table))[0] + mask for lstm, places in pairs)
        return torch.cat([s.max(0).values if self.training else s.amax(0) for s in states], 1)
