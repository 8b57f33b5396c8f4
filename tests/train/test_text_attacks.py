"""Training against attacks on texts, where each class has a keyword that an attack can swap."""

import json
import shutil
import signal
import subprocess
import time

import gradient_reference
import pytest
import tiny_models
from charcnn_reference import CharCNN
from word_reference import WordModel

SYNONYMS = {"good": "superb", "bad": "awful", "dull": "boring"}


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    """The encoder and the Char-CNN have dropout."""
    folder = tmp_path_factory.mktemp("starts")
    for kind in "wordcnn", "lstm":
        WordModel(kind, [*tiny_models.WORDS, *SYNONYMS.values()]).save(folder / kind)
    CharCNN(150, 16, 32, 3).save(folder / "charcnn")
    tiny_models.amend(folder / "charcnn/config.json", dropout=0.1)
    tiny_models.write(folder / "bert", hidden_dropout_prob=0.1)
    tiny_models.write(folder / "embedder", head="bare")
    tiny_models.write(folder / "mlm", head="mlm")
    return folder


@pytest.fixture
def synonyms(tmp_path):
    path = tmp_path / "synonyms.tsv"
    path.write_text("".join(f"{word}\t{other}\n" for word, other in SYNONYMS.items()))
    return path


@pytest.fixture
def command(tmp_path, starts, rows, write_rows):
    def make(kind, output, *flags, rows=rows, rate=5e-3, threads=1):
        where = ["--model", starts / kind, "--train", write_rows("train.csv", rows)]
        how = ["--learning-rate", rate, "--threads", threads]
        return ["train", *where, "--output", tmp_path / output, *how, *flags]

    return make


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def attack(program, victim, data, *flags):
    where = ["--victim", victim, "--input", data, "--embedder", "none", "--threads", 1]
    return [row["result_type"] for row in program.json("attack", *where, *flags)]


