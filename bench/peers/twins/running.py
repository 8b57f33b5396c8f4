"""Inference and training with a twin. A variant is a list of phrases: see engine.py.

Nothing is compiled: the time goes to oneDNN and MKL, which torch.compile calls just the same.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from peers.engine import (
    ACCUMULATING,
    FULLY_PADDED,
    ONE_HOT,
    PASS_ROWS,
    STOCK_MALLOC,
    Floats,
    Options,
    map_on,
)
from peers.twins.charcnn import TextCharCNN
from peers.twins.twin import Encoded, Twin, read_config
from peers.twins.words import LSTM, WordCNN

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def prepare_process(options: Options) -> None:
    torch.set_flush_denormal(True)  # before there are other threads, which inherit it
    torch.set_num_threads(options.threads)
    if STOCK_MALLOC not in options.variant:
        # Otherwise every large tensor is mapped anew, and its pages fault at every step.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)


def _open(options: Options, classes: int = 2) -> Twin:
    prepare_process(options)
    kind = read_config(options.model)["model_type"]
    if kind == "charcnn":
        return TextCharCNN(options.model, ONE_HOT in options.variant)
    if kind in ("wordcnn", "lstm"):
        return (LSTM if kind == "lstm" else WordCNN)(options.model, FULLY_PADDED in options.variant)
    from peers.twins.encoder import Encoder

    return Encoder(options.model, classes)


def predictor(options: Options) -> Callable[[list[str], int], Floats]:
    """From texts and a batch size to logits. Texts of like length share a batch."""
    twin = _open(options).eval()
    run_each = map_on(options.streams)

    def forward(texts: list[Encoded]) -> torch.Tensor:
        with torch.inference_mode():
            logits: torch.Tensor = twin(twin.collate(texts))
            return logits

    def predict(texts: list[str], size: int) -> Floats:
        encoded = [twin.encode(text) for text in texts]
        order = np.argsort([len(text) for text in encoded])
        batches = [[encoded[i] for i in order[at : at + size]] for at in range(0, len(order), size)]
        return torch.cat(list(run_each(forward, batches))).numpy()[np.argsort(order)]

    return predict


class Trainer:
    """A step takes the job's next rows, whose batch is made beforehand."""

    def __init__(self, options: Options, job: Any) -> None:
        self.twin = _open(options, len(job["classes"])).train()
        self.weights = list(self.twin.parameters())
        self.optimizer = torch.optim.AdamW(self.weights, 1e-5, fused=True)
        self.size = job["batch_size"]
        texts, labels = [self.twin.encode(text) for text in job["texts"]], job["labels"]
        rows = PASS_ROWS if ACCUMULATING in options.variant else self.size
        self.steps = [
            [
                (self.twin.collate(texts[at : at + rows]), torch.tensor(labels[at : at + rows]))
                for at in range(start, start + self.size, rows)
            ]
            for start in range(0, len(texts), self.size)
        ]

    def _clip(self) -> None:
        """To a norm of 1. The fused step divides by grad_scale, which saves a pass."""
        gradients = (w.grad.view(-1) for w in self.weights if w.grad is not None)
        norm = torch.stack([g.dot(g) for g in gradients]).sum().sqrt()
        if not norm.isfinite():
            raise ArithmeticError("the gradient is not finite")
        self.optimizer.grad_scale = norm.clamp(min=1)  # type: ignore[attr-defined]

    def run_epoch(self) -> None:
        for passes in self.steps:
            self.optimizer.zero_grad()
            for batch, labels in passes:
                loss = cross_entropy(self.twin(batch), labels, reduction="sum") / self.size
                torch.autograd.backward(loss)
            self._clip()
            self.optimizer.step()
