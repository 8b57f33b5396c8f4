"""MLMD (Zhang et al., ASIA CCS 2023) in plain PyTorch, sharing nothing with detect/."""

import json
import re
from dataclasses import dataclass

import tokenizers
import torch
import transformers

FILLS = 3
MAX_WORDS = 512

# The mask goes by this name, so that a <mask> or [MASK] in the input is plain text.
GAP = "<the-word-to-fill>"


@dataclass
class Result:
    score: float
    label: int
    checked_words: int
    unchecked_words: int
    near_ties: int  # fills whose choice or label hangs on a logit gap that rounding could close


def _batches(sequences, pad_id, token_budget=2048):
    """Padded ids and their attention masks, in order."""
    size = max(1, token_budget // max(map(len, sequences), default=1))
    for start in range(0, len(sequences), size):
        rows = [torch.tensor(ids) for ids in sequences[start : start + size]]
        pad = torch.nn.utils.rnn.pad_sequence
        yield pad(rows, True, pad_id), pad([torch.ones_like(row) for row in rows], True)


class Mlmd:
    def __init__(self, victim, mlm, tie=1e-4):
        self.tie = tie
        self.victim = transformers.AutoModelForSequenceClassification.from_pretrained(victim)
        self.victim_tokenizer = transformers.AutoTokenizer.from_pretrained(victim)
        self.mlm = transformers.AutoModelForMaskedLM.from_pretrained(mlm)
        self.mlm_tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(mlm)
        stored = tokenizer.backend_tokenizer.to_str()
        renamed = stored.replace(json.dumps(tokenizer.mask_token), json.dumps(GAP))
        self.gap_tokenizer = tokenizers.Tokenizer.from_str(renamed)
        self.gap_tokenizer.enable_truncation(tokenizer.model_max_length)
        assert self.gap_tokenizer.token_to_id(GAP) == tokenizer.mask_token_id

    def fill_text(self, token_id):
        text = self.mlm_tokenizer.decode([token_id]).replace(" ", "")
        return " " if text.startswith("##") or re.search(r"\[[A-Za-z]+\]", text) else text

    def mask_logits(self, sequences):
        for ids, attention in _batches(sequences, self.mlm_tokenizer.pad_token_id):
            logits = self.mlm(input_ids=ids, attention_mask=attention).logits
            yield from logits[ids == self.mlm_tokenizer.mask_token_id]

    def victim_logits(self, texts):
        distinct = list(dict.fromkeys(texts))
        sequences = self.victim_tokenizer(distinct, truncation=True).input_ids
        logits = [
            self.victim(input_ids=ids, attention_mask=attention).logits
            for ids, attention in _batches(sequences, self.victim_tokenizer.pad_token_id)
        ]
        return torch.cat(logits)[[distinct.index(text) for text in texts]]

    @torch.inference_mode()
    def __call__(self, text):
        words = list(re.finditer(r"\S+", text))
        masked = {}
        for word in words[:MAX_WORDS]:
            before = text[: word.start() - 1] + " " if word.start() else ""
            copy = before + GAP + text[word.end() :]
            ids = self.gap_tokenizer.encode(copy).ids
            if self.mlm_tokenizer.mask_token_id in ids:
                masked[copy] = ids

        rebuilt, near_ties = [], 0
        for copy, logits in zip(masked, self.mask_logits(list(masked.values())), strict=True):
            values, ids = logits.sort(descending=True, stable=True)
            near_ties += int(values[FILLS - 1] - values[FILLS] < self.tie)
            rebuilt += [copy.replace(GAP, self.fill_text(i)) for i in ids[:FILLS].tolist()]

        logits = self.victim_logits([text, *rebuilt])
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], 1)
        best, second = logits[1:].topk(2).values.T
        near_ties += int((best - second < self.tie).sum())

        label, *labels = logits.argmax(1).tolist()
        score = labels.count(label) / len(labels) if labels else 1.0
        return Result(score, label, len(masked), len(words) - len(masked), near_ties)
