"""An encoder is transformers' own, padded to each batch's longest text."""

from typing import Any

import numpy as np
import torch
import transformers

from peers.models import load_tokenizer
from peers.twins.twin import Encoded, Example, Twin, padded

BLOCK_TOKENS = 128
MASKED_SHARE = 0.15


class Encoder(Twin):
    loader: Any = transformers.AutoModelForSequenceClassification

    def __init__(self, model: str, **settings: int) -> None:
        super().__init__()
        self.tokenizer = load_tokenizer(model)
        self.mask_id = self.tokenizer.get_vocab()["[MASK]"]
        self.model = self.loader.from_pretrained(model, **settings)

    def encode(self, text: str) -> Encoded:
        return np.array(self.tokenizer.encode(text).ids)

    def collate(self, texts: list[Encoded]) -> torch.Tensor:
        return padded(texts, max(map(len, texts)), self.model.config.pad_token_id)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(ids, ids != self.model.config.pad_token_id).logits
        return logits


class MaskedLM(Encoder):
    """DistilBERT's, on joined texts in blocks, with the head at the masks alone."""

    loader = transformers.AutoModelForMaskedLM

    def examples(self, texts: list[str], labels: list[int]) -> list[Example]:
        ids = np.concatenate([self.encode(text) for text in texts])
        return [(ids[at : at + BLOCK_TOKENS], 0) for at in range(0, len(ids), BLOCK_TOKENS)]

    def batch(self, examples: list[Example]) -> tuple[Any, torch.Tensor]:
        ids = self.collate([text for text, _ in examples])
        masked = (torch.rand(ids.shape) < MASKED_SHARE) & (ids != self.model.config.pad_token_id)
        return ids.masked_fill(masked, self.mask_id), ids[masked]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        m = self.model
        states = m.distilbert(ids, ids != m.config.pad_token_id).last_hidden_state
        x = m.vocab_transform(states[ids == self.mask_id])
        logits: torch.Tensor = m.vocab_projector(m.vocab_layer_norm(m.activation(x)))
        return logits
