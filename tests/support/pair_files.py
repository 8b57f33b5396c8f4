"""Sentence pairs on their way into the program."""

import json

COLUMNS = ["--text-column", "premise", "--pair-column", "hypothesis"]


def write_pairs(path, pairs, labels=None):
    """Writes JSON Lines, and returns the flags that read them."""
    rows = [{"premise": first, "hypothesis": second} for first, second in pairs]
    if labels is not None:
        rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return ["--input", path, *COLUMNS]
