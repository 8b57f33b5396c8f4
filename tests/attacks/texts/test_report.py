"""--report on an attack on texts."""

import json

import pytest
from report_page import Page
from textattack_duel import as_jsonl


def test_the_page_shows_what_the_results_hold(sanitized, command, rows, tmp_path):
    marked = [(f"{text} <b>&amp;\u202e", label) for text, label in rows[:60]]
    files = {"report": tmp_path / "page.html", "plots": tmp_path / "plots"}
    flags = command("deepwordbug", input=None, format="jsonl", embedder="none", **files)
    done = sanitized.run(*flags, "--json", stdin=as_jsonl(marked).encode())
    results = [json.loads(line) for line in done.stdout.splitlines()]
    successes = [r for r in results if r["status"] == "successful"]
    page = Page(tmp_path / "page.html")

    printed = [line.split("|")[1:3] for line in done.stderr.splitlines() if line.startswith("|")]
    assert page.tables[0][1:] == [[cell.strip(" :") for cell in row] for row in printed[1:]]
    assert len(successes) > 20 and [example[1:] for example in page.examples] == [
        [r[key].replace("\u202e", r"\u202e") for key in ("original_text", "perturbed_text")]
        for r in successes[:20]
    ]
    for chart, key in zip(page.charts, ["num_queries", "num_words_changed"], strict=True):
        chart.assert_histogram(f"successes ({len(successes)})", [r[key] for r in successes])
    assert {file.name for file in files["plots"].iterdir()} == {"queries.svg", "words-changed.svg"}


@pytest.mark.parametrize("name, pair", [("out.csv", "a <i> partner"), ("out.jsonl", None)])
def test_a_resumed_run_reports_all_its_rows(sanitized, command, tmp_path, name, pair):
    def attack(**flags):
        usual = {"embedder": "none", "offset": 3, "pair": pair, "output": tmp_path / name}
        return sanitized.run(*command("deepwordbug", **usual | flags), "--force")

    def shown(**flags):
        done, page = attack(report=tmp_path / "page.html", **flags), Page(tmp_path / "page.html")
        return "resuming after" in done.stderr, page.tables, page.examples, page.texts("svg")

    _, *whole = shown(limit=12)
    assert whole[1] and all((pair or "") in example[2] for example in whole[1])
    for limit, resumes in (8, True), (15, False):  # the second has too many rows, and is replaced
        attack(limit=limit)
        (tmp_path / name).rename(tmp_path / f"{name}.partial")
        assert shown(limit=12) == (resumes, *whole)


def test_a_run_that_attacks_nothing_says_so(sanitized, command, tmp_path):
    sanitized.run(*command("deepwordbug", input=None, report=tmp_path / "page.html"), "?!")
    page = Page(tmp_path / "page.html")
    assert "No text was attacked" in page.texts("p")[1] and page.charts == page.examples == []
    assert ["Attack success rate", "n/a"] in page.tables[0]


def test_a_bad_destination_stops_the_run_before_it_starts(sanitized, command, tmp_path):
    (tmp_path / "file").touch()
    for flags, status, words in [
        ({"report": tmp_path / "absent/page.html"}, 1, "No such file"),
        ({"plots": tmp_path / "file/plots"}, 1, "Not a directory"),
        ({"report": tmp_path / "same", "output": tmp_path / "same"}, 2, "are both"),
    ]:
        done = sanitized.run(*command("pwws", **flags), status=status)
        assert words in done.stderr and done.stdout == ""
