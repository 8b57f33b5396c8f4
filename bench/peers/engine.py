"""What peers have in common. Each on_*.py has `classifier(options)`, which gives a `Model`."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peers.models import load_tokenizer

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


class Options(NamedTuple):
    model: str
    precision: str
    variant: str
    streams: int  # batches that run at once

    @property
    def threads(self) -> int:
        """In each stream."""
        return int(os.environ["OMP_NUM_THREADS"]) // self.streams


def map_on(streams: int) -> Callable[..., Iterator[Any]]:
    return ThreadPoolExecutor(streams).map if streams > 1 else map


def on_streams(forward: Callable[[Ids], Floats], streams: int) -> Model:
    run_each = map_on(streams)
    return lambda batches: np.concatenate(list(run_each(forward, batches)))


def sub_batches(ids: Ids, streams: int) -> list[Ids]:
    """Nearly equal parts, in a number that the streams can share evenly."""
    parts = streams * math.ceil(ids.size / SUB_BATCH_TOKENS / streams)
    return np.array_split(ids, min(parts, len(ids)))


def by_length(model: Model, options: Options) -> Callable[[list[str]], Floats]:
    """From texts to their rows, with no padding and one pass for equal texts."""
    tokenizer = load_tokenizer(options.model)

    def run(texts: list[str]) -> Floats:
        distinct = list(dict.fromkeys(texts))
        groups: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text, encoding in zip(distinct, tokenizer.encode_batch_fast(distinct), strict=True):
            groups[len(encoding)][text] = encoding.ids
        batches = [np.array([*group.values()]) for group in groups.values()]
        # Groups that outnumber the streams keep them busy without being split for that.
        streams = options.streams if len(batches) < 4 * options.streams else 1
        rows = model([part for batch in batches for part in sub_batches(batch, streams)])
        places = {text: i for i, text in enumerate(chain.from_iterable(groups.values()))}
        return rows[[places[text] for text in texts]]

    return run


def random_ids(random: np.random.Generator, texts: int, tokens: int) -> Ids:
    """Ordinary tokens of BERT's vocabulary, with no start or end token for texts to share."""
    return random.integers(2000, 30000, (texts, tokens))
