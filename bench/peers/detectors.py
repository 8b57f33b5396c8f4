"""The detectors as an expert would write them on a peer. No library has them.

Where Buckler ends with a small model of its own (an MLP, trees, or RDE's density), the peer stops
before it, and so does less.
"""

import base64
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from peers import mlmd
from peers.engine import Floats, Options, by_length
from peers.mlmd import Classify, Scores


def _probabilities(logits: Floats) -> Floats:
    numerators = np.exp(logits - logits.max(1, keepdims=True))
    shares: Floats = numerators / numerators.sum(1, keepdims=True)
    return shares


def _swaps(guard: Any) -> dict[str, str]:
    """From the notes that detect/fgws.h describes."""
    notes, swaps, at = base64.b64decode(guard["notes"]), {}, 6
    while at < len(notes):
        middle = at + 2 + notes[at + 1]
        end = middle + 1 + notes[middle]
        if notes[at] <= notes[1]:
            swaps[notes[at + 2 : middle].decode()] = notes[middle + 1 : end].decode()
        at = end
    return swaps


def _fgws(classify: Classify, swaps: dict[str, str]) -> Scores:
    def scores(texts: list[str]) -> list[float]:
        plain = [re.sub(r"\w+", lambda w: swaps.get(w[0].lower(), w[0]), text) for text in texts]
        before, after = np.split(_probabilities(classify(texts + plain)), 2)
        fall = before.max(1) - after[np.arange(len(texts)), before.argmax(1)]
        return list(1 - fall.clip(0))

    return scores


def of_guard(path: str, victim: Options, mlm: str) -> Scores:
    guard = json.loads(Path(path).read_text()) if path else {"detector": "mlmd"}
    if guard["detector"] == "gradmask":
        from peers.twins.gradmask import gradmask

        return gradmask(victim)
    from peers.on_onnxruntime import classifier

    classify = by_length(classifier(victim), victim)
    match guard["detector"]:
        case "max-prob" | "rde":
            return lambda texts: list(_probabilities(classify(texts)).max(1))
        case "fgws":
            return _fgws(classify, _swaps(guard))
        case "mlmd-m":
            return mlmd.without_fills(classify, "[MASK]")
        case "wdr":
            return mlmd.without_fills(classify, "[UNK]")
        case _:
            return mlmd.expert(classify, victim._replace(model=mlm))
