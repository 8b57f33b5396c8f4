"""Help, wrong usage and exit statuses. None of these may need a model."""

import re
import subprocess
from pathlib import Path

import pytest

COMMANDS = [
    "detect",
    "calibrate",
    "eval",
    "attack",
    "train",
    "reproduce",
    "predict",
    "fill",
    "embed",
    "tokenize",
    "download",
    "serve",
]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))


def test_overview_lists_every_command(sanitized):
    assert re.findall(r"^  (\w+)  ", sanitized.run("--help").stdout, re.MULTILINE) == COMMANDS


def test_version(sanitized):
    assert re.fullmatch(r"buckler \d+\.\d+\.\d+\n", sanitized.run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_with_an_example_and_its_flags_are_in_the_manual(sanitized, command):
    done = sanitized.run(command, "--help")
    *_, heading, example = done.stdout.splitlines()
    assert heading == "Example:" and example.startswith(f"  buckler {command} ")
    assert done.stderr == "" and "\x1b" not in done.stdout

    docs = Path(__file__).parents[2] / "docs"
    manual = "".join(page.read_text() for page in docs.glob("*.md"))
    flags = re.findall(r"^  (--[\w-]+)", done.stdout, re.MULTILINE)
    assert flags and [flag for flag in flags if f"`{flag}" not in manual] == []


def test_mlmd_eval_is_eval(sanitized):
    started_as = subprocess.check_output(["./mlmd_eval", "--help"], executable=sanitized.path)
    expected = sanitized.run("eval", "--help").stdout.replace("buckler eval", "mlmd_eval")
    assert started_as.decode() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "expected a command"),
        ("classify", "'classify' is not a command"),
        ("predict --top 3 a", "'--top' is not an option of predict"),
        ("predict -happy", "put -- before a text"),
        ("predict --model", "--model needs a value"),
        ("predict --model= a", "--model is empty"),
        ("predict --model a --model b c", "--model is given twice"),
        ("predict --precision fp16 a", "--precision fp16 is not supported"),
        ("predict --precision fp a", "--precision fp is not supported"),
        ("predict --threads 0 a", "--threads is '0'"),
        ("predict --limit -1 a", "--limit is '-1'"),
        ("predict --limit 2x a", "--limit is '2x'"),
        ("predict --seed 18446744073709551616 a", "--seed is"),
        ("predict --format xml", "--format xml is not supported"),
        ("predict --header --no-header", "--header and --no-header"),
        ("predict --input texts.txt a", "--input is for a file"),
        ("detect --threshold nan a", "--threshold is 'nan'"),
        ("detect --threshold 7 a", "found the threshold 7"),
        ("calibrate --fpr 1.5 a", "1.5"),
        ("eval", "expected an attack log"),
        ("eval log.csv", "found 'log.csv', expected only options"),
        ("eval --input - --report same --output same", "are both same"),
    ],
)
def test_wrong_usage(sanitized, arguments, message):
    done = sanitized.run(*arguments.split(), status=2)
    assert message in done.stderr and "--help" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("command", ["predict", "calibrate", "eval"])
def test_a_missing_input_fails_before_any_model_is_sought(sanitized, tmp_path, command):
    done = sanitized.run(command, "--input", tmp_path / "absent.csv", status=1)
    assert done.stderr == f"buckler: error: {tmp_path}/absent.csv: No such file or directory\n"


def test_too_few_texts_fail_before_any_model_is_sought(sanitized):
    done = sanitized.run("calibrate", "one", "two", status=1)
    assert "20" in done.stderr and "download" not in done.stderr


def test_a_model_that_is_not_cached_is_sought(sanitized):
    done = sanitized.run("predict", "--model", "some/model", "a", status=1)
    sought, failure = done.stderr.splitlines()
    assert "some/model is neither a folder nor in the cache" in sought
    assert "HF_HUB_OFFLINE" in failure
