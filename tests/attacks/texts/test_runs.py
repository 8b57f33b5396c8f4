"""Statuses, result files, resuming, and what must not depend on how a run is cut up."""

import csv
import fcntl
import gzip
import json
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from textattack_duel import as_jsonl
from word_reference import WordModel


def rows_of(path):
    """Without what the first one says of the command line."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))
    return [{k: v for k, v in row.items() if k not in ("run", "origin")} for row in rows]


def test_degenerate_rows_get_a_status_each(sanitized, command, tmp_path):
    rows = [("great", 0), ("great", 1), ("?!", 0), ("", 1), ("fine film", ""), ("ab " * 175_000, 0)]
    flags = command("pwws", input=None, format="jsonl", query_budget=2, summary=tmp_path / "s")
    done = sanitized.run(*flags, "--json", stdin=as_jsonl(rows).encode())
    statuses = [json.loads(line)["status"] for line in done.stdout.splitlines()]
    assert sorted(statuses[:2]) == ["budget_exhausted", "skipped"]
    assert statuses[2:] == ["no_words", "no_words", "unlabelled", "too_long"]

    summary = json.loads((tmp_path / "s").read_text())
    assert summary["perturbed_word_percent"] is None and summary["similarity"] is None
    assert (summary["original_accuracy"], summary["attack_success_rate"]) == (50, 0)
    assert "n/a" in done.stderr and "nan" not in (done.stdout + done.stderr).lower()


def test_a_text_that_the_encoder_cannot_tell_apart_has_similarity_1(sanitized, command, tmp_path):
    """The encoder is blind to zero-width characters, and this victim is not."""
    victim = WordModel("lstm", ["great"], classes=2)
    victim.out.bias.data -= victim(["great", "other"])[0].mean(0)
    flags = command("invisible", input=None, victim=victim.save(tmp_path / "victim"))
    (line,) = sanitized.json(*flags, "great")
    assert (line["perturbed_text"], line["similarity"]) == ("grea\u200bt", 1)


def test_a_typed_sentence_is_attacked_on_the_victims_answer(sanitized, command, texts):
    done = sanitized.run(*command("pwws", input=None), texts[0] + "\x1b[2J")
    heading, original, perturbed = done.stdout.strip().splitlines()
    assert " --> LABEL_" in heading and "[[" in perturbed and "\x1b" not in done.stdout
    assert original.replace("[[", "").replace("]]", "") == f"  {texts[0]}\\x1b[2J"


def test_results_do_not_depend_on_threads_limit_or_offset(buckler, command):
    whole = buckler.json(*command("textbugger", limit=100))
    assert (
        buckler.json(
            *command("textbugger", limit=100, threads=2), env={"OMP_WAIT_POLICY": "passive"}
        )
        == whole
    )
    assert buckler.json(*command("textbugger", offset=33, limit=9)) == whole[33:42]
    assert buckler.json(*command("textbugger", limit=20, seed=1)) != whole[:20]


def test_successes_ends_the_run_at_that_success(buckler, command):
    whole = buckler.json(*command("pwws", limit=100))
    ends = [i + 1 for i, line in enumerate(whole) if line["status"] == "successful"]
    assert buckler.json(*command("pwws", successes=17)) == whole[: ends[16]] and ends[16] > 17


def test_no_row_is_read_past_the_last_success(buckler, command, rows, tmp_path):
    """Batches grow, so one that went by their size alone would reach the bad row."""
    whole = buckler.json(*command("pwws", limit=60, embedder="none"))
    ends = [i + 1 for i, line in enumerate(whole) if line["status"] == "successful"]
    path, output = tmp_path / "rows.jsonl", tmp_path / "out.jsonl"
    for count, end in enumerate(ends[:8], 1):
        path.write_text(as_jsonl([*rows[:end], ("a film", "no such label")]))
        flags = {"successes": count, "embedder": "none", "format": "jsonl", "output": output}
        buckler.run(*command("pwws", input=path, **flags), "--force")
        assert len(rows_of(output)) == end

    output.rename(f"{output}.partial")  # as if killed after its last row
    arguments = [buckler.path, *command("pwws", input=None, **flags)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as run:
        run.stdin.write(as_jsonl(rows[:end]).encode())
        run.stdin.flush()
        assert run.wait(60) == 0 and len(rows_of(output)) == end


def test_an_offset_past_the_end_leaves_a_header(sanitized, command, tmp_path):
    done = sanitized.run(*command("pwws", offset=9999, output=tmp_path / "none.csv"))
    assert "--offset leaves none" in done.stderr
    (header,) = (tmp_path / "none.csv").read_text().splitlines()
    assert header.startswith('"original_text","perturbed_text",')


@pytest.mark.parametrize("recipe", ["pwws", "textfooler", "textbugger"])
def test_screening_in_int8_changes_no_choice(buckler, command, recipe):
    screened, exact = (
        buckler.json(*command(recipe, limit=60, precision=p)) for p in (None, "fp32")
    )
    assert any(line["status"] == "successful" for line in exact)
    for ours, theirs in zip(screened, exact, strict=True):
        assert ours == theirs | {"similarity": pytest.approx(theirs["similarity"], abs=0.025)}


def test_textattacks_spellings(sanitized, command, victim, tmp_path):
    sanitized.run(*command("deepwordbug", offset=2, limit=3, seed=7, output=tmp_path / "ours.csv"))
    theirs = {"model_from_huggingface": victim, "num_examples": 3, "num_examples_offset": 2}
    theirs |= {"random_seed": 7, "log_to_csv": tmp_path / "log", "attack_recipe": "deepwordbug"}
    sanitized.run(*command(None, victim=None, **theirs))
    assert rows_of((tmp_path / "log").rename(tmp_path / "log.csv")) == rows_of(
        tmp_path / "ours.csv"
    )


def test_stand_ins_are_named(sanitized, command, tmp_path):
    done = sanitized.run(*command("textfooler", limit=1, output=tmp_path / "out.jsonl"))
    departures = rows_of(tmp_path / "out.jsonl")[0]["departures"]
    assert "Universal Sentence Encoder" in departures[0] and "8 neighbours" in departures[1]
    assert all(departure in done.stderr for departure in departures)


@pytest.mark.parametrize(
    ("recipe", "flags", "words"),
    [
        ("alzantot", {}, "expected one of pwws"),
        ("pwws", {"epsilon": 1}, "--epsilon does not apply to pwws"),
        ("pgd", {"epsilon": 1}, "--embedder does not apply to pgd"),
        ("pwws", {"target": "sports"}, "--target is 'sports'"),
        ("pwws", {"min_confidence": 90}, "found 90 for min_confidence"),
        ("pwws", {"detector": "mlmd"}, "no threshold"),
        ("pwws", {"fills": 2}, "--fills is a detector's"),
        ("pwws", {"output": "same", "summary": "same"}, "are both same"),
        ("pwws", {"output": "same", "summary": "./same"}, "are both same"),
        ("pwws", {"output": "same", "synonyms": "./same"}, "--output and --synonyms are both"),
        ("pwws", {"summary": "same", "guard": "same"}, "--summary and --guard are both"),
        ("pwws", {"output": "out.csv.gz"}, "not compressed"),
        ("textfooler", {"embedder": "none"}, "needs a sentence encoder"),
    ],
)
def test_wrong_usage(sanitized, command, recipe, flags, words):
    assert words in sanitized.run(*command(recipe, **flags), status=2).stderr


# ---- Files ----

PIECES = [
    "=1+1",
    "+",
    "-",
    "@",
    " =",
    "\t",
    "\r",
    "\n",
    "\0",
    '"',
    "'",
    ",",
    "[[",
    "]]",
    "[",
    "<SPLIT>",
]
PIECES += [
    "[[film]]",
    ";",
    ";=",
    "\x9b",
    "\u202e",
    "\u2028",
    "\ufeff",
    "＝",
    "é",
    " ",
    " ",
    " ",
    "film",
    "good",
    "dull",
    "story",
]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    draw = random.Random(0)
    texts = ["".join(draw.choices(PIECES, k=draw.randint(0, 12))) for _ in range(300)]
    path = tmp_path_factory.mktemp("hostile") / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_our_reader_gets_hostile_texts_back(sanitized, command, hostile, tmp_path, name):
    """Resuming reads each original back, and refuses one that is not the input's."""
    flags = command("textbugger", input=hostile, output=tmp_path / name)
    sanitized.run(*flags)
    (tmp_path / name).rename(tmp_path / f"{name}.partial")
    assert "resuming after the 300 rows" in sanitized.run(*flags).stderr


