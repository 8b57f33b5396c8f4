"""What peers have in common. Each on_*.py has `classifier(options)`, which gives a `Model`."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]

# From batches of ids, each [texts, tokens], to one row for each text, in order.
Model = Callable[[list[Ids]], Floats]

# A sub-batch of about so many tokens keeps its activations in a core's cache.
SUB_BATCH_TOKENS = 400

# Phrases in the variants of PyTorch's twins.
ONE_HOT = "one-hot"
FULLY_PADDED = "fully padded"
STOCK_MALLOC = "stock malloc"
PASS_ROWS = 32
ACCUMULATING = f"gradients summed over passes of {PASS_ROWS}"

RESULT_TYPES = SUCCESSFUL, FAILED, SKIPPED = "Successful", "Failed", "Skipped"


class Options(NamedTuple):
    model: str
    precision: str
    variant: str
    streams: int  # batches that run at once

    @property
    def threads(self) -> int:
        """In each stream."""
        return int(os.environ["OMP_NUM_THREADS"]) // self.streams


class Fate(NamedTuple):
    """Of an attacked text."""

    result: int  # its place in RESULT_TYPES
    queries: int
    checksum: int  # the CRC-32 of the perturbed text


def map_on(streams: int) -> Callable[..., Iterator[Any]]:
    return ThreadPoolExecutor(streams).map if streams > 1 else map


def on_streams(forward: Callable[[Ids], Floats], streams: int) -> Model:
    run_each = map_on(streams)
    return lambda batches: np.concatenate(list(run_each(forward, batches)))


def sub_batches(ids: Ids, streams: int) -> list[Ids]:
    """Nearly equal parts, in a number that the streams can share evenly."""
    parts = streams * math.ceil(ids.size / SUB_BATCH_TOKENS / streams)
    return np.array_split(ids, min(parts, len(ids)))


def random_ids(random: np.random.Generator, texts: int, tokens: int) -> Ids:
    """Ordinary tokens of BERT's vocabulary, with no start or end token for texts to share."""
    return random.integers(2000, 30000, (texts, tokens))
