"""Char-CNN shares its layers among threads by tasks, and takes rows in passes of bounded memory."""

import os
import random
import resource
import string
import subprocess

import charcnn_reference
import gradient_reference
import pytest
import tiny_models

ATTACK = ["--epsilon", 0.02, "--steps", 2]
# Threads share out columns 128 at a time, and this leaves a short band at the end.
CHANNELS = 136


def draw_texts(count, longest):
    draw = random.Random(0)
    texts = (draw.choices(string.ascii_letters, k=draw.randrange(longest)) for _ in range(count))
    return [("".join(text), i % 2) for i, text in enumerate(texts)]


@pytest.fixture
def text_job(tmp_path, write_rows):
    start = charcnn_reference.CharCNN(204, CHANNELS, 24, 2).save(tmp_path / "start")
    tiny_models.amend(start / "config.json", dropout=0.5)
    return ["--model", start, "--batch-size", 160], write_rows("rows.csv", draw_texts(200, 250))


@pytest.fixture
def table_job(tmp_path):
    rows = gradient_reference.Table(400, seed=0).write(tmp_path / "rows.csv")
    return ["--model", "charcnn", "--batch-size", 320], rows


@pytest.mark.parametrize("job", ["text_job", "table_job"])
def test_the_thread_count_changes_no_bit(buckler, request, tmp_path, job):
    """A convolution goes backward in chunks of 240 windows, and these batches fill several."""
    model, rows = request.getfixturevalue(job)
    flags = [*model, "--train", rows, "--loss", "marg-contr", "--epochs", 1, "--adversarial", "pgd"]

    def results(threads):
        run = tmp_path / f"run{threads}"
        [epoch] = buckler.json("train", *flags, *ATTACK, "--output", run, "--threads", threads)
        del epoch["samples_per_second"]
        where = ["--victim", run, "--input", rows, "--limit", 100, "--threads", threads]
        attacked = buckler.json("attack", "--recipe", "pgd", *ATTACK, *where)
        return epoch, attacked, (run / "model.safetensors").read_bytes()

    alone = results(1)
    assert results(2) == alone
    assert results(3) == alone


def run_within(megabytes, program, *arguments):
    """OpenBLAS reserves 128 MB for each thread as it loads, and waits forever if it cannot."""
    return subprocess.run(
        [program.path, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, 2 * (megabytes << 20,)),
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def test_short_texts_take_no_more_memory_than_long_ones(buckler, tmp_path, write_rows):
    """In one pass, they would pass the limit by their padding alone."""
    start = charcnn_reference.CharCNN(1014, 8, 8, 2).save(tmp_path / "start")
    rows = write_rows("rows.csv", draw_texts(20_000, 3))
    training = ["--model", start, "--train", rows, "--batch-size", 20_000, "--epochs", 1]
    attack = ["--victim", start, "--input", rows, "--recipe", "fgsm", "--epsilon", 0.1]
    for arguments in ["train", *training, "--output", tmp_path / "run"], ["attack", *attack]:
        done = run_within(600, buckler, *arguments)
        assert done.returncode == 0, done.stderr
