"""MLMD's score in Python, the plain way and the expert's. Each imports its own peer."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from tokenizers import Tokenizer

from peers.engine import Floats, Ids, Model, Options, on_streams, sub_batches
from peers.models import load_tokenizer

FILLS = 3
MASK = "<mask>"

Score = Callable[[str], float]


def _masked(text: str) -> list[str]:
    return [text[: word.start()] + MASK + text[word.end() :] for word in re.finditer(r"\S+", text)]


def _refilled(masked: list[str], fills: list[list[int]], decode: Callable[[int], str]) -> list[str]:
    rows = zip(masked, fills, strict=True)
    return [text.replace(MASK, decode(i).replace(" ", "")) for text, ids in rows for i in ids]


def plain(victim: str, mlm: str) -> Score:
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

    return score


def expert(victim: Options, mlm: Options) -> Score:
    """On ONNX Runtime, with no padding, the head at the masks alone, and one pass for equal texts,
    so that a fill equal to the original word costs nothing."""
    from peers.on_onnxruntime import classifier, session

    classify = classifier(victim)
    encode, head = session("mask-states", mlm), session("mlm-head", mlm._replace(streams=1))
    victim_tokenizer, mlm_tokenizer = load_tokenizer(victim.model), load_tokenizer(mlm.model)
    mask_id = mlm_tokenizer.token_to_id(MASK)

    def mask_states(ids: Ids) -> Floats:
        return encode({"ids": ids, "masks": np.argmax(ids == mask_id, 1, keepdims=True)})

    fill = on_streams(mask_states, mlm.streams)

    def run(model: Model, tokenizer: Tokenizer, texts: list[str]) -> Floats:
        rows = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        by_length = defaultdict(list)
        for index, ids in enumerate(rows):
            by_length[len(ids)].append(index)
        groups = [np.array([rows[i] for i in group]) for group in by_length.values()]
        parts = [part for group in groups for part in sub_batches(group, victim.streams)]
        return model(parts)[np.argsort(np.concatenate(list(by_length.values())))]

    def score(text: str) -> float:
        masked = _masked(text)
        logits = head({"states": run(fill, mlm_tokenizer, masked)})
        fills = np.argpartition(logits, -FILLS)[:, -FILLS:].tolist()
        texts = _refilled(masked, fills, lambda i: mlm_tokenizer.decode([i], False))
        distinct = list(dict.fromkeys([text, *texts]))
        labels = run(classify, victim_tokenizer, distinct).argmax(1)
        return float(np.mean([labels[distinct.index(probe)] == labels[0] for probe in texts]))

    return score
