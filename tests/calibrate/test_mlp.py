"""The MLP beside PyTorch, from the same first weights and with the same batches."""

import itertools

import numpy as np
import pytest
import torch

UNITS, PAPER_WIDTH = 400, 1536


def splitmix(state):
    while True:
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def stream(seed, index):
    return splitmix(next(splitmix(next(splitmix(seed)) + index)))


def permutation(numbers, count):
    order = list(range(count))
    for i in range(count):
        j = next(numbers) * (i + 1) >> 64
        order[i], order[j] = order[j], i
    return order


def train_in_pytorch(table, labels, seed):
    """The chance of each row, and the weights in the model's order."""
    rows, width = table.shape
    hidden, output = torch.nn.Linear(width, UNITS), torch.nn.Linear(UNITS, 1)
    net = torch.nn.Sequential(hidden, torch.nn.ReLU(), output).double()
    weights = [output.bias.data, output.weight.data, hidden.bias.data, hidden.weight.data.T]
    numbers = stream(seed, 0)
    for part, inputs in zip(weights, [UNITS, UNITS, PAPER_WIDTH, PAPER_WIDTH], strict=True):
        uniform = np.array([n / 2**64 for n in itertools.islice(numbers, part.numel())])
        part.copy_(torch.tensor((2 * uniform - 1) / inputs**0.5).view(part.shape))

    x, y = torch.tensor(table).double(), torch.tensor(labels).double()
    adam = torch.optim.Adam(net.parameters(), lr=0.001)
    numbers = stream(seed, 1)
    for _ in range(50):
        for batch in torch.tensor(permutation(numbers, rows)).split(128):
            adam.zero_grad()
            torch.nn.BCEWithLogitsLoss()(net(x[batch])[:, 0], y[batch]).backward()
            adam.step()
    return net(x)[:, 0].sigmoid().detach().numpy(), torch.cat(
        [w.flatten() for w in weights]
    ).numpy()


@pytest.mark.parametrize(
    ("isa", "rows", "width"), [("", 150, 140), ("", 256, 1), ("scalar", 5, 65), ("blas", 129, 64)]
)
def test_training_follows_pytorch(sanitized, isa, rows, width):
    random = np.random.default_rng(rows)
    lengths = random.permutation(np.linspace(0, width, rows).round())
    table = random.uniform(-1, 1, (rows, width)) * (np.arange(width) < lengths[:, None])
    table = table.astype(np.float32)
    labels = table[:, 0] + random.normal(0, 0.3, rows) > 0
    labels[:2] = True, False

    program = sanitized.beside("tests/calibrate/fit_mlp")
    done = program.run(isa, 7, rows, width, stdin=table.tobytes() + labels.tobytes())
    chances, [stated_width], weights = np.split(
        np.array(done.stdout.split(), float), [rows, rows + 1]
    )
    expected_chances, expected_weights = train_in_pytorch(table, labels, 7)

    assert stated_width == width
    # PyTorch works in fp64 here. Rounding can switch a unit on or off, so single weights may stray.
    np.testing.assert_allclose(chances, expected_chances, atol=1e-5)
    assert np.abs(weights - expected_weights).mean() < 1e-6
