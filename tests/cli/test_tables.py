"""Tables of features, through train and predict."""

import csv
import gzip
import json
import random
import shutil
import statistics

import pytest

HEADER = ["serial", "bytes", "proto", "rate", "fixed", "kind", "label"]
FEATURES = ["bytes", "proto", "rate", "fixed"]
QUICK = ["--epochs", 1, "--threads", 1]


def draw_rows(count, seed):
    draw = random.Random(seed)
    rows = []
    for serial in draw.sample(range(100, 100 + count), count):
        kind = draw.choice(["normal", "normal", "worm", "scan"])
        proto = draw.choice(["tcp", "TCP", "udp", "-", ""])
        rate = draw.choice(["", "inf", *(f"{draw.uniform(-9, 9):.3f}" for _ in range(9))])
        rows.append([serial, draw.randrange(9000), proto, rate, 7, kind, int(kind != "normal")])
    return [[str(cell) for cell in row] for row in rows]


TRAINING, TEST = draw_rows(64, 0), draw_rows(12, 1)


def write(path, rows, header=HEADER, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows] if header else rows)
    return path


def stored(folder):
    return json.loads((folder / "config.json").read_text())


def stored_columns(folder):
    return stored(folder)["columns"]


def stored_names(folder):
    return [column["name"] for column in stored_columns(folder)]


@pytest.fixture
def train(buckler, tmp_path):
    def run(*flags, rows=TRAINING, header=HEADER, status=0):
        path = write(tmp_path / "train.csv", rows, header)
        flags = ["--train", path, "--output", tmp_path / "model", *QUICK, *flags]
        return buckler.run("train", *flags, status=status).stderr

    return run


