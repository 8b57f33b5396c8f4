"""Opening a twin, and inference with it. A variant is a list of phrases: see engine.py.

Nothing is compiled: the time goes to oneDNN and MKL, which torch.compile calls just the same.
"""

import ctypes
from collections.abc import Callable

import numpy as np
import torch

from peers.engine import (
    FULLY_PADDED,
    ONE_HOT,
    STOCK_MALLOC,
    Floats,
    Options,
    map_on,
)
from peers.models import read_config
from peers.twins.charcnn import TableCharCNN, TextCharCNN
from peers.twins.twin import Encoded, Twin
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


def open_twin(options: Options, task: str | None = None, classes: int = 2) -> Twin:
    prepare_process(options)
    config = read_config(options.model)
    kind = config["model_type"]
    if "columns" in config:
        return TableCharCNN(options.model)
    if kind == "charcnn":
        return TextCharCNN(options.model, ONE_HOT in options.variant)
    if kind in ("wordcnn", "lstm"):
        return (LSTM if kind == "lstm" else WordCNN)(options.model, FULLY_PADDED in options.variant)
    from peers.twins.encoder import Encoder, MaskedLM

    return MaskedLM(options.model) if task == "mlm" else Encoder(options.model, num_labels=classes)


def predictor(options: Options) -> Callable[[list[str], int], Floats]:
    """From texts and a batch size to logits. Texts of like length share a batch."""
    twin = open_twin(options).eval()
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
