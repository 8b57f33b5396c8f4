"""Training a twin."""

import os
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from peers.engine import ACCUMULATING, PASS_ROWS, Options
from peers.twins.gradient import Ball, ascend
from peers.twins.running import open_twin


class Trainer:
    """A step takes the job's next rows, whose batch is made beforehand."""

    def __init__(self, options: Options, job: Any) -> None:
        self.job, self.size = job, job["batch_size"]
        self.twin = open_twin(options, job.get("task"), len(job["classes"])).train()
        self.weights = list(self.twin.parameters())
        self.optimizer = torch.optim.AdamW(self.weights, 1e-5, fused=True)
        examples = self.twin.examples(job["texts"], job["labels"])
        rows = PASS_ROWS if ACCUMULATING in options.variant else self.size
        steps = [examples[at : at + self.size] for at in range(0, len(examples), self.size)]
        self.steps = [
            [self.twin.batch(step[at : at + rows]) for at in range(0, len(step), rows)]
            for step in steps
        ]

    def _attack_half(self, x: torch.Tensor, labels: torch.Tensor) -> None:
        half = torch.arange(len(x) // 2)
        twin: Any = self.twin.eval().requires_grad_(False)
        ball = Ball(x[: len(half)], twin.numeric, self.job["adversarial"], self.job["epsilon"])
        for _ in range(ball.steps):
            ball.step(half, ascend(twin, x[half], labels[half])[1])
        twin.train().requires_grad_()

    def _clip(self) -> None:
        """To a norm of 1. The fused step divides by grad_scale, which saves a pass."""
        gradients = (w.grad.view(-1) for w in self.weights if w.grad is not None)
        norm = torch.stack([g.dot(g) for g in gradients]).sum().sqrt()
        if not norm.isfinite():
            raise ArithmeticError("the gradient is not finite")
        self.optimizer.grad_scale = norm.clamp(min=1)  # type: ignore[attr-defined]

    def run_epoch(self) -> None:
        for passes in self.steps:
            self.optimizer.zero_grad()
            for batch, labels in passes:
                if "adversarial" in self.job:
                    self._attack_half(batch, labels)
                loss = cross_entropy(self.twin(batch), labels, reduction="sum") / self.size
                torch.autograd.backward(loss)
            self._clip()
            self.optimizer.step()

    def save(self, folder: str) -> None:
        Path(folder).mkdir()
        with Path(folder, "model.pt").open("wb") as file:
            torch.save(self.twin.state_dict(), file)
            os.fsync(file.fileno())  # as Buckler does
