"""Times each command on a usual input, on ten times the rows, and on texts ten times as long."""

import argparse
import csv
import functools
import gzip
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from mock_hub import MockHub
from served import Server

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TRAIN = "train --train texts.csv --epochs 1 --output run --model"


@dataclass
class Job:
    command: str
    rows: int
    words: int  # in a text, of which ten times as many still fit the model


JOBS = {
    "tokenize": Job("tokenize --input texts.csv", 10_000, 30),
    "predict": Job("predict --input texts.csv", 40, 30),
    "fill": Job("fill --input gaps.csv", 20, 30),
    "embed": Job("embed --input texts.csv", 200, 15),
    "detect": Job("detect --input texts.csv", 20, 30),
    "detect, MLMD": Job("detect --detector mlmd --input texts.csv", 2, 8),
    "calibrate": Job("calibrate --input texts.csv --output guard.json", 50, 8),
    "eval, MLMD": Job("eval --input pairs.csv", 8, 3),
    "attack, PWWS": Job("attack --recipe pwws --input unlabelled.csv", 3, 4),
    "attack, PGD": Job("attack --recipe pgd --epsilon 0.001 --input texts.csv", 4, 10),
    "train, MiniLM": Job(f"{TRAIN} {MINILM} --batch-size 16", 64, 15),
    "train, Char-CNN": Job(f"{TRAIN} charcnn --batch-size 128", 640, 15),
    "train, LSTM": Job(f"{TRAIN} lstm --batch-size 128", 4000, 12),
    "serve": Job("serve --port 0", 20, 30),
    "download": Job("download owner/model", 30, 0),  # a row is a megabyte
}


@functools.cache
def reviews() -> list[list[str]]:
    """The words of IMDB's training reviews, for each class."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    data = Path(os.environ.get("BUCKLER_DATA", cache / "buckler/data"))
    words: list[list[str]] = [[], []]
    with gzip.open(data / "imdb/train.csv.gz", "rt", newline="") as file:
        for row in csv.DictReader(file):
            words[int(row["label"])] += row["text"].split()
    return words


def passages(count: int, words: int) -> list[tuple[str, int]]:
    """Labelled texts. None comes twice, so no cache helps."""
    starts = (divmod(i, 2) for i in range(count))
    return [(" ".join(reviews()[y][i * words : (i + 1) * words]), y) for i, y in starts]


def write_inputs(folder: Path, rows: list[tuple[str, int]]) -> None:
    texts = [text for text, _ in rows]
    tables: dict[str, list[tuple[object, ...]]] = {
        "texts": [("text", "label"), *rows],
        "unlabelled": [("text",), *zip(texts)],
        "gaps": [("text",), *((f"<mask> {text}",) for text in texts)],
        "pairs": [("original_text", "perturbed_text"), *itertools.pairwise(texts)],
    }
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(table)


def measure(program: Path, job: Job, rows: int, words: int) -> str:
    """GNU time starts the program, since a child of this process would count its memory too."""
    sample = passages(rows, words)
    weights = b"" if words else os.urandom(rows << 20)
    files = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": weights}
    with tempfile.TemporaryDirectory() as scratch, MockHub("owner/model", files) as hub:
        write_inputs(Path(scratch), sample)
        env = os.environ | ({} if words else {"HF_HOME": scratch, "HF_ENDPOINT": hub.url})
        command = ["time", "-f", "%M", str(program), *job.command.split()]
        started = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=scratch,
            env=env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0 if job.command.startswith("serve") else None,
        ) as process:
            if job.command.startswith("serve"):
                ask_and_stop(Server(process), [text for text, _ in sample])
            messages = process.communicate()[1]
        if process.returncode != 0:
            sys.exit(f"bench-growth: {messages}")
        return f"{time.perf_counter() - started:.2f} s, {int(messages.split()[-1]) / 1024:.0f} MB"


def ask_and_stop(server: Server, texts: list[str]) -> None:
    """Ctrl-C stops the server, and GNU time ignores it."""
    with server.connections:
        client = server.client()
        for text in texts:
            client.submit("/v1/detect", {"texts": [text]}).results()
    os.killpg(server.process.pid, signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built buckler")
    parser.add_argument("--only", default="", help="words in the names of the jobs to run")
    options = parser.parse_args()

    print("| Command | Rows x words | That | Ten times the rows | Ten times the words |")
    print("| --- " * 5 + "|", flush=True)
    for name, job in JOBS.items():
        if all(word in name for word in options.only.split()):
            sizes = [(job.rows, job.words), (10 * job.rows, job.words), (job.rows, 10 * job.words)]
            cells = [f"{job.rows:,} x {job.words}" if job.words else f"{job.rows} MB"]
            cells += [measure(options.program.resolve(), job, *x) for x in dict.fromkeys(sizes)]
            print(f"| {name} | {' | '.join([*cells, ''][:4])} |", flush=True)


if __name__ == "__main__":
    main()
