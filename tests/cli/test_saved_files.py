"""Files as they are saved, through the commands that read more than one kind."""

import json

import pytest
from attack_logs import write_log

ROWS = [(f"{word} day {i}", y) for i in range(40) for y, word in enumerate(["bad", "good"])]


@pytest.fixture
def write(tmp_path):
    def write_rows(name, labels, header="text,label", rows=ROWS):
        lines = [header, *(f"{text},{labels[y]}" for text, y in rows)]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write_rows


@pytest.fixture
def train(buckler, tmp_path):
    """Gives the messages, and the classes."""

    def run(*flags, status=0):
        model = ["--model", "wordcnn", "--epochs", 3, "--output", tmp_path / "run"]
        done = buckler.run("train", *model, *flags, status=status)
        config = tmp_path / "run/config.json"
        return done.stderr, status or list(json.loads(config.read_text())["id2label"].values())

    return run


def test_true_and_false_are_one_and_zero(train, write):
    files = ["--train", write("a.csv", [0, 1]), "--test", write("b.csv", ["False", "TRUE"])]
    messages, classes = train(*files)
    assert classes == ["0", "1"] and "below chance" not in messages


def test_true_and_false_beside_another_name_are_names(train, write):
    path = write("a.csv", ["true", "false", "mixed"], rows=[*ROWS, ("a day", 2)])
    assert train("--train", path)[1] == ["false", "mixed", "true"]


def test_a_test_file_in_another_order_is_caught(train, write):
    files = ["--train", write("a.csv", [0, 1]), "--test", write("b.csv", [1, 0])]
    assert "0.0% is below chance" in train(*files)[0]


@pytest.mark.parametrize("stray", ["#N/A", "7"])
def test_training_names_the_map_that_mends_its_labels(train, write, stray):
    path = write("a.csv", [-1, 1, stray], rows=[*ROWS, ("a day", 2)])
    assert "--label-map" in train("--train", path, status=1)[0]
    assert train("--train", path, "--label-map", f"-1=0,{stray}=none")[1] == ["0", "1"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_detectors_training_set_is_read_by_flags_and_checked(
    sanitized, victim, texts, write, order
):
    answers = sanitized.json("predict", "--model", victim, texts=texts)
    rows = [(text, answer["label"]) for text, answer in zip(texts, answers, strict=True)]
    taught = write("a.csv", order, "phrase,y", rows[:50])
    clean = write("b.csv", (0, 1), "phrase,y", rows[50:])
    flags = ["--detector", "rde", "--text-column", "phrase", "--label-column", "y"]
    flags += ["--output", taught.with_name("guard.json")]
    done = sanitized.run(
        "calibrate", "--victim", victim, "--train", taught, "--input", clean, *flags
    )
    assert ("below chance" in done.stderr) == (order == (1, 0))


def test_a_log_that_excel_saved_again(sanitized, victim, texts, tmp_path):
    log = write_log(tmp_path / "log.csv", [(f"{text} café", text, 0, "Failed") for text in texts])
    command = ["eval", "--victim", victim, "--detector", "max-prob", "--input", log]
    expected = sanitized.run(*command).stdout
    log.write_bytes(log.read_text().encode("cp1252"))
    assert "give --encoding" in sanitized.run(*command, status=1).stderr
    assert sanitized.run(*command, "--encoding", "windows-1252").stdout == expected