@pytest.fixture(scope="module")
def model(sanitized, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    files = ["--train", write(folder / "a.csv", TRAINING), "--test", write(folder / "b.csv", TEST)]
    notes = sanitized.run("train", *files, "--output", folder / "model", *QUICK).stderr
    assert '"serial", which only tells the rows apart' in notes
    assert '"kind", which gives the label away' in notes
    return folder / "model"


def logits(program, model, path):
    answers = program.json("predict", "--model", model, "--input", path, "--threads", 1)
    return [tuple(answer["logits"]) for answer in answers]


def training_cells(name):
    return [row[HEADER.index(name)] for row in TRAINING]


def training_numbers(name):
    return [float(cell) for cell in training_cells(name) if cell not in ("", "inf")]


def reference_input(name, cell):
    """What docs/tables.md says that the model sees of a cell."""
    if name == "proto":
        known = {known.lower() for known in training_cells(name)}
        return cell.strip().lower() if cell.strip().lower() in known else None
    numbers = training_numbers(name)
    low, high = min(numbers), max(numbers)
    value = statistics.fmean(numbers) if cell in ("", "NA") else float(cell)
    return round(min(max((value - low) / (high - low), 0), 1), 9) if high > low else 0


def test_the_stored_encoding_is_that_of_the_training_rows(model):
    assert stored_names(model) == FEATURES
    for column in stored_columns(model):
        if column["name"] == "proto":
            assert [category.lower() for category in column["categories"]] == [
                "",
                "-",
                "tcp",
                "udp",
            ]
            continue
        numbers = training_numbers(column["name"])
        assert (column["minimum"], column["maximum"]) == (min(numbers), max(numbers))
        assert column["mean"] == pytest.approx(statistics.fmean(numbers), rel=1e-12)


def test_rows_get_equal_logits_just_when_they_encode_alike(buckler, model, tmp_path):
    rates = training_numbers("rate")
    choices = [
        ["-5", "0", "4000", "4e3", "99999", "inf"],
        ["tcp", " Tcp", "udp", "", "icmp", "gre"],
        ["", "NA", statistics.fmean(rates), min(rates), "-inf", max(rates), "50", "1.5"],
        ["7", "8", ""],
    ]
    draw = random.Random(2)
    rows = [[str(draw.choice(cells)) for cells in choices] for _ in range(150)]
    expected = [tuple(map(reference_input, FEATURES, row)) for row in rows]
    found = logits(buckler, model, write(tmp_path / "rows.csv", rows, FEATURES))
    assert 20 < len(set(expected)) < 100
    assert len(set(zip(expected, found, strict=True))) == len(set(expected)) == len(set(found))


def test_saved_forms_give_the_clean_answers(buckler, model, tmp_path):
    clean = write(tmp_path / "clean.csv", TEST)
    commas = [[cell.replace(".", ",") for cell in row] for row in TEST]
    backwards = [name.upper() for name in reversed(HEADER)]
    titled, objects = tmp_path / "titled.csv", tmp_path / "rows.jsonl"
    titled.write_bytes(b"\xef\xbb\xbfFlows\r\n\r\n" + clean.read_bytes())
    objects.write_text("".join(json.dumps(row) + "\n" for row in csv.DictReader(clean.open())))
    expected = logits(buckler, model, clean)
    for path in [
        write(tmp_path / "german.csv", commas, delimiter=";"),
        write(tmp_path / "backwards.tsv", [row[::-1] for row in TEST], backwards, delimiter="\t"),
        titled,
        objects,
    ]:
        assert logits(buckler, model, path) == expected, path.name

    flags = ["predict", "--model", model, "--label-column", "label"]
    piped = buckler.run(*flags, stdin=clean.read_bytes())
    assert piped.stdout.splitlines()[0].endswith(",".join(TEST[0][1:5]))
    assert "of 12)" in piped.stderr


def test_an_unseen_category_gets_one_warning(sanitized, model, tmp_path):
    rows = [[1, proto, 2, 7] for proto in ["tcp", "tcp.", "icmp"]]
    done = sanitized.run(
        "predict", "--model", model, "--input", write(tmp_path / "a.csv", rows, FEATURES)
    )
    [warning] = done.stderr.splitlines()
    assert 'a.csv: row 3: training saw no such category of "proto"' in warning


def test_predict_names_what_is_wrong(sanitized, model, tmp_path):
    def refusal(*arguments, status=1):
        return sanitized.run("predict", "--model", model, *arguments, status=status).stderr

    short = write(tmp_path / "short.csv", [["1", "tcp", "7"]], ["bytes", "proto", "fixed"])
    assert 'short.csv: the model reads a column "rate"' in refusal("--input", short)
    stray = write(tmp_path / "stray.csv", [[1, "tcp", 2, 7], [1, "tcp", "high", 7]], FEATURES)
    assert 'stray.csv: row 3: column "rate": found "high"' in refusal("--input", stray)
    assert "reads a table's rows, not texts" in refusal("a dull film", status=2)


@pytest.mark.parametrize("command", ["detect", "calibrate", "eval"])
def test_a_table_cannot_be_guarded(sanitized, model, command):
    flags = ["--victim", model, "--input", model.parent / "b.csv"]
    assert f"{command} needs a victim of text" in sanitized.run(command, *flags, status=2).stderr


@pytest.mark.parametrize(
    "flags, names",
    [
        (["--label-column", "kind"], FEATURES),
        (["--ignore-columns", "Proto,5"], ["bytes", "rate"]),
        (["--feature-columns", "kind,bytes"], ["bytes", "kind"]),
        (["--feature-columns", "all,serial"], ["serial", *FEATURES]),
    ],
)
def test_flags_choose_the_columns(train, tmp_path, flags, names):
    train(*flags)
    assert stored_names(tmp_path / "model") == names


def test_a_coarser_label_goes_by_its_content_and_a_deciding_number_stays(train, tmp_path):
    sizes = {"normal": [1, 2], "worm": [3, 4], "scan": [5, 6]}
    rows = [[sizes[row[5]][i % 2], row[1], row[6], row[5]] for i, row in enumerate(TRAINING)]
    train(rows=rows, header=["size", "bytes", "hostile", "class"])
    assert stored_names(tmp_path / "model") == ["size", "bytes"]


def test_columns_without_a_header_go_by_number(buckler, train, tmp_path):
    train("--label-column", 7, header=None)
    assert stored_names(tmp_path / "model") == ["2", "3", "4", "5"]
    assert len(logits(buckler, tmp_path / "model", write(tmp_path / "t.csv", TEST, None))) == 12


def test_a_checkpoint_keeps_its_encoding(train, model, tmp_path):
    train("--model", model, rows=[row[::-1] for row in TEST], header=HEADER[::-1])
    assert stored_columns(tmp_path / "model") == stored_columns(model)
    refusal = train("--model", model, "--label-column", "proto", status=2)
    assert 'reads column "proto", so it cannot be the label' in refusal


@pytest.mark.parametrize("column, header", [("kind", HEADER), (6, HEADER), (6, None)])
def test_the_label_column_is_remembered(buckler, train, tmp_path, column, header):
    """The column named "label" holds 0 and 1, which could pass for two of the three kinds."""
    train("--label-column", column, header=header)
    model, test = tmp_path / "model", write(tmp_path / "test.csv", TEST, header)
    assert stored(model)["label_column"] == ("kind" if header else "6")
    answers = buckler.json("predict", "--model", model, "--input", test)
    right = sum(answer["label_name"] == row[5] for answer, row in zip(answers, TEST, strict=True))

    attack = ["attack", "--victim", model, "--recipe", "fgsm", "--epsilon", 0, "--input"]
    [line] = buckler.json(*attack, test)
    assert line["clean_correct"] == right
    predict = ["predict", "--model", model, "--input", test, "--label-map", "worm=worm"]
    assert f"({right} of 12)" in buckler.run(*predict).stderr

    buckler.run("train", "--model", model, "--train", test, "--output", tmp_path / "next", *QUICK)
    assert stored(tmp_path / "next") == stored(model)
    if header:
        renamed = write(tmp_path / "renamed.csv", TEST, [*HEADER[:5], "sort", "label"])
        assert "no row has a label" in buckler.run(*attack, renamed, status=1).stderr
        assert buckler.json(*attack, renamed, "--label-column", "sort") == [line]


def test_a_folder_named_charcnn_lends_a_new_model_nothing(train, model, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "charcnn")
    (tmp_path / "charcnn/training.centres").write_text("junk")
    monkeypatch.chdir(tmp_path)
    train("--loss", "center", rows=[["good", 1], ["dull", 0]], header=["text", "label"])
    assert "columns" not in stored(tmp_path / "model")


def test_training_names_what_is_wrong(train, tmp_path):
    stray = [*TRAINING[:5], [1, "12 kB", "tcp", 1, 7, "scan", 1], *TRAINING[5:]]
    words = 'row 7: column "bytes": found "12 kB", expected a number'
    assert f"train.csv: {words}" in train("--feature-columns", "all", rows=stray, status=1)
    assert f"b.csv: {words}" in train("--test", write(tmp_path / "b.csv", stray), status=1)
    hosts = [[f"host-{row[0]}", *row[1:]] for row in TRAINING]
    refusal = train(rows=hosts, status=1)
    assert 'column "serial": found over 32' in refusal and "--ignore-columns" in refusal
    assert not (tmp_path / "model").exists()


def test_unsw_nb15_needs_no_flags(buckler, data, tmp_path):
    path = data / "unsw_nb15/train.csv.gz"
    buckler.run("train", "--train", path, "--limit", 100, "--output", tmp_path / "model", *QUICK)
    with gzip.open(path, "rt") as file:
        header = next(csv.reader(file))
    assert stored_names(tmp_path / "model") == header[1:-2]


def test_without_data_a_char_cnn_trains_on_ag_news(buckler, tmp_path, monkeypatch):
    (tmp_path / "ag_news").mkdir()
    for name in ["train", "test"]:
        rows = "".join(f'"{1 + i % 4}","Title {i}","Some news"\n' for i in range(8))
        (tmp_path / f"ag_news/{name}.csv.gz").write_bytes(gzip.compress(rows.encode()))
    monkeypatch.chdir(tmp_path)
    [epoch] = buckler.json("train", "--loss", "marg-contr", *QUICK, env={"BUCKLER_DATA": "."})
    assert epoch["test_accuracy"] is not None
    assert stored(tmp_path / "runs/ag_news")["classes"] == 4
    assert "--train FILE with --test" in buckler.run("train", "--test", "a", status=2).stderr
    for other in "some/bert", "charcnn-of-mine":
        assert "--train FILE" in buckler.run("train", "--model", other, status=2).stderr
