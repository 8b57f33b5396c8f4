"""An encoder is transformers' own, padded to each batch's longest text."""

import numpy as np
import torch
import transformers

from peers.models import load_tokenizer
from peers.twins.twin import Encoded, Twin, padded


class Encoder(Twin):
    def __init__(self, model: str, classes: int) -> None:
        super().__init__()
        self.tokenizer = load_tokenizer(model)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            model, num_labels=classes
        )

    def encode(self, text: str) -> Encoded:
        return np.array(self.tokenizer.encode(text).ids)

    def collate(self, texts: list[Encoded]) -> torch.Tensor:
        return padded(texts, max(map(len, texts)), self.model.config.pad_token_id)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(ids, ids != self.model.config.pad_token_id).logits
        return logits
