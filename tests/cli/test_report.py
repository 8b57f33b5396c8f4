"""The parts of a report, filled through write_report.c and read back by other parsers."""

import json
import math
import random
import re
from xml.etree import ElementTree

import pytest
from report_page import Page, corners, text_of

NAN = math.nan
FRAME = ["chart", "A title", "across", "up"]


@pytest.fixture
def write(sanitized, tmp_path):
    program = sanitized.beside("tests/cli/write_report")

    def run(*calls, flags=("--force",), status=0):
        (tmp_path / "calls.json").write_text(json.dumps(calls))
        files = ["--report", tmp_path / "page.html", "--plots", tmp_path / "new/plots"]
        done = program.run("--input", tmp_path / "calls.json", *files, *flags, status=status)
        return (Page(tmp_path / "page.html"), done.stdout) if status == 0 else done.stderr

    return run


def test_a_table_is_aligned_and_has_no_nan(write):
    cells = ["日本語", [0.83, 0.79, 0.87], "12", "a", [NAN, 0, 1], "7", "b", [-1e-9, NAN, 1], "0"]
    page, text = write(["table", "Set|Accuracy|Pairs", [*cells, "c", [math.inf]]])
    assert text.splitlines()[3:] == [
        "Set                   Accuracy  Pairs",
        "日本語  0.830 (0.790 to 0.870)     12",
        "a           -                       7",
        "b       0.000                       0",
        "c           -",
    ]
    assert page.tables[0][1::3] == [["日本語", "0.830 (0.790 to 0.870)", "12"], ["c", "-", ""]]


@pytest.mark.parametrize(
    "hostile, shown",
    [
        ("</title></svg><script>alert(1)</script>", None),
        ("\"'><img src=x onerror=f()><!--&lt;]]>%s", None),
        ("a\x1b[2J\x9b\r\n\x7f", r"a\x1b[2J\u009b\r\n\x7f"),
        ("a\u202eb\u2066\u200b\u200d\xad", r"a\u202eb\u2066\u200b\u200d\u00ad"),
        ("\ufeff\u3164\ufe0f\uffff\U000e0041", r"\ufeff\u3164\ufe0f\uffff\U000e0041"),
    ],
)
def test_hostile_text_stays_text_wherever_it_goes(write, tmp_path, hostile, shown):
    shown = shown or hostile
    frame, series = ["../a b", hostile, hostile, hostile], {hostile: [[0, 1]], "b": [[0, 2]]}
    page, text = write(
        ["heading", hostile],
        ["paragraph", hostile],
        ["table", hostile, [hostile]],
        ["example", hostile, hostile, f"{hostile} {hostile}\0"],
        ["lines", frame, series],
        ["bars", ["bars", *frame[1:]], series, [hostile]],
        ["histograms", ["histograms", *frame[1:]], {hostile: [1], "b": [2]}],
        flags=["--", hostile],
    )
    for tag in "title", "h1", "h2", "p", "th", "td":
        assert page.texts(tag)[0] == shown
    assert page.examples == [[shown, shown, f"{shown} {shown}\\x00"]]
    assert text.count(shown) == 5 and text.isascii()

    files = sorted((tmp_path / "new/plots").iterdir())
    assert [file.name for file in files] == ["---a-b.svg", "bars.svg", "histograms.svg"]
    for file, chart in zip(files, page.charts, strict=True):
        svg = ElementTree.parse(file).getroot()
        words = [element.text for element in svg.findall(".//{*}text")]
        assert words == [element.text for element in chart.svg.iter("text")]
        assert shown in chart.series and shown in words
        tags = {element.tag.split("}")[1] for element in svg.iter()}
        assert tags == {"svg", "title", "style", "rect", "g", "path", "text"}


@pytest.mark.parametrize(
    "original, perturbed, removed, added",
    [
        ("a good, good film", "a good, fine film", ["good"], ["fine"]),
        ("it is not bad at all", "it is bad at a ll", ["not ", "all"], ["a ll"]),
        ("so great", "so grea\u200bt", ["great"], [r"grea\u200bt"]),
        ("这部电影很好看", "这部电影很难看", ["好"], ["难"]),
        ("same", "same", [], []),
        ("", "new", [], ["new"]),
    ],
)
def test_only_changed_words_are_marked(write, original, perturbed, removed, added):
    page, _ = write(["example", "", original, perturbed])
    assert (page.texts("del"), page.texts("ins")) == (removed, added)


def test_what_is_unmarked_is_the_same_in_both_texts(write):
    draw = random.Random(0)
    pairs = [
        ["".join(draw.choices("ab é.", k=draw.randrange(30))) for _ in "ab"] for _ in range(200)
    ]
    page, _ = write(*(["example", "", *pair] for pair in pairs))
    assert [example[1:] for example in page.examples] == pairs
    for figure in page.root.iter("figure"):
        old, new = ("".join([p.text or "", *(m.tail or "" for m in p)]) for p in figure.iter("p"))
        assert old == new


