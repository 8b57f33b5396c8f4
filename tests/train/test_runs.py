"""The loop as a user meets it: labels, the best epoch, stopping, resuming and refusals."""

import json
import signal
import subprocess
import time

import gradient_reference
import pytest
import safetensors.torch
import tiny_models


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """An encoder without a head or a prefix, and with dropout."""
    return tiny_models.write(tmp_path_factory.mktemp("start"), "bert", "bare", num_hidden_layers=1)


@pytest.fixture
def command(start, tmp_path, rows, write_rows):
    def make(*flags, data=rows, output="run", rate=3e-3):
        where = ["--train", write_rows("train.csv", data), "--output", tmp_path / output]
        return ["train", "--model", start, *where, "--learning-rate", rate, *flags]

    return make


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize("names", [["0", "1", "2"], ["1", "2.0", "3"], ["Bad", "dull", "good"]])
def test_it_learns_labels_of_any_kind(sanitized, command, tmp_path, rows, write_rows, names):
    data = [(text, names[label]) for text, label in rows]
    test = write_rows("test.csv", [(text, label.upper()) for text, label in data[200:]])
    flags = ["--epochs", 10, "--batch-size", 8, "--patience", 0, "--test", test]
    epochs = sanitized.json(*command(*flags, data=data[:200]))
    assert epochs[-1]["test_accuracy"] > 0.9
    log = (tmp_path / "run/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in log] == epochs

    kept = [epoch for epoch in epochs if epoch["kept"]][-1]
    flags = ["--input", test, "--label-column", "label"]
    done = sanitized.run("predict", "--model", tmp_path / "run", *flags)
    assert f"accuracy {kept['test_accuracy']:.4f}" in done.stderr


def test_test_rows_decide_nothing(sanitized, command, tmp_path, rows, write_rows):
    for name, shift in ("right", 0), ("wrong", 1):
        test = write_rows("test.csv", [(text, (label + shift) % 3) for text, label in rows])
        sanitized.run(*command("--epochs", 4, "--test", test, output=name))
    assert weights(tmp_path / "right") == weights(tmp_path / "wrong")


def test_it_stops_early_and_warns_when_stuck(sanitized, command):
    done = sanitized.run(*command("--epochs", 50, "--patience", 2, "--json", rate=0))
    epochs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(e["stuck"], e["kept"]) for e in epochs] == [(True, True), (True, False), (True, False)]
    assert "no better than chance" in done.stderr


@pytest.mark.parametrize("seed", range(4))
def test_chance_is_that_of_the_rows_that_were_run(sanitized, command, seed):
    """The text tells nothing. Some splits hold less of the rare class, and so have a lower loss."""
    data = [("a film", int(i % 8 == 0)) for i in range(96)]
    epochs = sanitized.json(*command("--epochs", 3, "--validation", 0.2, "--seed", seed, data=data))
    assert all(epoch["stuck"] for epoch in epochs)


def test_a_last_step_that_ruins_the_weights_is_not_saved(sanitized, command, tmp_path):
    flags = ["--batch-size", 999, "--validation", 0]
    assert "not finite" in sanitized.run(*command(*flags, rate=1e39), status=1).stderr
    assert not (tmp_path / "run/model.safetensors").exists()


def test_a_collapse_in_the_last_step_counts_as_stuck(sanitized, command, tmp_path):
    """The epoch is one step: the loss before it is low, and its decay wipes the weights."""
    sanitized.run(*command("--epochs", 10, "--batch-size", 8, output="good"))
    flags = ["--batch-size", 999, "--validation", 0, "--weight-decay", 1e5]
    arguments = command(*flags, rate=1e-5)
    arguments[2] = tmp_path / "good"
    (epoch,) = sanitized.json(*arguments)
    assert epoch["loss"] < 0.5 and epoch["stuck"]


