"""GradMask on transformers, with gradients for the inputs alone."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from peers.engine import Options, map_on
from peers.mlmd import Scores
from peers.twins.encoder import Encoder
from peers.twins.running import prepare_process
from peers.twins.twin import Encoded

BATCH_TEXTS = 16


def gradmask(options: Options) -> Scores:
    prepare_process(options)
    twin = Encoder(options.model).eval().requires_grad_(False)
    run_each = map_on(options.streams)

    def score(texts: list[Encoded]) -> torch.Tensor:
        ids, rows = twin.collate(texts), torch.arange(len(texts))
        present = ids != twin.model.config.pad_token_id
        vectors = twin.model.get_input_embeddings()(ids).requires_grad_()
        logits = twin.model(inputs_embeds=vectors, attention_mask=present).logits
        confidence, labels = logits.detach().softmax(1).max(1)
        [gradient] = torch.autograd.grad(cross_entropy(logits, labels, reduction="sum"), vectors)
        # Neither the first token nor each text's last may be masked.
        slopes = gradient.norm(dim=2)[:, 1:-1] * present[:, 2:]
        ids[rows, 1 + slopes.argmax(1)] = twin.mask_id
        with torch.inference_mode():
            change: torch.Tensor = confidence - twin(ids).softmax(1)[rows, labels]
        return 1 - change.abs()

    def scores(texts: list[str]) -> list[float]:
        encoded = [twin.encode(text) for text in texts]
        order = np.argsort([len(text) for text in encoded])
        parts = np.array_split(order, -(-len(order) // BATCH_TEXTS))
        found = torch.cat(list(run_each(score, [[encoded[i] for i in part] for part in parts])))
        return list(found.numpy()[np.argsort(order)])

    return scores
