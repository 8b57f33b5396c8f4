"""Makes a classifier of BERT-base's shape, with seeded random weights and BERT's vocabulary."""

from pathlib import Path

import torch
import transformers

from peers.models import BERT_VICTIM, VICTIM, cached
from peers.texts import FRAGILE


def write(folder: Path) -> None:
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification(transformers.BertConfig()).train(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(VICTIM)
    # The boundary goes between the texts that scores are checked on, so that the scores differ, and
    # through the widest gap, so that rounding leaves those texts' own labels alone.
    with torch.no_grad():
        logits = model(**tokenizer(FRAGILE, padding=True, return_tensors="pt")).logits
        margins = (logits[:, 1] - logits[:, 0]).sort().values[1:-1]
        widest = margins.diff().argmax()
        model.classifier.bias[1] -= margins[widest : widest + 2].mean()
    model.save_pretrained(folder, save_original_format=False)
    tokenizer.save_pretrained(folder)


if __name__ == "__main__":
    cached(BERT_VICTIM, write)
