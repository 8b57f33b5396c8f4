"""Gradient attacks as Buckler runs them by default: L-infinity, on a table's numeric columns, and
leaving a row once it falls."""

from typing import Any

import torch
from torch.nn.functional import cross_entropy, normalize

from peers.engine import Options, map_on
from peers.twins.charcnn import TableCharCNN
from peers.twins.running import prepare_process

# The steps, and the step's size in epsilons.
SCHEDULES = {"fgsm": (1, 1), "bim": (10, 0.25), "mim": (10, 0.1), "pgd": (10, 0.25)}


class Ball:
    """Around the rows x, which it moves in place."""

    def __init__(self, x: torch.Tensor, numeric: int, recipe: str, epsilon: float) -> None:
        self.recipe, self.numbers = recipe, x[:, :numeric]
        self.steps, self.size = SCHEDULES[recipe][0], SCHEDULES[recipe][1] * epsilon
        self.low = (self.numbers - epsilon).clamp(min=0)
        self.high = (self.numbers + epsilon).clamp(max=1)
        self.velocity = torch.zeros_like(self.numbers)
        if recipe == "pgd":
            self.numbers.add_(torch.empty_like(self.numbers).uniform_(-epsilon, epsilon))
            self.numbers.clamp_(self.low, self.high)

    def step(self, rows: torch.Tensor, gradient: torch.Tensor) -> None:
        direction = gradient[:, : self.numbers.shape[1]]
        if self.recipe == "mim":
            self.velocity[rows] += normalize(direction, p=1)
            direction = self.velocity[rows]
        self.numbers[rows] += self.size * direction.sign()
        self.numbers.clamp_(self.low, self.high)


def ascend(twin: Any, x: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Which rows are right, and the loss's gradient."""
    x = x.detach().requires_grad_()
    logits = twin(x)
    [gradient] = torch.autograd.grad(cross_entropy(logits, labels, reduction="sum"), x)
    return logits.argmax(1) == labels, gradient


class Attacker:
    def __init__(self, options: Options) -> None:
        prepare_process(options)
        self.twin = TableCharCNN(options.model).eval().requires_grad_(False)
        self.run_each = map_on(options.streams)

    def _judge(self, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.inference_mode():
            right: torch.Tensor = self.twin(x).argmax(1) == labels
            return right

    def attack(self, request: Any) -> torch.Tensor:
        """Which rows stand. Each step takes all of them, so that its batches stay full."""
        x = self.twin.collate([self.twin.encode(text) for text in request["texts"]])
        labels, standing = torch.tensor(request["labels"]), torch.arange(len(x))

        def on_standing(work: Any) -> list[Any]:
            parts = torch.split(standing, request["batch_size"])
            return list(self.run_each(lambda part: work(x[part], labels[part]), parts))

        if request["recipe"] == "pgd":  # the others start there
            standing = standing[torch.cat(on_standing(self._judge))]
        ball = Ball(x, self.twin.numeric, request["recipe"], request["epsilon"])
        for _ in range(ball.steps):
            if len(standing) > 0:
                answers = on_standing(lambda x, labels: ascend(self.twin, x, labels))
                right, gradient = map(torch.cat, zip(*answers, strict=True))
                ball.step(standing, gradient)
                standing = standing[right]
        if len(standing) > 0:
            standing = standing[torch.cat(on_standing(self._judge))]
        return torch.zeros(len(x)).index_fill(0, standing, 1)
