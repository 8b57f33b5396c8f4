"""The attack command as a user meets it."""

import json
import shutil
import subprocess

import charcnn_reference
import pytest
import tiny_models
from report_page import Page

PGD = ["--recipe", "pgd", "--epsilon", "8/255,16/255"]


@pytest.fixture
def command(victim, table_file):
    def make(*flags, victim=victim, data=table_file):
        return ["attack", "--victim", victim, "--input", data, *PGD, *flags]

    return make


@pytest.fixture
def texts_file(tmp_path):
    path = tmp_path / "texts.csv"
    path.write_text("text,label\na fine film,1\n,0\nno label here,\nwhat a dull plot,0\n")
    return path


def test_the_table_and_the_file_agree_with_predict(sanitized, command, victim, table, tmp_path):
    sanitized.run(*command("--limit", 40, "--output", tmp_path / "table.jsonl"))
    lines = [json.loads(line) for line in (tmp_path / "table.jsonl").read_text().splitlines()]
    assert [line["epsilon"] for line in lines] == [8 / 255, 16 / 255]
    assert [line["step_size"] for line in lines] == [2 / 255, 4 / 255]
    assert lines[0]["run"]["options"]["recipe"] == "pgd" and lines[0]["run"]["victim_fingerprint"]

    answers = sanitized.json("predict", "--model", victim, *command()[3:5], "--limit", 40)
    right = sum(a["label"] == y for a, y in zip(answers, table.labels[:40].tolist(), strict=True))
    shown = [line.split() for line in sanitized.run(*command("--limit", 40)).stdout.splitlines()]
    assert shown[3][:3] == ["clean", f"{100 * right / 40:.2f}%", str(right)]
    for line, cells in zip(lines, shown[4:], strict=True):
        assert (line["rows"], line["clean_correct"]) == (40, right)
        assert line["accuracy"] == line["correct"] / 40 and cells[2] == str(line["correct"])
        low, high = line["accuracy_interval"]
        assert low < high
        for end in low, high:  # what defines Wilson's interval
            assert (line["accuracy"] - end) ** 2 == pytest.approx(3.841459 * end * (1 - end) / 40)


def test_threads_and_neighbours_change_nothing(buckler, command, table_file, tmp_path):
    """One short step leaves much to the random start."""
    header, *rows = table_file.read_text().splitlines(keepends=True)
    (tmp_path / "long.csv").write_text("".join([header, *rows[::-1] * 3]))
    flags = ["--steps", 1, "--step-size", 0.04, "--restarts", 2]

    def counts(*more, **where):
        return [line["correct"] for line in buckler.json(*command(*flags, *more, **where))]

    alone = counts("--threads", 1)
    assert counts("--threads", 2, data=tmp_path / "long.csv") == [3 * count for count in alone]


def test_unlabelled_and_empty_texts(sanitized, command, texts_file, tmp_path):
    victim = charcnn_reference.CharCNN(123, 10, 14, 2).save(tmp_path / "victim")
    done = sanitized.run(*command("--json", victim=victim, data=texts_file))
    assert "left out 1 row without a label" in done.stderr
    assert json.loads(done.stdout.splitlines()[0])["rows"] == 3
    done = sanitized.run(
        *command("--label-column", "none", victim=victim, data=texts_file), status=1
    )
    assert "texts.csv: no row has a label" in done.stderr


def test_swapped_and_unknown_labels(buckler, command, table_file, tmp_path):
    assert "below chance" in buckler.run(*command("--label-map", "0=1,1=0")).stderr
    assert buckler.run(*command()).stderr == ""
    (tmp_path / "odd.csv").write_text(table_file.read_text().replace(",1\n", ",7\n"))
    assert "odd.csv: row 3" in buckler.run(*command(data=tmp_path / "odd.csv"), status=1).stderr


@pytest.mark.parametrize(
    "factor, key, words",
    [(0, "zero_gradient", "every gradient is zero"), (float("nan"), "not_finite", "csv: row 2: ")],
)
def test_useless_gradients_are_reported(sanitized, command, victim, tmp_path, factor, key, words):
    broken = shutil.copytree(victim, tmp_path / "broken")
    with tiny_models.stored_tensors(broken) as tensors:
        tensors["classifier.weight"] *= factor
    done = sanitized.run(*command("--norm", "l2", "--limit", 10, "--json", victim=broken))
    line = json.loads(done.stdout.splitlines()[0])
    assert words in done.stderr
    assert (line[key], line["correct"]) == ((5, 5) if factor == 0 else (10, 0))


