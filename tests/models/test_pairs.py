"""Sentence pairs in every command that takes them, against transformers."""

import csv
import itertools
import json
import re

import oracles
import pytest
import tiny_models
import torch
import transformers
from charcnn_reference import CharCNN
from mlmd_reference import FILLS, Mlmd
from pair_files import COLUMNS, write_pairs
from tiny_models import FAMILIES, SENTENCES

PLAIN = list(itertools.permutations(SENTENCES, 2))
LONG = " ".join(SENTENCES * 20)
# The last two have the same ids, and differ in their token types.
ODD = [("", ""), ("fine", ""), ("", "fine"), (LONG, "bad"), ("bad", LONG), (LONG + " a", LONG)]
ODD += [("a [SEP] fine", "film"), ("a", "fine [SEP] film")]


class PairClassifier:
    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name)

    @torch.inference_mode()
    def __call__(self, pairs):
        inputs = self.tokenizer(list(pairs), truncation=True, padding=True, return_tensors="pt")
        if self.model.config.model_type == "distilbert":
            inputs.pop("token_type_ids")
        return self.model(**inputs).logits

    def one_by_one(self, pairs):
        return torch.cat([self([pair]) for pair in pairs])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The flags of a victim whose boundaries run through the pairs, and of a masked LM."""
    folder = tmp_path_factory.mktemp("models")
    victim = tiny_models.write(folder / "victim", num_labels=3)
    with tiny_models.stored_tensors(victim) as tensors:
        tensors["classifier.bias"] -= PairClassifier(victim)(PLAIN).mean(0)
    return ["--victim", victim, "--mlm", tiny_models.write(folder / "mlm", "roberta", "mlm")]


@pytest.mark.parametrize("family", FAMILIES)
def test_tiny_checkpoints(sanitized, tmp_path, family):
    folder = tiny_models.write(tmp_path / "model", family, num_labels=3)
    if family == "albert":
        names = ["input_ids", "token_type_ids", "attention_mask"]
        tiny_models.amend(folder / "tokenizer_config.json", model_input_names=names)
    pairs = PLAIN + ODD
    rows = sanitized.json("predict", "--model", folder, *write_pairs(tmp_path / "in.jsonl", pairs))
    assert oracles.distance(rows, "logits", PairClassifier(folder).one_by_one(pairs)) < 1e-5
    assert [row["truncated"] for row in rows] == [LONG in pair for pair in pairs]

    first, second = pairs[3]
    assert sanitized.json("predict", "--model", folder, first, "--pair", second) == rows[3:4]


def test_a_published_cross_encoder(buckler, tmp_path):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    passages = ["Berlin has 3,520,031 inhabitants.", "New York is famous for its museums.", LONG]
    pairs = [("How many people live in Berlin?", passage) for passage in passages]
    rows = buckler.json("predict", "--model", name, *write_pairs(tmp_path / "in.jsonl", pairs))
    assert oracles.distance(rows, "logits", PairClassifier(name).one_by_one(pairs)) < 1e-3
    assert [row["label"] for row in rows] == [1, 0, 0]


@pytest.mark.parametrize("fixed", ["first", "second"])
def test_detect_masks_the_side_that_is_not_fixed(sanitized, models, tmp_path, fixed):
    flags = [*models, "--detector", "mlmd", "--precision", "fp32", "--fixed", fixed]
    rows = sanitized.json("detect", *flags, *write_pairs(tmp_path / "in.jsonl", PLAIN))
    reference, victim = Mlmd(models[1], models[3]), PairClassifier(models[1])
    order = -1 if fixed == "first" else 1
    for pair, row in zip(PLAIN, rows, strict=True):
        text, held = pair[::order]
        reference.victim_logits = lambda texts, held=held: victim((t, held)[::order] for t in texts)
        expected = reference(text)
        assert (row["label"], row["checked_words"]) == (expected.label, len(text.split()))
        slack = expected.near_ties / (expected.checked_words * FILLS)
        assert row["score"] == pytest.approx(expected.score, abs=slack + 1e-9)
        assert all(text[s["start"] : s["end"]] == s["word"] for s in row["suspects"])
    assert len({row["score"] for row in rows}) > 5

    shown = sanitized.run("detect", *flags, "--threshold", 0, "good film", "--pair", "bad soup")
    assert shown.stdout.endswith("good film  |  bad soup\n")


def test_a_guard_holds_only_for_its_own_side(sanitized, models, tmp_path):
    pairs, guard = write_pairs(tmp_path / "in.jsonl", PLAIN), tmp_path / "guard.json"
    flags = [*models, *pairs, "--fixed", "first"]
    [made] = sanitized.json(
        "calibrate", *flags, "--detector", "mlmd", "--fpr", 0.25, "--output", guard
    )
    assert json.loads(guard.read_text())["fixed"] == "first"
    flagged = [row["adversarial"] for row in sanitized.json("detect", *flags, "--guard", guard)]
    assert 0 < sum(flagged) / len(flagged) == made["fpr"]

    for texts, words in [(pairs, "the second text fixed"), (["a film"], "not on single texts")]:
        refused = sanitized.run("detect", *models, "--guard", guard, *texts, status=2)
        assert words in refused.stderr


def test_columns_without_a_header_and_joined_ones(sanitized, models, tmp_path):
    typed = sanitized.json("predict", "--model", models[1], "a fine film", "--pair", "not bad")
    path = tmp_path / "in.csv"
    path.write_text(f"not bad,a fine,film,{typed[0]['label']}\n")
    flags = ["--input", path, "--no-header", "--text-column", "2,3", "--pair-column", 1]
    done = sanitized.run("predict", "--model", models[1], *flags, "--label-map", "9=0", "--json")
    assert [json.loads(done.stdout)] == typed
    assert "accuracy 1.0000" in done.stderr


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--pair-column", "hypothesis"], "needs --text-column"),
        (["--text-column", "premise", "--pair-column", "claim"], "--pair-column: there is no"),
        (["--text-column", "premise", "--pair-column", 1], "the same column"),
        ([*COLUMNS, "--pair", "b"], "expected one of them"),
        (["--text-column", "premise", "--fixed", "first"], "--fixed is for sentence pairs"),
        (["a", "--pair-column", "hypothesis"], "--pair TEXT"),
    ],
)
def test_wrong_flags(sanitized, models, tmp_path, flags, words):
    path = tmp_path / "in.csv"
    path.write_text("premise,hypothesis\na,b\n")
    assert words in sanitized.run("detect", *models, "--input", path, *flags, status=2).stderr


@pytest.mark.parametrize(
    "row, words",
    [(b"", "has no"), (b', "hypothesis": "caf\xe9"', "UTF-8"), (b', "hypothesis": []', "array")],
)
def test_a_bad_second_text_names_its_row(sanitized, models, tmp_path, row, words):
    path = tmp_path / "in.jsonl"
    flags = write_pairs(path, PLAIN[:1])
    path.write_bytes(path.read_bytes() + b'{"premise": "a"' + row + b"}\n")
    done = sanitized.run("predict", "--model", models[1], *flags, status=1)
    assert "row 2" in done.stderr and words in done.stderr and done.stdout.count("\n") == 1


def test_models_that_cannot_read_a_pair_say_so(sanitized, tmp_path):
    unable = {
        "cannot classify a sentence pair": CharCNN(123, 8, 8, 2).save(tmp_path / "characters"),
        "two token types": tiny_models.write(tmp_path / "one_type", type_vocab_size=1),
        "too few for a pair": tiny_models.write(tmp_path / "short", max_position_embeddings=4),
    }
    for words, folder in unable.items():
        done = sanitized.run("predict", "--model", folder, "a", "--pair", "b", status=1)
        assert words in done.stderr and str(folder) in done.stderr


# Texts that the CSV's cells cannot spell.
AWKWARD = [("a good\n[[[[Second]]]]: film", "=the soup was\0 cold <SPLIT>"), ("[[fine]] film", "")]
ATTACK = ["attack", "--recipe", "deepwordbug", "--embedder", "none"]


def pair_in(row, key):
    return (row[key], row["fixed_text"])[:: -1 if row["fixed"] == "first" else 1]


@pytest.mark.parametrize("recipe", ["deepwordbug", "deepwordbug-original"])
@pytest.mark.parametrize("fixed", ["first", "second"])
def test_an_attack_changes_one_side_and_is_judged_on_both(
    sanitized, models, tmp_path, fixed, recipe
):
    flags = [*models[:2], "--fixed", fixed, *write_pairs(tmp_path / "in.jsonl", PLAIN)]
    rows = sanitized.json("attack", "--recipe", recipe, "--embedder", "none", *flags)
    assert [pair_in(row, "original_text") for row in rows] == PLAIN
    victim = PairClassifier(models[1])
    for side in ("original", "perturbed"):
        labels = victim(pair_in(row, f"{side}_text") for row in rows).argmax(1).tolist()
        assert [row[f"{side}_output"] for row in rows] == labels
    assert sum(row["status"] == "successful" for row in rows) >= 5


def test_an_adaptive_attack_shows_its_guard_the_pair(sanitized, models, tmp_path):
    flags = [
        *models,
        "--detector",
        "mlmd",
        "--threshold",
        0.6,
        "--fixed",
        "first",
        "--precision",
        "fp32",
    ]
    rows = sanitized.json(*ATTACK, *flags, *write_pairs(tmp_path / "in.jsonl", PLAIN[:8]))
    rows = [row for row in rows if row["status"] == "successful"]
    perturbed = write_pairs(tmp_path / "out.jsonl", [pair_in(r, "perturbed_text") for r in rows])
    scores = [verdict["score"] for verdict in sanitized.json("detect", *flags, *perturbed)]
    assert rows and [row["guard_score"] for row in rows] == pytest.approx(scores)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
@pytest.mark.parametrize("fixed", ["first", "second"])
def test_logs_of_pairs_resume_and_are_evaluated(sanitized, models, tmp_path, fixed, name):
    log, source = tmp_path / name, tmp_path / "in.jsonl"
    flags = [
        *models[:2],
        "--fixed",
        fixed,
        "--output",
        log,
        *write_pairs(source, AWKWARD + PLAIN[:10]),
    ]
    rows = sanitized.json(*ATTACK, *flags)
    whole = log.read_bytes()
    log.rename(f"{log}.partial").write_bytes(whole[:-5])
    write_pairs(source, [("a", AWKWARD[0][1]) if fixed == "first" else (AWKWARD[0][0], "a")])
    assert "cannot resume" in sanitized.run(*ATTACK, *flags, status=1).stderr
    write_pairs(source, AWKWARD + PLAIN[:10])
    assert sanitized.json(*ATTACK, *flags) == rows[-1:] and log.read_bytes() == whole

    report = tmp_path / "report.json"
    done = sanitized.run("eval", *models, "--input", log, "--scores", report)
    assert "not checked" not in done.stderr
    scored = json.loads(report.read_text())["detectors"][0]["pair_scores"]
    successes = [row for row in rows if row["status"] == "successful"]
    assert len(scored) == len(successes) > 0
    for side in ("original", "perturbed"):
        pairs = write_pairs(source, [pair_in(row, f"{side}_text") for row in successes])
        verdicts = sanitized.json(
            "detect", *models, "--detector", "mlmd", "--precision", "fp32", "--fixed", fixed, *pairs
        )
        assert [pair[side] for pair in scored] == [verdict["score"] for verdict in verdicts]

    if name == "log.csv":
        with log.open(newline="") as file:
            last = list(csv.DictReader(file))[-1]
        plain = re.sub(r"(?<!\[)\[\[(\w+)]]", r"\1", last["original_text"])
        assert plain == "[[[[First]]]]: {}<SPLIT>[[[[Second]]]]: {}".format(*PLAIN[9])
        assert last["exact_texts"] == ""


def test_eval_reads_textattacks_own_logs_of_pairs(sanitized, models, tmp_path):
    labels = PairClassifier(models[1])(PLAIN).argmax(1).tolist()
    before, after = PLAIN[0], next(p for p, y in zip(PLAIN, labels, strict=True) if y != labels[0])
    printed = ["[[[[Premise]]]]: {}\n[[[[Hypothesis]]]]: {}".format(*p) for p in (before, after)]
    table, text = tmp_path / "log.csv", tmp_path / "log.txt"
    cells = ",".join(f'"{cell}"'.replace("\n", "<SPLIT>") for cell in printed)
    table.write_text(f"original_text,perturbed_text\n{cells}\n")
    outcome = f"[[{labels[0]} (90%)]] --> [[9 (60%)]]"
    text.write_text("\n\n".join([f"----- Result 1 -----\n{outcome}", *printed]) + "\n")
    fixed = "first" if before[1] != after[1] else "second"
    for log in (table, text):
        assert sanitized.json("eval", *models, "--input", log)[0]["pairs"] == 1
    other = "second" if fixed == "first" else "first"
    assert "not checked" in sanitized.run("eval", *models, "--input", text, "--fixed", other).stderr

    guard = tmp_path / "guard.json"
    sanitized.run(
        "calibrate",
        *models,
        "--detector",
        "mlmd",
        "--precision",
        "fp32",
        "--fpr",
        0.5,
        "--output",
        guard,
        *SENTENCES,
    )
    refused = sanitized.run("eval", *models, "--input", table, "--guard", guard, status=2)
    assert "calibrated on single texts" in refused.stderr
    table.write_text(table.read_text() + "a,b\n")
    assert (
        "row 3: found single" in sanitized.run("eval", *models, "--input", table, status=1).stderr
    )
