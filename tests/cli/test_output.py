"""Results are never lost, and texts never act on a terminal."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

HOSTILE = "a\x1b[2J\x9b\u202e\u2066\r\x07b"
SPELLED = r"a\x1b[2J\u009b\u202e\u2066\r\x07b"
MAX_PROB = ["--detector", "max-prob", "--fpr", "0.5"]

# Blank rows, more than a pipe and a first look hold. Whoever has taken them is well under way.
PADDING = (b" " * 1023 + b"\n") * 2048


@pytest.fixture
def predict(victim):
    return ["predict", "--model", victim]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def files():
    return sorted(path.name for path in Path().iterdir())


def test_a_file_holds_the_json_lines_and_what_made_them(sanitized, predict, victim, texts):
    assert sanitized.run(*predict, "--seed", 7, "--output", "out", *texts).stdout == ""
    rows = read_rows("out")
    run = rows[0].pop("run")
    assert rows == sanitized.json(*predict, *texts) and files() == ["out"]
    assert f"buckler {run['version']}\n" == sanitized.run("--version").stdout
    assert run["seed"] == 7 and run["options"]["model"] == str(victim)


def test_result_files_and_guards_agree_on_fingerprints(sanitized, predict, models, mlm):
    sanitized.run(
        "calibrate", *models, "--detector", "mlmd", "--fpr", 0.5, "--output", "guard", "a", "b"
    )
    sanitized.run(*predict, "--output", "victim", "a")
    sanitized.run("fill", "--mlm", mlm, "--output", "mlm", "a <mask>")
    guard = json.loads(Path("guard").read_text())
    for role in "victim", "mlm":
        assert read_rows(role)[0]["run"][f"{role}_fingerprint"] == guard[f"{role}_fingerprint"]


@pytest.mark.parametrize("existing", ["out", "out.partial"])
def test_a_file_is_replaced_only_by_force(sanitized, predict, existing):
    Path(existing).write_text("precious " * 1000)
    done = sanitized.run(*predict, "--output", "out", "a", status=1)
    assert f"{existing}: already exists" in done.stderr
    assert Path(existing).read_text() == "precious " * 1000
    sanitized.run(*predict, "--output", "out", "--force", "a")
    assert len(read_rows("out")) == 1 and files() == ["out"]


@pytest.mark.parametrize(
    "arguments",
    ["predict --output", "calibrate --output", "eval --output", "eval --report", "eval --scores"],
)
def test_a_bad_destination_is_refused_before_any_model_is_opened(sanitized, arguments):
    Path("in").write_text("a text\n")
    Path("alias").symlink_to("in")
    command, flag = arguments.split()
    run = [command, "--model" if command == "predict" else "--victim", "./absent", "--input", "in"]
    assert "is the input" in sanitized.run(*run, "--force", flag, "alias", status=1).stderr
    assert "no/out: No such file" in sanitized.run(*run, flag, "no/out", status=1).stderr
    assert Path("in").read_text() == "a text\n" and files() == ["alias", "in"]


def test_standard_input_is_not_replaced(sanitized, predict):
    Path("in").write_text("a text\n")
    with Path("in").open() as source:
        run = [sanitized.path, *predict, "--force", "--output", "in"]
        assert subprocess.run(run, stdin=source, check=False).returncode == 1
    assert Path("in").read_text() == "a text\n"


def test_a_failed_run_keeps_its_rows_and_the_earlier_results(sanitized, predict):
    Path("out").write_text("earlier")
    done = sanitized.run(*predict, "--output", "out", "--force", stdin=b"a\nb\n\xff\n", status=1)
    assert "the finished rows are in out.partial" in done.stderr
    assert len(read_rows("out.partial")) == 2 and Path("out").read_text() == "earlier"


def test_a_run_that_finishes_no_row_leaves_nothing(sanitized):
    sanitized.run("predict", "--model", "./absent", "--output", "out", "a", status=1)
    assert files() == []


def test_a_write_error_leaves_only_whole_rows(sanitized, predict, texts):
    done = subprocess.run(
        [sanitized.path, *predict, "--output", "out", *texts],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and "File too large" in done.stderr
    assert files() == ["out.partial"] and 0 < len(read_rows("out.partial")) < len(texts)


def test_a_full_disk_on_standard_output_is_an_error(sanitized, predict):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sanitized.path, *predict, "a"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 1 and b"standard output: No space left" in done.stderr


def test_an_interrupted_run_keeps_its_rows_from_a_second_run(sanitized, predict):
    run = [*predict, "--force", "--output", "out"]
    with subprocess.Popen(
        [sanitized.path, *run], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as first:
        first.stdin.write(b"the film\n")
        partial, deadline = Path("out.partial"), time.monotonic() + 60
        while not (partial.exists() and partial.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert "another run is writing" in sanitized.run(*run, "a", status=1).stderr
        first.terminate()
        assert first.wait() == -signal.SIGTERM and b"out.partial" in first.stderr.read()
    assert files() == ["out.partial"] and len(read_rows("out.partial")) == 1


def attack_on(victim):
    return ["attack", "--victim", victim, "--recipe", "deepwordbug", "--embedder", "none"]


def start_on_a_pipe(program, *arguments):
    return subprocess.Popen(
        [program.path, *arguments], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    )


@pytest.mark.parametrize("name", ["guard", "summary", "plots/queries.svg"])
def test_a_file_that_appears_during_the_run_is_kept_and_so_is_ours(sanitized, victim, name):
    calibrate = ["calibrate", "--victim", victim, *MAX_PROB]
    run = {
        "guard": [*calibrate, "--output", name],
        "summary": [*attack_on(victim), "--summary", name],
    }.get(name, [*attack_on(victim), "--plots", "plots"])
    with start_on_a_pipe(sanitized, *run, "--format", "jsonl") as process:
        process.stdin.write(b'{"text": "a fine film"}\n' * 2 + PADDING)
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("theirs")
        said = process.communicate()[1].decode()
    assert process.returncode == 1 and f"{name}: already exists" in said
    (ours,) = Path().glob(f"{name}.*")
    assert Path(name).read_text() == "theirs" and f"result is in {ours}" in said
    assert ours.read_text().startswith(("{", "<svg"))


def test_rows_that_another_run_took_away_are_not_resumed(sanitized, victim):
    run = [*attack_on(victim), "--format", "jsonl", "--output", "out"]
    row = b'{"text": "a fine film"}\n'
    sanitized.run(*run, stdin=2 * row)
    Path("out").rename("out.partial")
    with start_on_a_pipe(sanitized, *run) as process:
        process.stdin.write(row + PADDING)
        Path("out.partial").unlink()
        said = process.communicate(row)[1]
    assert process.returncode == 1 and b"changed while its rows" in said and "out" not in files()


@pytest.mark.parametrize("arguments", ["detect --output", "eval --output", "eval --scores"])
def test_a_guard_is_not_replaced_by_results(sanitized, victim, arguments):
    Path("in").write_text("a text\n")
    run = ["--victim", victim, "--input", "in"]
    sanitized.run("calibrate", *run[:2], *MAX_PROB, "--output", "guard", "a", "b")
    command, flag = arguments.split()
    done = sanitized.run(command, *run, "--guard", "guard", flag, "./guard", "--force", status=2)
    assert f"{flag} and --guard are both" in done.stderr


def run_with_closed(stream, program, *arguments):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    done = subprocess.run([program.path, *arguments], **streams, text=True, check=False)
    os.close(writer)
    return done


def test_a_closed_pipe_ends_a_run_quietly_and_its_rows_are_kept(sanitized, predict, victim, texts):
    done = run_with_closed("stdout", sanitized, *predict, "a")
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")
    run = [*attack_on(victim), "--output", "out", *texts[:3]]
    done = run_with_closed("stdout", sanitized, *run)
    assert done.returncode == -signal.SIGPIPE and "rows are in out.partial" in done.stderr
    assert "resuming after the 1 row" in sanitized.run(*run).stderr and len(read_rows("out")) == 3


def test_a_closed_pipe_loses_no_finished_work(sanitized, victim, texts):
    Path("in.csv").write_text(f"text,label\n{texts[0]},0\n{texts[1]},1\n")
    run = [*attack_on(victim), "--input", "in.csv", "--json", "--output", "out", "--summary", "sum"]
    run_with_closed("stderr", sanitized, *run)
    run = ["attack", "--victim", victim, "--recipe", "fgsm", "--epsilon", "1", "--input", "in.csv"]
    run_with_closed("stdout", sanitized, *run, "--report", "page")
    assert files() == ["in.csv", "out", "page", "sum"]


def test_each_line_is_answered_before_the_next_is_written(sanitized, predict, texts):
    with subprocess.Popen(
        ["timeout", "60", sanitized.path, *predict],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        for text in ["a", *texts[:4]]:
            process.stdin.write(text.encode() + b"\n")
            assert process.stdout.readline().decode().endswith(f"  {text}\n")


def test_a_large_input_is_stamped_without_being_held(sanitized, victim):
    with Path("in.txt").open("w") as file:
        file.write("a fine film\n" * 200_000)
        file.truncate(256 << 20)
    run = ["detect", "--victim", victim, "--detector", "max-prob", "--input", "in.txt"]
    with subprocess.Popen(
        [sanitized.path, *run, "--output", "/dev/stdout"], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 200_000


def test_texts_labels_and_names_are_spelled_out(sanitized, predict, victim, models):
    config = shutil.copytree(victim, Path("copy")) / "config.json"
    names = {"id2label": {0: HOSTILE, 1: HOSTILE + "!"}, "label2id": {}}
    config.write_text(json.dumps(json.loads(config.read_text()) | names))
    assert sanitized.run("predict", "--model", "./copy", "a").stdout.startswith(SPELLED)
    assert sanitized.run(*predict, HOSTILE).stdout.endswith(f"  {SPELLED}\n")
    assert SPELLED in sanitized.run(*predict, "--input", HOSTILE, status=1).stderr
    for flags in [], ["--json"]:
        printed = sanitized.run("detect", *models, *flags, HOSTILE).stdout
        assert printed.replace("\n", "").isprintable()


def on_terminal(program, *arguments, **env):
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    subprocess.run([program.path, *arguments], stdout=terminal, env=env, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    return shown


def test_colour_is_for_people_at_a_terminal(sanitized, predict):
    assert "\x1b[1m" in on_terminal(sanitized, *predict, "a")
    assert "\x1b" not in on_terminal(sanitized, *predict, "a", NO_COLOR="1")
    assert "\x1b" not in on_terminal(sanitized, *predict, "a", "--json")
    assert "\x1b" not in sanitized.run(*predict, "a").stdout
