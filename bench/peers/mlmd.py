"""MLMD's score in Python, the plain way and the expert's. Each imports its own peer."""

import re
from collections.abc import Callable
from itertools import chain, islice

import numpy as np

from peers.engine import Floats, Ids, Options, by_length, on_streams
from peers.models import load_tokenizer

FILLS = 3
MASK = "<mask>"

Scores = Callable[[list[str]], list[float]]
Classify = Callable[[list[str]], Floats]


def _masked(text: str, mask: str = MASK) -> list[str]:
    return [text[: word.start()] + mask + text[word.end() :] for word in re.finditer(r"\S+", text)]


def _refilled(masked: list[str], fills: list[list[int]], decode: Callable[[int], str]) -> list[str]:
    rows = zip(masked, fills, strict=True)
    return [text.replace(MASK, decode(i).replace(" ", "")) for text, ids in rows for i in ids]


def plain(victim: str, mlm: str) -> Scores:
    """As in the paper, with one padded batch for each model."""
    import torch
    import transformers

    filler = transformers.AutoModelForMaskedLM.from_pretrained(mlm)
    classifier = transformers.AutoModelForSequenceClassification.from_pretrained(victim)
    mlm_tokenizer = transformers.AutoTokenizer.from_pretrained(mlm)
    victim_tokenizer = transformers.AutoTokenizer.from_pretrained(victim)

    def score(text: str) -> float:
        masked = _masked(text)
        with torch.inference_mode():
            batch = mlm_tokenizer(masked, padding=True, return_tensors="pt")
            logits = filler(**batch).logits[batch.input_ids == mlm_tokenizer.mask_token_id]
            fills = logits.topk(FILLS).indices.tolist()
            texts = _refilled(masked, fills, lambda i: str(mlm_tokenizer.decode(i)))
            batch = victim_tokenizer([text, *texts], padding=True, return_tensors="pt")
            labels = classifier(**batch).logits.argmax(1).numpy()
        return float(np.mean(labels[1:] == labels[0]))

    return lambda texts: [*map(score, texts)]


def filler(options: Options) -> Callable[[list[str]], Floats]:
    """On ONNX Runtime, from texts to the logits at their masks, where alone the head runs."""
    from peers.on_onnxruntime import session

    encode, head = session("mask-states", options), session("mlm-head", options._replace(streams=1))
    mask_id = load_tokenizer(options.model).token_to_id(MASK)

    def mask_states(ids: Ids) -> Floats:
        return encode({"ids": ids, "masks": np.argmax(ids == mask_id, 1, keepdims=True)})

    states = by_length(on_streams(mask_states, options.streams), options)
    return lambda texts: head({"states": states(texts)})


def _shares_kept(classify: Classify, texts: list[str], probes: list[list[str]]) -> list[float]:
    labels = classify([*texts, *chain.from_iterable(probes)]).argmax(1)
    own, *probed = np.split(labels, np.cumsum([len(texts), *map(len, probes)])[:-1])
    return [np.mean(others == label) for label, others in zip(own, probed, strict=True)]


def without_fills(classify: Classify, stand_in: str) -> Scores:
    return lambda texts: _shares_kept(classify, texts, [_masked(t, stand_in) for t in texts])


def expert(classify: Classify, mlm: Options) -> Scores:
    """With no padding and one pass for equal texts, so that a fill equal to the original word costs
    nothing."""
    logits, tokenizer = filler(mlm), load_tokenizer(mlm.model)

    def scores(texts: list[str]) -> list[float]:
        masked = [_masked(text) for text in texts]
        best = np.argpartition(logits([*chain.from_iterable(masked)]), -FILLS)[:, -FILLS:]
        fills = iter(best.tolist())
        probes = [
            _refilled(own, [*islice(fills, len(own))], lambda i: tokenizer.decode([i], False))
            for own in masked
        ]
        return _shares_kept(classify, texts, probes)

    return scores
