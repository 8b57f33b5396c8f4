"""What transformers gives for each head, one text at a time, and how far Buckler is from it."""

import numpy as np
import torch
import transformers
from tiny_models import HEADS


@torch.inference_mode()
def _run(name, head, texts, limit=None, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = HEADS[head].from_pretrained(name, dtype=torch.float32, **settings)
    for text in texts:
        text = text.replace("<mask>", tokenizer.mask_token)
        ids = tokenizer(text, truncation=True, max_length=limit, return_tensors="pt").input_ids
        yield model(ids)[0][0], ids[0] == tokenizer.mask_token_id


def logits(name, texts, **settings):
    """[texts, classes]. `settings` overrule the stored configuration."""
    return torch.stack([output for output, _ in _run(name, "classifier", texts, **settings)])


def fill_log_probabilities(name, texts, **settings):
    """[texts, vocabulary]"""
    outputs = _run(name, "mlm", texts, **settings)
    return torch.cat([output[is_mask] for output, is_mask in outputs]).double().log_softmax(1)


def sentence_vectors(name, texts, limit=None):
    """[texts, width]"""
    means = [output.mean(0) for output, _ in _run(name, "bare", texts, limit)]
    return torch.nn.functional.normalize(torch.stack(means))


def distance(rows, key, expected):
    """The largest difference between `key` of Buckler's rows and the expected values."""
    actual = np.array([row[key] for row in rows])
    assert actual.shape == expected.shape
    return np.abs(actual - expected.numpy()).max()


def fill_distance(rows, expected):
    """The same for log-probabilities, both of the ids given and rank by rank."""
    ids = torch.tensor([[fill["id"] for fill in row["fills"]] for row in rows])
    actual = torch.tensor([[fill["probability"] for fill in row["fills"]] for row in rows]).double()
    by_id, by_rank = expected.gather(1, ids), expected.topk(ids.shape[1]).values
    return (actual.log() - torch.stack([by_id, by_rank])).abs().max().item()