@pytest.mark.parametrize("kind", ["wordcnn", "lstm", "bert"])
def test_it_raises_the_accuracy_under_attack(buckler, command, synonyms, tmp_path, kind):
    recipe = ["pwws", "--synonyms", synonyms]
    flags = ["--epochs", 12, "--patience", 0, "--validation", 0.2]
    plain = buckler.json(*command(kind, "plain", *flags))
    robust = buckler.json(*command(kind, "robust", *flags, "--adversarial", *recipe))
    before, after = (
        attack(buckler, tmp_path / run, tmp_path / "train.csv", "--recipe", *recipe)
        for run in ("plain", "robust")
    )
    assert before.count("Skipped") < 12 and before.count("Failed") < 120
    assert after.count("Failed") > 190

    assert [e["loss"] for e in robust[:3]] == [e["loss"] for e in plain[:3]]
    assert [e["attacked"] > 0 for e in robust] == [False] * 3 + [True] * 9
    assert 0 < robust[3]["attacks_succeeded"] <= robust[3]["attacked"] <= 0.2 * 192
    merits = [e["validation_accuracy"] + e["validation_robust_accuracy"] for e in robust]
    assert merits[max(i for i, e in enumerate(robust) if e["kept"])] == max(merits) > merits[2]
    log = (tmp_path / "robust/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in log] == robust


@pytest.mark.parametrize(
    "kind, recipe",
    [("bert", "invisible"), ("lstm", "invisible"), ("charcnn", "invisible"), ("wordcnn", "pwws")],
)
def test_it_finds_what_attack_finds(buckler, command, starts, synonyms, tmp_path, kind, recipe):
    """The weights stand still, and these recipes leave nothing to chance. Dropout would show."""
    buckler.run(*command(kind, "clean", "--epochs", 4))
    flags = [recipe, "--query-budget", 300, *(["--synonyms", synonyms] if recipe == "pwws" else [])]
    found = attack(buckler, tmp_path / "clean", tmp_path / "train.csv", "--recipe", *flags)
    every_row = ["--epochs", 1, "--clean-epochs", 0, "--attack-share", 1, "--validation", 0.25]
    still = command(tmp_path / "clean", "still", *every_row, "--adversarial", *flags, rate=0)
    (epoch,) = buckler.json(*still)

    right, standing = (round(60 * epoch[f"validation_{k}accuracy"]) for k in ("", "robust_"))
    assert epoch["attacked"] + right == 240 - found.count("Skipped")
    assert epoch["attacks_succeeded"] + right - standing == found.count("Successful") > 0


@pytest.mark.parametrize(
    "kind, recipe",
    [
        ("bert", "textfooler"),
        ("bert", "bae"),
        ("bert", "deepwordbug-original"),
        ("wordcnn", "textbugger"),
        ("lstm", "deepwordbug-original --scorer gradient --transformer swap"),
        ("charcnn", "deepwordbug-original --scorer gradient --edit-budget 3"),
        ("charcnn", "invisible"),
    ],
)
@pytest.mark.usefixtures("data")  # for the tagger
def test_one_epoch_of_each_recipe(sanitized, command, starts, rows, synonyms, kind, recipe):
    flags = ["--embedder", starts / "embedder", "--mlm", starts / "mlm", "--query-budget", 30]
    flags += ["--synonyms", synonyms] if recipe.startswith("text") else []
    flags += ["--epochs", 1, "--attack-share", 0.4, "--adversarial", *recipe.split()]
    (epoch,) = sanitized.json(*command(kind, "run", *flags, rows=rows[:60]))
    assert 0 < epoch["attacked"] < 0.4 * 57
    assert epoch["validation_robust_accuracy"] <= epoch["validation_accuracy"]


@pytest.mark.parametrize(
    "kind, stop", [("charcnn", signal.SIGKILL), ("lstm", signal.SIGKILL), ("bert", signal.SIGINT)]
)
def test_a_stopped_run_resumes_at_any_thread_count(buckler, command, tmp_path, kind, stop):
    """Two threads take whole rows of such a batch, and four share each query."""
    flags = ["--adversarial", "deepwordbug", "--attack-share", 1, "--batch-size", 24, "--json"]
    flags += ["--epochs", 3, "--clean-epochs", 1, "--save-seconds", 0]
    whole = buckler.run(*command(kind, "whole", *flags)).stdout
    arguments = [buckler.path, *map(str, command(kind, "run", *flags, threads=2))]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() and process.stdout.readline()
        time.sleep(0.01)
        process.send_signal(stop)
    assert process.returncode != 0
    resumed = buckler.run(*command(kind, "run", *flags, threads=4)).stdout

    def figures(lines):
        return [json.loads(line) | {"samples_per_second": 0} for line in lines.splitlines()]

    assert figures(resumed) == figures(whole)
    assert sum(epoch["attacks_succeeded"] for epoch in figures(whole)) > 0
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")


def test_clean_epochs_do_not_try_the_patience(sanitized, command, rows):
    flags = ["--adversarial", "pruthi", "--epochs", 9, "--clean-epochs", 4, "--patience", 2]
    epochs = sanitized.json(*command("wordcnn", "run", *flags, rows=rows[:20], rate=0))
    assert len(epochs) == 6


def test_a_small_budget_draws_a_warning(sanitized, command, rows):
    flags = ["--adversarial", "pruthi", "--query-budget", 1, "--epochs", 1, "--attack-share", 1]
    done = sanitized.run(*command("wordcnn", "run", *flags, rows=rows[:30]))
    assert "ran out of queries" in done.stderr and "fooled on 0 of" in done.stdout


def test_the_attack_is_part_of_the_run(sanitized, command, rows, synonyms, tmp_path):
    def run(*flags, status=0, lexicon=synonyms, word="unknown"):
        recipe = ["--adversarial", "pwws", "--synonyms", lexicon, "--epochs", 1, *flags]
        return sanitized.run(
            *command("lstm", "run", *recipe, rows=[*rows[:9], (word, 0)]), status=status
        ).stderr

    assert "unlike the published pwws, the synonyms come from a file" in run()
    record = json.loads((tmp_path / "run/training.json").read_text())["adversarial"]
    assert record["departures"] == ["the synonyms come from a file"]
    expected = {"recipe": "pwws", "attack_share": 0.2, "clean_epochs": 0.25, "query_budget": 500}
    assert expected.items() <= record.items() and "lexicon_fingerprint" in record
    run("--query-budget", 500, lexicon=shutil.copy(synonyms, tmp_path / "moved.tsv"))

    (tmp_path / "stop.txt").write_text("good\n")
    others = {"attack-share": 0.3, "clean-epochs": 0, "query-budget": 9, "min-confidence": 0.6}
    for name, value in (others | {"stop-words": tmp_path / "stop.txt"}).items():
        assert "another --output" in run(f"--{name}", value, status=2)
    assert "another --output" in run(word="unheard", status=2)
    synonyms.write_text("good\tfine\n")
    assert "another --output" in run(status=2)


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ("--adversarial pwws --epsilon 0.1", 2, "--epsilon does not apply to pwws"),
        ("--adversarial pgd --epsilon 1 --attack-share 1", 2, "--attack-share does not apply"),
        ("--query-budget 5", 2, "needs --adversarial"),
        ("--adversarial pwns", 2, "invisible, or fgsm"),
        ("--adversarial bae --task mlm", 2, "not masked LMs"),
        ("--adversarial pruthi --attack-share 0", 2, "expected above 0"),
        ("--adversarial pruthi --epochs 2 --clean-epochs 2", 2, "less than 2"),
        ("--adversarial pruthi --scorer random", 2, "for deepwordbug-original"),
        ("--adversarial textfooler --embedder none", 2, "needs a sentence encoder"),
        ("--adversarial pwws --synonyms absent.tsv", 1, "absent.tsv"),
        ("--adversarial pwws", 1, "WordNet"),
    ],
)
def test_errors_come_before_any_work(sanitized, command, tmp_path, flags, status, message):
    no_wordnet = {"WNSEARCHDIR": str(tmp_path)}
    done = sanitized.run(*command("bert", "run", *flags.split()), status=status, env=no_wordnet)
    assert message in done.stderr and not (tmp_path / "run").exists()


def test_a_table_is_refused(sanitized, tmp_path):
    table = gradient_reference.Table(20, seed=0).write(tmp_path / "table.csv")
    flags = ["--train", table, "--output", tmp_path / "run", "--adversarial", "textfooler"]
    assert "choose a gradient attack" in sanitized.run("train", *flags, status=2).stderr
