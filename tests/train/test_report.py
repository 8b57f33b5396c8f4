"""--report on a training run."""

import pytest
from report_page import Page


@pytest.fixture
def command(tmp_path, rows, write_rows):
    where = ["--train", write_rows("train.csv", rows[:60]), "--output", tmp_path / "run"]
    return ["train", "--model", "wordcnn", *where, "--epochs", 3, "--threads", 1]


def test_the_curves_are_the_epochs_also_after_the_run(buckler, sanitized, command, tmp_path):
    flags = [*command, "--test", tmp_path / "train.csv", "--adversarial", "fgsm", "--epsilon", 0.01]
    epochs = buckler.json(*flags, "--report", tmp_path / "run/page.html")
    sanitized.run(*flags, "--report", tmp_path / "again.html")
    for page in Page(tmp_path / "run/page.html"), Page(tmp_path / "again.html"):
        losses, accuracies = page.charts
        curves = [
            (losses, "validation", "validation_loss"),
            (losses, "training", "loss"),
            (accuracies, "validation", "validation_accuracy"),
            (accuracies, "test", "test_accuracy"),
            (accuracies, "validation, under attack", "validation_robust_accuracy"),
        ]
        table = page.tables[0][1:]
        for column, (chart, name, key) in enumerate(curves, 1):
            chart.assert_through(name, "line", [(e["epoch"], e[key]) for e in epochs])
            assert [row[column] for row in table] == [f"{e[key]:.4f}" for e in epochs]
        best = max(e["epoch"] for e in epochs if e["kept"])
        assert [row[0] for row in table if "kept" in row[-1]] == [str(best)]


def test_what_was_not_measured_is_left_out(buckler, command, tmp_path):
    buckler.run(*command, "--validation", 0, "--report", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert [list(chart.series) for chart in page.charts] == [["training"]]
    assert page.tables[0][0] == ["Epoch", "Training loss", "Samples/s", ""]


def test_the_training_file_is_never_replaced(sanitized, command, tmp_path):
    done = sanitized.run(*command, "--report", tmp_path / "train.csv", "--force", status=2)
    assert "--report and --train are both" in done.stderr and not (tmp_path / "run").exists()