@pytest.mark.parametrize(
    "head, settings, words",
    [
        ("bare", {}, "no classification head"),
        ("classifier", {"num_labels": 1}, "sigmoid"),
        ("classifier", {"problem_type": "multi_label_classification"}, "sigmoid"),
    ],
)
def test_victims_that_are_refused(sanitized, command, texts_file, tmp_path, head, settings, words):
    victim = tiny_models.write(tmp_path / "victim", head=head, num_hidden_layers=1, **settings)
    assert words in sanitized.run(*command(victim=victim, data=texts_file), status=1).stderr


def test_a_source_must_be_like_the_victim(sanitized, command, victim, tmp_path):
    columns = json.loads((victim / "config.json").read_text())["columns"]
    rescaled = shutil.copytree(victim, tmp_path / "rescaled")
    tiny_models.amend(rescaled / "config.json", columns=[columns[0] | {"maximum": 2}, *columns[1:]])
    for source, words in [
        (rescaled, "encodes the rows unlike"),
        (charcnn_reference.CharCNN(123, 8, 8, 2).save(tmp_path / "text"), "reads 0 columns"),
        (charcnn_reference.CharCNN(123, 8, 8, 3).save(tmp_path / "three"), "other classes"),
    ]:
        assert words in sanitized.run(*command("--transfer-from", source), status=2).stderr


def test_a_folder_named_charcnn_is_not_an_untrained_model(buckler, command, victim, tmp_path):
    shutil.copytree(victim, tmp_path / "charcnn")
    arguments = [buckler.path, *command("--json", victim="charcnn")]
    there = subprocess.check_output(arguments, cwd=tmp_path, text=True)
    assert there == buckler.run(*command("--json")).stdout


def test_damaged_centres_are_refused(sanitized, command, victim, tmp_path):
    damaged = shutil.copytree(victim, tmp_path / "damaged")
    (damaged / "training.json").write_text('{"loss": "center", "margin": 1, "center_weight": 1}')
    for content in b"junk", (victim / "model.safetensors").read_bytes():
        (damaged / "training.centres").write_bytes(content)
        assert "training.centres" in sanitized.run(*command(victim=damaged), status=1).stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("attack --epsilon 1", "expected --recipe"),
        ("attack --recipe pgd", "needs --epsilon"),
        *[
            (f"attack --recipe pgd --epsilon {value}", f"--epsilon is '{value}'")
            for value in ["8/0", "8/", "1,", "1,,2", "-1", "nan", "1x"]
        ],
        ("attack --recipe pgd --epsilon 1e30", "for epsilon"),
        ("attack --recipe pgd --epsilon 1 --step-size 0", "--step-size is '0'"),
        ("attack --recipe fgsm --epsilon 1 --steps 2", "fgsm takes one step"),
        ("attack --recipe bim --epsilon 1 --restarts 2", "no random start"),
        ("attack --recipe pgd --epsilon 1 --momentum 0.9", "no momentum"),
        ("attack --recipe pgd --epsilon 1 --fates", "--fates needs --json"),
        ("attack --recipe pwws --transfer-from other", "does not apply to pwws"),
        ("train --epsilon 8/255", "needs --adversarial"),
        ("train --adversarial pgd", "needs --epsilon"),
        ("train --adversarial pgd --epsilon 1,2", "expected one"),
    ],
)
def test_wrong_usage(sanitized, arguments, words):
    assert words in sanitized.run(*arguments.split(), status=2).stderr


def test_int8_is_refused(sanitized, command):
    assert "fp32" in sanitized.run(*command("--precision", "int8"), status=2).stderr


def test_the_report_draws_the_table_in_order_of_epsilon(sanitized, command, tmp_path):
    flags = command("--limit", 40, "--report", tmp_path / "page.html")
    flags[flags.index(PGD[-1])] = "0.2,0.05"
    far, near = sanitized.json(*flags)
    page = Page(tmp_path / "page.html")
    curve = [(0, far["clean_accuracy"]), (0.05, near["accuracy"]), (0.2, far["accuracy"])]
    page.charts[0].assert_through("pgd", "line", curve)
    estimate = "{:.4f} ({:.4f} to {:.4f})".format(far["accuracy"], *far["accuracy_interval"])
    assert page.tables[0][2] == ["0.2", estimate, str(far["correct"])]
