"""PGD as Buckler runs it: L-infinity, on the numeric columns, and leaving a row once it falls."""

from typing import Any

import torch
from torch.nn.functional import cross_entropy

from peers.engine import Options, map_on
from peers.twins.charcnn import TableCharCNN
from peers.twins.running import prepare_process


class Attacker:
    def __init__(self, options: Options) -> None:
        prepare_process(options)
        self.twin = TableCharCNN(options.model).eval().requires_grad_(False)
        self.run_each = map_on(options.streams)

    def read(self, texts: list[str]) -> torch.Tensor:
        return self.twin.collate([self.twin.encode(text) for text in texts])

    def _judge(self, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.inference_mode():
            right: torch.Tensor = self.twin(x).argmax(1) == labels
            return right

    def _ascend(self, x: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Which rows are right, and the sign of the loss's gradient."""
        logits = self.twin(x.requires_grad_())
        [gradient] = torch.autograd.grad(cross_entropy(logits, labels, reduction="sum"), x)
        return logits.argmax(1) == labels, gradient[:, : self.twin.numeric].sign()

    def attack(self, x: torch.Tensor, request: Any) -> torch.Tensor:
        """Which rows stand. Each step takes all of them, so that its batches stay full."""
        epsilon, labels = request["epsilon"], torch.tensor(request["labels"])
        x, standing = x.clone(), torch.arange(len(x))

        def on_standing(work: Any) -> list[Any]:
            parts = torch.split(standing, request["batch_size"])
            return list(self.run_each(lambda part: work(x[part], labels[part]), parts))

        standing = standing[torch.cat(on_standing(self._judge))]
        numbers = x[:, : self.twin.numeric]
        low, high = (numbers - epsilon).clamp(min=0), (numbers + epsilon).clamp(max=1)
        numbers.add_(torch.empty_like(numbers).uniform_(-epsilon, epsilon)).clamp_(low, high)
        for _ in range(request["steps"]):
            right, signs = map(torch.cat, zip(*on_standing(self._ascend), strict=True))
            numbers[standing] += request["step_size"] * signs
            numbers.clamp_(low, high)
            standing = standing[right]
        standing = standing[torch.cat(on_standing(self._judge))]
        return torch.zeros(len(x)).index_fill(0, standing, 1)
