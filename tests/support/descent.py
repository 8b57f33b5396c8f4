"""Twenty steps of training, by Buckler and by PyTorch. Each epoch is one batch."""

import math

import torch
from torch.nn.functional import cross_entropy, one_hot

STEPS = 20
DRAW_CENTRES, DRAW_TARGETS = 1, 4


class SplitMix:
    """Buckler's random numbers, for the centres' first values and for the masks."""

    def __init__(self, state):
        self.state = state % 2**64

    def next(self):
        z = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def stream(self, index):
        return SplitMix(SplitMix(SplitMix(self.state).next() + index).next())

    def below(self, bound):
        return self.next() * bound >> 64

    def normal(self):
        u, v = ((self.next() >> 11) / 2**53 for _ in range(2))
        return math.sqrt(-2 * math.log(1 - u)) * math.cos(2 * math.pi * v)


def train(program, model, data, output, *flags):
    common = ["--epochs", STEPS, "--batch-size", 999, "--validation", 0, "--patience", 0]
    command = ["train", "--model", model, "--train", data, "--output", output, *common, *flags]
    return [epoch["loss"] for epoch in program.json(*command)]


def descend(parameters, loss_at, optimizer="adamw", rate=1e-3, schedule="linear", warmup=0.2):
    groups = [
        {"params": [p for p in parameters if (p.dim() > 1) == decays], "weight_decay": 0.1 * decays}
        for decays in (True, False)
    ]
    if optimizer == "sgd":
        stepper = torch.optim.SGD(groups, momentum=0.9)
    else:
        stepper = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[optimizer](groups)
    rising = int(warmup * STEPS)
    losses = []
    for step in range(STEPS):
        done = (step - rising) / (STEPS - rising)
        falls = {"constant": 1, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
        for group in stepper.param_groups:
            group["lr"] = rate * ((step + 1) / rising if step < rising else falls[schedule])
        stepper.zero_grad()
        loss = loss_at(step)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        stepper.step()
        losses.append(loss.item())
    flags = ["--optimizer", optimizer, "--learning-rate", rate, "--schedule", schedule]
    return losses, [*flags, "--warmup", warmup, "--weight-decay", 0.1]


def first_centres(classes, width):
    draws = SplitMix(0).stream(DRAW_CENTRES).stream(0)
    values = [draws.normal() for _ in range(classes * width)]
    return torch.tensor(values).view(classes, width).requires_grad_()


def classifier_loss(kind, logits, features, labels, centres):
    own = one_hot(labels, len(centres))
    loss = cross_entropy(logits - own * kind.startswith("marg"), labels)
    distances = (features[:, None] - centres).norm(dim=2)
    near, far = (distances * own).sum(1), (distances * (1 - own)).sum(1)
    if kind == "center":
        return loss + 0.003 * near.square().mean()
    return loss + (near / (1 + far)).mean() if kind == "marg-contr" else loss
