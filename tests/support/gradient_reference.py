"""FGSM, BIM and MIM as their papers write them, in PyTorch; and a small table to attack."""

import csv

import charcnn_reference
import tiny_models
import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot, pad

NUMERIC, COLOURS, LENGTH = 12, ["blue", "red"], 123


def plain_loss(logits, _, labels):
    return cross_entropy(logits, labels, reduction="sum")


def marginal_contrastive_loss(centres):
    def loss(logits, features, labels):
        own = one_hot(labels, len(centres))
        distances = (features[:, None] - centres).norm(dim=2)
        near, far = (distances * own).sum(1), (distances * (1 - own)).sum(1)
        return plain_loss(logits - own, None, labels) + (near / (1 + far)).sum()

    return loss


def points(model, x0, labels, recipe, epsilon, norm="linf", box=None, loss=plain_loss, steps=10):
    """Every point of the attack, the first included. `model` gives logits and features, and `x0`
    has one row for each example."""
    steps = 1 if recipe == "fgsm" else steps
    size = epsilon / steps * (2.5 if recipe == "bim" else 1)
    x, velocity = x0, 0
    yield x
    for _ in range(steps):
        x = x.detach().requires_grad_()
        (g,) = torch.autograd.grad(loss(*model(x), labels), x)
        velocity = (recipe == "mim") * velocity + nn.functional.normalize(g, p=1, eps=1e-300)
        if norm == "linf":
            shift = (x + size * velocity.sign() - x0).clamp(-epsilon, epsilon)
        else:
            shift = (x + size * nn.functional.normalize(velocity) - x0).renorm(2, 0, epsilon)
        x = (x0 + shift).detach()
        x = x.clamp(*box) if box else x
        yield x


def survivors(model, x0, labels, *attack, source=None, **settings):
    """Which examples are classified rightly at every point of an attack on it, or on `source`."""
    path = points(source or model, x0, labels, *attack, **settings)
    return torch.stack([model(x)[0].argmax(1) == labels for x in path]).all(0)


class Table:
    """The first column tells the class of nine rows in ten, by a wide margin. The next ones tell it
    of every row, by a narrow one. The colour tells nothing."""

    def __init__(self, count, seed):
        draw = torch.Generator().manual_seed(seed)
        self.labels = torch.arange(count) % 2
        side = 2.0 * self.labels[:, None] - 1
        sturdy = side * (1 - 2.0 * (torch.rand(count, 1, generator=draw) < 0.1))
        centres = 0.5 + torch.cat([0.45 * sturdy, 0.08 * side.expand(-1, NUMERIC - 1)], 1)
        self.values = (centres + 0.05 * torch.randn(count, NUMERIC, generator=draw)).clamp(0, 1)
        self.colours = torch.randint(2, (count,), generator=draw)

    def write(self, path):
        rows = zip(self.values.tolist(), self.colours.tolist(), self.labels.tolist(), strict=True)
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*(f"x{i}" for i in range(NUMERIC)), "colour", "label"])
            writer.writerows([*values, COLOURS[colour], label] for values, colour, label in rows)
        return path

    def seen_by(self, network):
        """The network as a function of these rows' numeric columns."""

        def model(values):
            inputs = torch.cat([values, one_hot(self.colours, len(COLOURS))], 1)
            return network(pad(inputs, (0, LENGTH - inputs.shape[1])))

        return model


class TableNetwork(charcnn_reference.CharCNN):
    """A small Char-CNN that reads a Table's rows as one channel."""

    def __init__(self):
        super().__init__(LENGTH, channels=16, dense=16, classes=2)
        self.convolutions[0] = nn.Conv1d(1, 16, 7)
        nn.init.kaiming_normal_(self.convolutions[0].weight)

    def one_hot(self, row):
        return row[None]

    def save(self, folder):
        numeric = [{"name": f"x{i}", "minimum": 0, "maximum": 1, "mean": 0} for i in range(NUMERIC)]
        columns = [*numeric, {"name": "colour", "categories": COLOURS}]
        tiny_models.amend(super().save(folder) / "config.json", columns=columns)
        return folder