def heed_ctrl_c():
    """A shell starts background jobs, maybe these tests, with it ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


PLAIN = ["--epochs", 6]
ATTACKED = ["--epochs", 2, "--adversarial", "pgd", "--epsilon", 0.01, "--steps", 2]


@pytest.mark.parametrize(
    "stop, kind", [(signal.SIGINT, PLAIN), (signal.SIGKILL, PLAIN), (signal.SIGKILL, ATTACKED)]
)
def test_a_stopped_run_resumes_bit_for_bit(buckler, command, tmp_path, stop, kind):
    flags = [*kind, "--batch-size", 2, "--loss", "marg-contr", "--patience", 0]
    whole = buckler.json(*command(*flags, "--threads", 1, output="whole"))

    state, stops = tmp_path / "run/training.state", 0
    saving = ["--save-seconds", 0.01, "--threads", 2]
    while True:
        before = state.stat().st_mtime_ns if state.exists() else None
        arguments = [buckler.path, *map(str, command(*flags, *saving))]
        with subprocess.Popen(
            arguments, stdout=subprocess.DEVNULL, preexec_fn=heed_ctrl_c
        ) as process:
            # Each round gets at least one save further, and the first few are then cut short.
            while process.poll() is None and before == (
                state.stat().st_mtime_ns if state.exists() else None
            ):
                time.sleep(0.001)
            if stops < 8:
                time.sleep(0.007 * stops)
                process.send_signal(stop)
        if process.returncode == 0:
            break
        assert process.returncode == -stop
        stops += 1

    assert stops > 0
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")
    centres = [(tmp_path / run / "training.centres").read_bytes() for run in ("run", "whole")]
    assert centres[0] == centres[1]
    again = buckler.json(*command(*flags))
    assert [epoch["loss"] for epoch in again] == [epoch["loss"] for epoch in whole]
    assert not list((tmp_path / "run").glob("*.incomplete"))


def test_a_result_is_never_overwritten(sanitized, command, tmp_path, rows):
    sanitized.run(*command())
    before = weights(tmp_path / "run")
    for other in command("--seed", 1), command("--epochs", 2):
        assert "another --output" in sanitized.run(*other, status=2).stderr
    assert "another --output" in sanitized.run(*command(data=rows[1:]), status=2).stderr
    assert weights(tmp_path / "run") == before

    (tmp_path / "run/training.state").unlink()
    assert "not a training run's" in sanitized.run(*command(), status=2).stderr


def test_a_diverging_run_saves_nothing_and_can_be_retried(sanitized, command, tmp_path):
    assert "not finite" in sanitized.run(*command(rate=1e30), status=1).stderr
    assert not (tmp_path / "run/model.safetensors").exists()
    sanitized.run(*command())


def test_a_damaged_state_is_refused(sanitized, command, tmp_path):
    sanitized.run(*command())
    state = tmp_path / "run/training.state"
    state.write_bytes(state.read_bytes()[:-9])
    assert "training.state" in sanitized.run(*command(), status=1).stderr


@pytest.mark.parametrize(
    "labels, words",
    [
        (["1", "1.0"], "needs two classes"),
        (["0", "-1", "1"], "row 3: found the label"),
        (["1", "2", "4"], "row 4: found the label"),
        (["", ""], "no row has a label"),
    ],
)
def test_unusable_labels_are_explained(sanitized, command, labels, words):
    done = sanitized.run(*command(data=[("a film", label) for label in labels]), status=1)
    assert "train.csv" in done.stderr and words in done.stderr


def test_an_unknown_test_label_names_its_row(sanitized, command, write_rows):
    test = write_rows("test.csv", [("a film", 0), ("a plot", 7)])
    assert "test.csv: row 3" in sanitized.run(*command("--test", test), status=1).stderr


def test_the_full_charcnn_leaves_chance_by_default(buckler, tmp_path, write_rows):
    keywords = ["world", "sports", "business", "science"]
    data = [(f"row {i * 37 % 101} is about {keywords[i % 4]} today", i % 4) for i in range(64)]
    path = write_rows("train.csv", data)
    program = type(buckler)(tmp_path / "train_charcnn")
    program.path.symlink_to(buckler.path)
    flags = ["--train", path, "--test", path, "--output", tmp_path / "run"]
    kept = [epoch for epoch in program.json(*flags) if epoch["kept"]]
    assert kept[-1]["test_accuracy"] == 1


def test_a_kept_head_follows_its_class_names(sanitized, tmp_path):
    texts, names = (
        [" ".join(tiny_models.WORDS[i : i + 3]) for i in range(30)],
        ["Spam", "eggs", "ham"],
    )
    start = tiny_models.write_undecided(
        tmp_path / "start", texts, num_labels=3, id2label=dict(enumerate(names))
    )
    before = [
        row["label_name"].lower() for row in sanitized.json("predict", "--model", start, *texts)
    ]
    rows = "".join(f"{text},{name}\n" for text, name in zip(texts, before, strict=True))
    (tmp_path / "train.csv").write_text(f"text,label\n{rows}")
    flags = ["--train", tmp_path / "train.csv", "--learning-rate", 1e-12, "--validation", 0]
    sanitized.run("train", "--model", start, *flags, "--epochs", 1, "--output", tmp_path / "run")
    after = sanitized.json("predict", "--model", tmp_path / "run", *texts)
    assert [row["label_name"] for row in after] == before and len(set(before)) == 3


@pytest.mark.parametrize("kind", ["charcnn", "wordcnn", "bert"])
def test_a_kept_head_and_its_centres_move_together(sanitized, start, tmp_path, write_rows, kind):
    if kind == "charcnn":
        source = gradient_reference.TableNetwork().save(tmp_path / "table")
        data = gradient_reference.Table(8, seed=0).write(tmp_path / "train.csv")
    else:
        source = start if kind == "bert" else kind
        data = write_rows("train.csv", [("a good film", 0), ("a bad film", 1)] * 2)

    def copy(model, name):
        """A run that learns nothing. Gives the head's weight, its bias and the centres."""
        flags = ["--loss", "center", "--learning-rate", 0, "--epochs", 1, "--threads", 1]
        sanitized.run(
            "train", "--model", model, "--train", data, "--output", tmp_path / name, *flags
        )
        head = "out" if kind == "wordcnn" else "classifier"
        tensors = safetensors.torch.load(weights(tmp_path / name))
        centres = safetensors.torch.load_file(tmp_path / name / "training.centres")
        return tensors[f"{head}.weight"], tensors[f"{head}.bias"], centres["loss.centres"]

    before = copy(source, "first")
    config = tmp_path / "first/config.json"
    names = json.loads(config.read_text())["id2label"]
    tiny_models.amend(config, id2label={"0": names["1"], "1": names["0"]})
    after = copy(tmp_path / "first", "next")
    assert [rows.tolist() for rows in after] == [rows.flip(0).tolist() for rows in before]
