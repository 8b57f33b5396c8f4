"""What the twins have in common."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

Encoded = NDArray[Any]
Example = tuple[Encoded, int]


class Twin(torch.nn.Module, ABC):
    """Calling it on a batch gives the logits."""

    @abstractmethod
    def encode(self, text: str) -> Encoded: ...

    @abstractmethod
    def collate(self, texts: list[Encoded]) -> Any:
        """One batch."""

    def examples(self, texts: list[str], labels: list[int]) -> list[Example]:
        return list(zip(map(self.encode, texts), labels, strict=True))

    def batch(self, examples: list[Example]) -> tuple[Any, torch.Tensor]:
        texts, labels = zip(*examples, strict=True)
        return self.collate(list(texts)), torch.tensor(labels)


class Layer(torch.nn.Module):
    def __init__(self, tensors: dict[str, torch.Tensor], name: str) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(tensors[f"{name}.weight"])
        self.bias = torch.nn.Parameter(tensors[f"{name}.bias"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(x, self.weight, self.bias)


class Convolution(Layer):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return convolve(x, self.weight, self.bias)


def _as_image(x: torch.Tensor) -> torch.Tensor:
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def _from_image(x: torch.Tensor) -> torch.Tensor:
    return x.permute(0, 2, 3, 1).squeeze(1)


def convolve(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """[texts, positions, channels] with [filters, taps x channels]. As images both are
    channels-last, in which oneDNN is fastest."""
    filters = weight.view(len(weight), 1, -1, x.shape[2]).permute(0, 3, 1, 2)
    return _from_image(torch.nn.functional.conv2d(_as_image(x), filters, bias))


def max_pool(x: torch.Tensor, positions: int) -> torch.Tensor:
    """Over [texts, positions, channels]. Without gradients, amax saves finding the indexes."""
    if x.requires_grad:
        return _from_image(torch.nn.functional.max_pool2d(_as_image(x), (1, positions)))
    return x.unfold(1, positions, positions).transpose(2, 3).amax(2)


def read_tensors(model: str) -> dict[str, torch.Tensor]:
    return load_file(Path(model, "model.safetensors"))


def padded(texts: list[Encoded], length: int, padding: int) -> torch.Tensor:
    ids = np.full((len(texts), length), padding)
    for row, text in zip(ids, texts, strict=True):
        row[: len(text)] = text
    return torch.from_numpy(ids)
