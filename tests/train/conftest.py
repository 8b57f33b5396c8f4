import csv
import random

import pytest
import tiny_models


@pytest.fixture
def write_rows(tmp_path):
    def write(name, rows):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def rows():
    """Texts of three classes, each marked by a keyword among other words."""
    draw = random.Random(0)
    keywords = ["good", "bad", "dull"]
    others = [word for word in tiny_models.WORDS if word not in keywords]
    texts = [[keywords[i % 3], *draw.choices(others, k=draw.randrange(9))] for i in range(240)]
    return [(" ".join(draw.sample(words, len(words))), i % 3) for i, words in enumerate(texts)]
