"""attack, detect and eval under mpirun and in shards, beside one process."""

import csv
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
import ranks
import tiny_models
from attack_logs import write_log
from ranks import launch

BUGS = ["--recipe", "deepwordbug", "--embedder", "none"]


@pytest.fixture(autouse=True)
def one_thread_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def labels(buckler, victim, texts):
    return [row["label"] for row in buckler.json("predict", "--model", victim, texts=texts)]


@pytest.fixture
def table(texts, labels):
    """Every seventh label is wrong, so rows differ in cost."""

    def write(count):
        rows = [(texts[i % 80], texts[i % 79], labels[i % 80] ^ (i % 7 == 0)) for i in range(count)]
        with Path("rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "other", "label"), *rows])
        return ["--input", "rows.csv", "--text-column", "text", "--label-column", "label"]

    return write


@pytest.fixture
def commands(victim, models):
    return {
        "attack": ["attack", "--victim", victim, *BUGS],
        "detect": ["detect", *models, "--detector", "mlmd", "--threshold", 0.9],
        "pgd": ["attack", "--victim", victim, "--recipe", "pgd", "--epsilon", "0.01,0.1"],
    }


def take(name):
    content = Path(name).read_bytes()
    Path(name).unlink()
    return content


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("attack", "--output out --offset 3 --seed 5"),
        ("attack", "--log-to-csv out --pair-column other --fixed first --successes 9"),
        ("detect", "--output out --pair-column other"),
        ("pgd", "--output out --fates --steps 2"),
    ],
)
def test_ranks_write_what_one_process_does(buckler, sanitized, commands, table, name, flags):
    command = [*commands[name], *table(40), *flags.split()]
    alone = sanitized.run(*command)
    expected = take("out")
    together = ranks.run(launch(sanitized, 3, *command))
    assert take("out") == expected and expected.count(b"\n") > 1
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


def test_standard_input_is_shared_and_gets_no_colour(buckler, commands, texts):
    typed = "\n".join(texts)
    together = ranks.run(launch(buckler, 2, *commands["detect"]), typed)
    assert together.stdout == buckler.run(*commands["detect"], stdin=typed.encode()).stdout


@pytest.mark.parametrize(("name", "rank", "count"), [("attack", 1, 1500), ("detect", 0, 1500)])
def test_a_killed_rank_loses_and_doubles_no_row(buckler, commands, table, name, rank, count):
    command = [*commands[name], *table(count), "--output", "out"]
    summary = buckler.run(*command).stderr.splitlines()
    expected = take("out")
    words = launch(buckler, 2, *command)
    ranks.kill_midway(words, rank, lambda: ranks.has_lines(Path("out.partial"), 5))
    with Path("out.partial").open("a") as partial:
        partial.write('{"torn')
    resumed = ranks.run(words).stderr
    assert take("out") == expected and [p.name for p in Path().iterdir()] == ["rows.csv"]
    assert "resuming after" in resumed and set(summary) < set(resumed.splitlines())


def test_detect_resumes_only_on_the_same_input(sanitized, commands):
    Path("rows.txt").write_bytes(b"good\nbad\n\xff\n")
    command = [*commands["detect"], "--input", "rows.txt", "--output", "out"]
    sanitized.run(*command, status=1)
    assert "resuming after the 2 rows" in sanitized.run(*command, status=1).stderr
    assert "already exists" in sanitized.run(*command, "--fills", 2, status=1).stderr
    Path("rows.txt").write_bytes(b"dull\nbad\nfine\n")
    assert "already exists" in sanitized.run(*command, status=1).stderr
    assert "resuming" not in sanitized.run(*command, "--force").stderr


def test_a_bad_row_ends_all_after_the_rows_before_it(buckler, commands, texts):
    Path("rows.txt").write_bytes("\n".join(texts[:30]).encode() + b"\n\xff\nfine\n")
    command = [*commands["detect"], "--input", "rows.txt", "--json"]
    alone = buckler.run(*command, status=1)
    together = ranks.run(launch(buckler, 2, *command), status=1)
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)
    assert alone.stdout.count("\n") == 30


def test_what_ranks_cannot_share_gets_one_message(buckler, victim, other_victim):
    def failure(words, status=1):
        done = ranks.run(words, status=status)
        (message,) = [line for line in done.stderr.splitlines() if "error" in line]
        assert done.stdout == ""
        return message

    assert "predict does not share" in failure(launch(buckler, 2, "predict", "a"), 2)
    here = launch(buckler, 1, "attack", "--victim", "model", *BUGS, "a fine film")
    shutil.copytree(victim, "model")
    assert "differ in their commands" in failure([*here, ":", *here, "--seed", "1"])
    Path("elsewhere").mkdir()
    apart = [*here, ":", "--wdir", "elsewhere", *here]
    assert "error: rank 1: " in failure(apart)
    shutil.copytree(other_victim, "elsewhere/model")
    assert "ranks 0 and 1 differ in their models" in failure(apart)


