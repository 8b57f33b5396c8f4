"""Chooses the sentence-similarity thresholds of attacks/recipes.c.

TextAttack's recipes bound a cosine of the Universal Sentence Encoder. Its logs hold changes that
met the bound. Our threshold is the cosine at which our own encoder admits 95% of those changes.

    python3 scripts/calibrate_similarity.py "$BUCKLER_DATA/adversarial" [MODEL]
"""

import csv
import gzip
import json
import math
import random
import re
import subprocess
import sys
from pathlib import Path

BUCKLER = Path(__file__).resolve().parent.parent / "buckler"
LOGS = {
    "textfooler": ["sst2-bert-textfooler.csv.gz", "agnews-bert-textfooler.txt.gz"],
    "textbugger": ["sst2-bert-textbugger.txt.gz", "agnews-bert-textbugger.txt.gz"],
}
ROWS_FROM_A_LOG = 200
ADMITTED = 0.95
WINDOW = 15
WORD = re.compile(r"[^\W_](?:[\w'*@-]*[^\W_])?")

# The recipes' own bounds, as cosines. TextFooler states an angle.
TEXTFOOLER_BOUND = math.cos(math.pi * (1 - 0.840845057))
BAE_BOUND = 0.936338023

Pair = tuple[str, str]


def successes(path: Path) -> list[Pair]:
    with gzip.open(path, "rt", encoding="utf-8") as log:
        if ".csv" in path.name:
            rows = [row for row in csv.DictReader(log) if row["result_type"] == "Successful"]
            pairs = [(row["original_text"], row["perturbed_text"]) for row in rows]
        else:
            pairs = re.findall(r"--> \[\[\d.*\n\n(.*)\n\n(.*)", log.read())
    return [(re.sub(r"\[\[|]]", "", a), re.sub(r"\[\[|]]", "", b)) for a, b in pairs]


def windows(original: str, perturbed: str) -> list[Pair]:
    """For each swap, the original's words around it, without it and with it."""
    words, swapped = list(WORD.finditer(original)), WORD.findall(perturbed)
    if len(words) < WINDOW or len(words) != len(swapped):
        return []
    found = []
    for i, (word, new) in enumerate(zip(words, swapped, strict=True)):
        first = min(max(i - WINDOW // 2, 0), len(words) - WINDOW)
        before = original[words[first].start() : word.start()]
        after = original[word.end() : words[first + WINDOW - 1].end()]
        if word[0] != new:
            found.append((before + word[0] + after, before + new + after))
    return found


def sample(path: Path, recipe: str) -> list[Pair]:
    """One comparison from each row: TextFooler checks a swap, TextBugger the whole text."""
    draw, pairs = random.Random(0), successes(path)
    if recipe == "textfooler":
        pairs = [draw.choice(swaps) for pair in pairs if (swaps := windows(*pair))]
    return draw.sample(pairs, ROWS_FROM_A_LOG)


def cosines(pairs: list[Pair], model: list[str]) -> list[float]:
    rows = "".join(json.dumps({"text": text}) + "\n" for pair in pairs for text in pair)
    command = [str(BUCKLER), "embed", "--json", "--format", "jsonl", *model]
    lines = subprocess.check_output(command, input=rows, text=True).splitlines()
    vectors = [json.loads(line)["vector"] for line in lines]
    return [
        sum(x * y for x, y in zip(a, b, strict=True))
        for a, b in zip(vectors[::2], vectors[1::2], strict=True)
    ]


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    folder, model = Path(sys.argv[1]), [f"--model={name}" for name in sys.argv[2:]]
    thresholds = {}
    for recipe, names in LOGS.items():
        by_log = {name: cosines(sample(folder / name, recipe), model) for name in names}
        pooled = sorted(cosine for log in by_log.values() for cosine in log)
        threshold = thresholds[recipe] = round(pooled[int((1 - ADMITTED) * len(pooled))], 2)
        print(f"{recipe}: {threshold:.2f}, from {len(pooled)} rows")
        for name, log in by_log.items():
            print(f"  admits {sum(cosine >= threshold for cosine in log) / len(log):.1%} of {name}")

    # There is no log of BAE. It compares the same windows, and allows this share of the distance.
    share = (1 - BAE_BOUND) / (1 - TEXTFOOLER_BOUND)
    print(f"bae: {1 - share * (1 - thresholds['textfooler']):.2f}, scaled from textfooler's")


if __name__ == "__main__":
    main()
