"""The Char-CNN, over all its positions: it reads its padding."""

import numpy as np
import torch
from torch.nn.functional import dropout, embedding, embedding_bag, pad

from peers.models import read_config
from peers.twins.twin import (
    Convolution,
    Encoded,
    Layer,
    Twin,
    convolve,
    max_pool,
    padded,
    read_tensors,
)

ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:'\"/\\|_@#$%^&*~`+ =<>()[]{}"
BLANK = len(ALPHABET)  # a zero column
FIRST_TAPS = 7
POOL = 3


class CharCNN(Twin):
    """All but the first convolution's product. ReLU comes after pooling, where it costs less."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self.config, tensors = read_config(model), read_tensors(model)
        self.first, self.second = Layer(tensors, "conv1"), Convolution(tensors, "conv2")
        self.rest = torch.nn.ModuleList(Convolution(tensors, f"conv{i}") for i in range(3, 7))
        self.dense = torch.nn.ModuleList(Layer(tensors, f"dense{i}") for i in (1, 2))
        self.classifier = Layer(tensors, "classifier")

    def classify(self, product: torch.Tensor) -> torch.Tensor:
        x = (max_pool(product, POOL) + self.first.bias).relu_()
        x = max_pool(self.second(x), POOL)
        for layer in self.rest:
            x = layer(x.relu())
        x = max_pool(x, POOL).relu().flatten(1)
        for layer in self.dense:
            x = dropout(layer(x).relu_(), self.config["dropout"], self.training)
        logits: torch.Tensor = self.classifier(x)
        return logits


class TextCharCNN(CharCNN):
    """The first convolution is the textbook's, over one-hot columns, or else a sum of the weights'
    rows, which is faster."""

    def __init__(self, model: str, one_hot: bool) -> None:
        super().__init__(model)
        self.one_hot = one_hot
        self.places = np.full(128, BLANK)
        self.places[list(ALPHABET.encode())] = range(BLANK)

    def encode(self, text: str) -> Encoded:
        read = text.lower()[::-1][: self.config["length"]]
        return self.places.take(np.frombuffer(read.encode("utf-32-le"), np.int32), mode="clip")

    def collate(self, texts: list[Encoded]) -> torch.Tensor:
        return padded(texts, self.config["length"], BLANK)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        if self.one_hot:
            columns = embedding(ids, torch.eye(BLANK + 1, BLANK))
            return self.classify(convolve(columns, self.first.weight.T.contiguous()))
        rows = pad(self.first.weight.view(FIRST_TAPS, BLANK, -1), (0, 0, 0, 1)).flatten(0, 1)
        windows = ids.unfold(1, FIRST_TAPS, 1) + torch.arange(FIRST_TAPS) * (BLANK + 1)
        sums = embedding_bag(windows.flatten(0, 1), rows, mode="sum")
        return self.classify(sums.view(*windows.shape[:2], -1))


class TableCharCNN(CharCNN):
    """One channel: the numeric columns, scaled to [0, 1], then the others, one-hot."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.numeric = sum("categories" not in column for column in self.config["columns"])

    def encode(self, text: str) -> Encoded:
        numbers, marks = [], []
        for column, cell in zip(self.config["columns"], text.split("\t"), strict=True):
            if "categories" in column:
                marks += [category == cell for category in column["categories"]]
            else:
                span = column["maximum"] - column["minimum"]
                numbers.append((float(cell) - column["minimum"]) / span if span else 0)
        values = np.array(numbers + marks, np.float32).clip(0, 1)
        return np.pad(values, (0, self.config["length"] - len(values)))

    def collate(self, texts: list[Encoded]) -> torch.Tensor:
        return torch.from_numpy(np.stack(texts))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classify(x.unfold(1, FIRST_TAPS, 1).contiguous() @ self.first.weight)