def test_the_csv_holds_no_formula_and_loses_nothing(
    buckler, command, hostile, victim, mlm, tmp_path
):
    reports = []
    for name in ("out.csv", "out.jsonl"):
        buckler.run(*command("textbugger", input=hostile, output=tmp_path / name))
        flags = ["--victim", victim, "--mlm", mlm, "--input", tmp_path / name, "--threads", 1]
        (report,) = buckler.json("eval", *flags)
        reports.append(report | {"seconds_per_text": 0, "logs": None})
    assert reports[0] == reports[1] and reports[0]["pairs"] == reports[0]["attacks"] > 50

    keys = ("original_text", "perturbed_text")
    for row, line in zip(
        rows_of(tmp_path / "out.csv"), rows_of(tmp_path / "out.jsonl"), strict=True
    ):
        for cell in row.values():  # in many languages, a spreadsheet splits at semicolons
            assert not re.search('(^|;)[ "]*[-=+@\t＝]|[\0\r\n\x9b\u202e\u2028]', cell)
        if row["exact_texts"]:
            assert json.loads(row["exact_texts"]) == [line[key] for key in keys]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_resuming_after_a_kill(buckler, sanitized, command, rows, tmp_path, name):
    whole = buckler.run(*command("deepwordbug", limit=30, output=tmp_path / f"whole-{name}"))
    partial = tmp_path / f"{name}.partial"
    flags = command("deepwordbug", input=None, format="jsonl", output=tmp_path / name)
    with subprocess.Popen(
        [buckler.path, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdin.write(as_jsonl(rows[:12]).encode())
        run.stdin.flush()
        assert any(line.startswith(b"12: ") for line in run.stdout)
        run.send_signal(signal.SIGKILL)
    partial.write_bytes(partial.read_bytes()[: -150 if name == "out.jsonl" else -90])  # a torn row

    done = sanitized.run(*flags, stdin=as_jsonl(rows[:30]).encode())
    assert "resuming after the 11 rows" in done.stderr and done.stdout.startswith("12: ")
    ours, expected = rows_of(tmp_path / name), rows_of(tmp_path / f"whole-{name}")
    assert [row | {"run_id": 0} for row in ours] == [row | {"run_id": 0} for row in expected]
    assert whole.stdout.endswith(done.stdout) and not partial.exists()


def test_another_runs_file_is_left_alone(sanitized, command, rows, write_model, tmp_path):
    stop_words, other = tmp_path / "stop.txt", tmp_path / "other.jsonl"
    stop_words.write_text("the\n")
    other.write_text(as_jsonl(rows[:2] + rows[3:]))
    usual = {"limit": 4, "stop_words": stop_words, "output": tmp_path / "out.csv"}
    sanitized.run(*command("deepwordbug", **usual))
    partial = (tmp_path / "out.csv").rename(tmp_path / "out.csv.partial")
    content = partial.read_bytes()

    def refusal(**flags):
        message = sanitized.run(*command("deepwordbug", **usual | flags), status=1).stderr
        assert partial.read_bytes() == content
        return message

    assert "other options" in refusal(seed=1)
    assert "other options" in refusal(victim=write_model("classifier", 1))
    assert "is not row 3" in refusal(input=other)
    assert "more rows" in refusal(limit=3)
    with partial.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run" in refusal()
    stop_words.write_text("a\n")
    assert "other options" in refusal()
    sanitized.run(*command("deepwordbug", **usual), "--force")


@pytest.mark.parametrize(
    "recipe, name, old, new",
    [
        ("pwws", "data.adj", b" dreary ", b" dreamy "),
        ("bae", "pos-perceptron-tagdict.json.gz", b'"NN"', b'"JJ"'),
        ("textbugger", "counterfitted-neighbours-top8.tsv.gz", b"\tdreary", b"\tdreamy"),
        ("textbugger", "counterfitted-vectors.txt.gz", b"0.5", b"0.6"),
    ],
)
def test_resuming_notices_another_lexicon(buckler, command, data, tmp_path, recipe, name, old, new):
    folder, output = tmp_path / "lexicon", tmp_path / "out.jsonl"
    for source in Path(os.environ.get("WNSEARCHDIR") or "/usr/share/wordnet"), data / "lexicon":
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    if "vectors" in name:
        (folder / name).write_bytes(gzip.compress(b"good 1 0.5\nfine 1 0.4\n"))

    def attack(status):
        env = {"WNSEARCHDIR": str(folder), "BUCKLER_DATA": str(tmp_path)}
        flags = command(recipe, limit=1, output=output)
        done = buckler.run(*flags, status=status, env=env)
        if status == 0:
            output.rename(f"{output}.partial")
        return done.stderr

    attack(0)
    opener = gzip.open if name.endswith(".gz") else open
    with opener(folder / name, "rb") as file:
        content = file.read()
    for written, status, words in (
        (content, 0, "resuming"),
        (content.replace(old, new), 1, "or lexicons"),
    ):
        with opener(folder / name, "wb") as file:
            file.write(written)
        assert words in attack(status)


def test_a_forced_run_keeps_the_rows_that_are_its_own(sanitized, command, rows, tmp_path):
    """A run that replaces a file needs --force, and so does the command that resumes it."""
    output, other = tmp_path / "out.jsonl", tmp_path / "other.jsonl"
    other.write_text(as_jsonl(rows[:3] + rows[4:]))

    def forced(**flags):
        arguments = command("deepwordbug", output=output, offset=1, **flags)
        return sanitized.run(*arguments, "--force")

    for flags, resumes in ({}, True), ({"input": other}, False), ({"seed": 1}, False):
        fresh, expected = forced(limit=6, **flags), rows_of(output)
        forced(limit=4)
        shutil.copy(output, f"{output}.partial")
        done = forced(limit=6, **flags)
        assert ("resuming after the 4 rows" in done.stderr) == resumes
        assert done.stdout.startswith("6: " if resumes else "2: ")
        assert rows_of(output) == expected and fresh.stdout.endswith(done.stdout)


def test_resuming_mixes_no_formats_and_no_truths(sanitized, command, rows, tmp_path):
    path, output = tmp_path / "rows.jsonl", tmp_path / "out.log"
    path.write_text(as_jsonl(rows[7:11]))  # the victim is wrong about the third
    flags = command("deepwordbug", input=path)
    sanitized.run(*flags, "--log-to-csv", output)
    output.rename(f"{output}.partial")
    assert "other options" in sanitized.run(*flags, "--output", output, status=1).stderr
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text, _ in rows[7:11]))
    assert "is not row 3" in sanitized.run(*flags, "--log-to-csv", output, status=1).stderr


def test_memory_stays_flat_over_10000_rows(buckler, command, texts, tmp_path):
    """By the first look, the victim's cache has touched all its pages, and batches are full."""
    words, draw = (
        sorted({word for text in texts for word in text.lower().split()}),
        random.Random(0),
    )
    victim = WordModel("wordcnn", words, classes=2).save(tmp_path / "victim")
    path = tmp_path / "texts.txt"
    path.write_text("".join(" ".join(draw.sample(words, 12)) + "\n" for _ in range(12000)))
    flags = command("pwws", victim=victim, embedder="none", input=path, output=tmp_path / "o.csv")
    peaks = {}
    with subprocess.Popen([buckler.path, *flags, "--json"], stdout=subprocess.PIPE) as run:
        for number, _ in enumerate(run.stdout, 1):
            if number in (2500, 10500):
                status = Path(f"/proc/{run.pid}/status").read_text()
                peaks[number] = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])
    assert run.returncode == 0 and peaks[10500] - peaks[2500] < 1024