def test_long_examples_are_cut_down_to_their_changes(write, tmp_path):
    words = " ".join(f"w{i}" for i in range(100_000))
    perturbed = words.replace("w50000 ", "one more ").replace("w50400", "x")
    page, _ = write(["example", "", words, perturbed], ["example", "", "a" * 10**6, "b" * 10**6])
    assert page.texts("del")[:2] == ["w50000", "w50400"]
    assert page.texts("ins")[:2] == ["one more", "x"]
    assert len(page.texts("del")) == 3 and len(page.examples[0][1]) < 1000
    assert (tmp_path / "page.html").stat().st_size < 500_000


@pytest.mark.parametrize("scale, shift", [(1, 0), (1e-7, 0), (3e4, -2e4), (1, 500), (1e40, 0)])
def test_lines_and_their_intervals_go_through_the_data(write, scale, shift):
    draw = random.Random(1)

    def point(x):
        y = draw.random()
        return [shift + scale * v for v in (x, y, y - 0.1, y + 0.2)]

    series = {name: [point(x / 7) for x in range(6)] for name in "ab"}
    (chart,) = write(["lines", FRAME, series])[0].charts
    for name, points in series.items():
        chart.assert_through(name, "line", points)
        band = [(p[0], p[3]) for p in points] + [(p[0], p[2]) for p in points[::-1]]
        chart.assert_through(name, "interval", band)


def test_a_line_breaks_at_a_missing_point_and_is_never_cut_off(write):
    points = [[1, 0.5], [2, 0.6], [3, NAN], [4, 1.5], [5, math.inf], [NAN, 9]]
    (chart,) = write(["lines", [*FRAME, 0, 1], {"a": points}])[0].charts
    chart.assert_through("a", "line", [points[i] for i in (0, 1, 3)])
    assert re.findall("[ML]", chart.series["a"].find("path").get("d")) == ["M", "L", "M"]
    assert [t.text for t in chart.svg.findall("text[@class='across']")] == ["1", "2", "3", "4"]


def test_bars_start_at_zero_and_a_missing_one_is_not_zero(write):
    series = {"a": [[1, 0.5, 0.4, 0.7], [0, 0.9]], "none": [], "b": [[0, -0.25], [1, NAN]]}
    (chart,) = write(["bars", FRAME, series, ["first", "second"]])[0].charts
    bars = [corners(path) for path in chart.svg.findall("g/path[@class='bar']")]
    chart.assert_at("across", [bar[:2, 0] for bar in bars], [[0, 0.9], [0, -0.25], [0, 0.5]])
    whisker = corners(chart.svg.find("path[@class='interval']"))
    chart.assert_at("across", whisker[[0, -1], 0], [0.4, 0.7])
    labels = [text.text for text in chart.svg.findall("text[@class='value']")]
    assert labels == ["0.900", "-0.250", "0.500", "-"] and "none" not in text_of(chart.svg)


@pytest.mark.parametrize(
    "value",
    [
        lambda draw: draw.randrange(21) / 20,
        lambda draw: draw.randrange(1, 6),
        lambda draw: 10 * int(draw.expovariate(0.05)),
        lambda draw: round(draw.gauss(-3, 1), 1),
        lambda draw: 0.5,
        lambda draw: 0,
    ],
)
def test_histograms_hold_each_samples_shares(write, value):
    draw = random.Random(2)
    samples = {name: [value(draw) for _ in range(size)] for name, size in [("a", 300), ("b", 7)]}
    given = {name: [*values, NAN, -math.inf] for name, values in samples.items()}
    (chart,) = write(["histograms", FRAME, given | {"c": []}])[0].charts
    assert list(chart.series) == ["a", "b"]
    for name, values in samples.items():
        chart.assert_histogram(name, values)


def test_what_is_empty_is_left_out(write, tmp_path):
    calls = [
        ["heading", "Charts"],
        ["table", "a|b", []],
        ["histograms", FRAME, {"a": [NAN], "b": []}],
    ]
    for kind in "lines", "bars":
        calls += [[kind, FRAME, data, ["x"]] for data in ({}, {"a": []}, {"a": [[0, NAN]]})]
    page, text = write(*calls)
    assert (page.tables, page.charts, text) == ([], [], "Title\n=====\n")
    assert list((tmp_path / "new/plots").iterdir()) == []


def test_extreme_values_give_sound_charts(write):
    """Page checks that every place is a number, and that all text is inside its chart."""
    draw = random.Random(3)
    extremes = [0, -0.0, 1, 1 + 1e-15, 1 + 1e-5, 5e-324, 1e-99, -1e99, 1e308, 2**53, 1e7, NAN]
    calls = []
    for _ in range(150):
        values = draw.choices(draw.sample(extremes, 3), k=8)
        frame, points = [*FRAME, *draw.choices(extremes, k=2)], [values[:4], [0, *values[4:7]]]
        calls += [["lines", frame, {"a": points}], ["bars", frame, {"a": points}, ["x" * 90]]]
        calls += [["histograms", frame, {"a": values}]]
    page, _ = write(*calls)
    assert len(page.charts) > 300 and not re.search("nan|inf", " ".join(page.texts("text")))


def test_nothing_is_replaced_without_force(write, tmp_path):
    write(["lines", FRAME, {"a": [[0, 1]]}], flags=[])
    assert "page.html: already exists" in write(flags=[], status=1)
    (tmp_path / "page.html").unlink()
    assert "already holds chart.svg" in write(flags=[], status=1)
    (tmp_path / "page.html").symlink_to("calls.json")
    assert "--report and --input are both" in write(status=1)