def test_without_the_module_only_a_launcher_is_refused(buckler, commands):
    lone = type(buckler)(Path(shutil.copy(buckler.path, ".")).resolve())
    command, slurm = [*commands["attack"], "a fine film"], {"SLURM_STEP_NUM_TASKS": "2"}
    assert b"libmpi" not in lone.path.read_bytes()
    assert "built without MPI" in lone.run(*command, env=slurm, status=1).stderr
    assert lone.run(*command, env=slurm | {"BUCKLER_MPI": "off"}).stdout


# ---- eval ----


@pytest.fixture
def evaluation(models, texts, labels):
    no, yes = ([t for t, label in zip(texts, labels, strict=True) if label == c] for c in (0, 1))
    pairs = [(a, b, 0, "Successful") for a, b in zip(no, yes, strict=False)]
    return ["eval", *models, "--input", write_log(Path("log.csv"), pairs)]


def figures(name):
    rows = [json.loads(line) for line in take(name).splitlines()]
    return [row | {"seconds_per_text": None, "run": None} for row in rows]


def cached(name):
    with sqlite3.connect(name) as database:
        return dict(database.execute("SELECT key, value FROM evidence"))


def test_eval_gives_the_same_figures_and_fills_the_same_cache(buckler, sanitized, evaluation):
    adaptive = ["--adaptive", "deepwordbug", "--adaptive-limit", "4", "--query-budget", "30"]
    command = [*evaluation, "--detector", "wdr,mlmd,fast", *adaptive, "--output", "out"]
    buckler.run(*command, "--cache", "alone.db")
    expected = figures("out")
    assert len(expected) == 3 and expected[1]["adaptive"]["texts"] == 4

    words = launch(buckler, 2, *command, "--cache", "together.db")
    ranks.kill_midway(words, 0, lambda: ranks.has_lines(Path("out.partial"), 1))
    ranks.run(words)
    assert figures("out") == expected

    command = [*evaluation, "--detector", "mlmd", "--limit", 8]
    sanitized.run(*command, "--cache", "one.db")
    ranks.run(launch(sanitized, 3, *command, "--cache", "three.db"))
    assert cached("three.db") == cached("one.db")


def test_shards_of_eval_leave_the_last_run_nothing_to_ask(buckler, evaluation):
    command = [*evaluation, "--detector", "mlmd-xgboost", "--cache", "answers.db"]
    sizes = []
    for flags in ["--shard", "1/2"], ["--shard", "2/2"], []:
        buckler.run(*command, *flags)
        sizes.append(len(cached("answers.db")))
    assert sizes[0] < sizes[1] == sizes[2]


# ---- Shards ----


def rows_of(lines):
    return [row | {"run": 0, "run_id": 0, "departures": 0} for row in map(json.loads, lines)]


@pytest.mark.parametrize(("name", "flags"), [("attack", "--offset 2 --limit 20"), ("detect", "")])
def test_shards_end_to_end_are_the_whole_run(sanitized, commands, table, name, flags):
    command = [*commands[name], *table(25), *flags.split()]
    whole = sanitized.run(*command, "--json").stdout.splitlines()
    parts = []
    for i in 1, 2, 3:
        sanitized.run(*command, "--shard", f"{i}/3", "--output", "part")
        parts.append(take("part").splitlines())
    assert rows_of(sum(parts, [])) == rows_of(whole)
    assert max(map(len, parts)) - min(map(len, parts)) == 1


def test_a_shard_keeps_the_rows_numbers_and_may_be_empty(sanitized, commands):
    command = [*commands["attack"], *tiny_models.SENTENCES[:2], "--shard"]
    assert sanitized.run(*command, "3/3").stdout.startswith("2: ")
    empty = sanitized.run(*command, "1/3")
    assert empty.stdout == "" and "too few texts" in empty.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *[(f"--shard {bad} a", "I from 1 to N") for bad in ["0/2", "3/2", "1", "1/2x", "1/-1"]],
        ("--shard 1/2", "needs --input FILE"),
        ("--shard 1/2 --successes 3 a", "--successes does not go with --shard"),
    ],
)
def test_wrong_shards(sanitized, commands, flags, message):
    assert message in sanitized.run(*commands["attack"], *flags.split(), status=2).stderr
