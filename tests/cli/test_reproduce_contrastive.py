"""`reproduce marginal-contrastive` on tiny data: really run, and with made-up results whose right
account is known."""

import collections
import csv
import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import ranks
from mock_hub import wait_until
from scipy import stats

TEXT_SETS = ["ag_news", "dbpedia", "yelp_full", "enron_spam"]
SCORERS = ["random", "gradient", "replace-one", "temporal-head", "temporal-tail", "combined"]
TEST_ROWS = 120
Z = stats.norm.ppf(0.975)

Step = collections.namedtuple("Step", "words flags data loss adversarial seed attack strength")
STEP_NAME = r"(\w+)-(ce|center|marginal|marg-contr)(-adversarial)?-seed(\d)(?:-([a-z-]+)-(\d+))?-"


@pytest.fixture(scope="module")
def tiny_data(tmp_path_factory):
    """Sorted by class, as the real files may be."""
    folder = tmp_path_factory.mktemp("data")
    draw = np.random.default_rng(0)
    for name in ["unsw_nb15", *TEXT_SETS]:
        (folder / name).mkdir()
        for part, count in ("train", 24), ("test", TEST_ROWS):
            labels = sorted(i % 2 for i in range(count))
            if name == "unsw_nb15":
                rows = [["dur", "proto", "rate", "label"]]
                rows += [[y + draw.random(), draw.choice(["tcp", "udp"]), 2, y] for y in labels]
            else:
                rows = [
                    [y + 1, ["so cold", "so warm"][y], f"{name} {i}"] for i, y in enumerate(labels)
                ]
            with gzip.open(folder / name / f"{part}.csv.gz", "wt", newline="") as file:
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return folder


class Study:
    def __init__(self, program, data, cache):
        self.program, self.cache, self.env = program, cache, {"BUCKLER_DATA": str(data)}
        self.command = ["reproduce", "marginal-contrastive", "--cache", cache, "--threads", 1]

    def run(self, flags="", status=0):
        return self.program.run(*self.command, *flags.split(), env=self.env, status=status)

    def steps(self, flags=""):
        """Those that are left."""
        steps = []
        for words in map(shlex.split, self.run(f"{flags} --dry-run").stdout.splitlines()):
            given = {a[2:]: b for a, b in zip(words, words[1:], strict=False) if a[:2] == "--"}
            data, loss, adv, seed, attack, size = re.match(
                STEP_NAME, Path(given["output"]).name
            ).groups()
            steps.append(
                Step(words, given, data, loss, bool(adv), int(seed), attack, int(size or 0))
            )
        return steps

    def account(self, flags=""):
        text = " ".join(self.run(f"{flags} --so-far").stdout.split())
        assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
        return text

    def settings(self, flags=""):
        lines = map(json.loads, self.run(f"{flags} --so-far --json").stdout.splitlines())
        return {key_of(line): line for line in lines}

    def make_up(self, accuracy, flags="", keep=lambda step: True):
        """Finishes the steps with that chance of a right answer, and returns each one's rows. A row
        is about as hard for every model."""
        draw = np.random.default_rng(1)
        hardness, outcomes = draw.random(TEST_ROWS), {}
        for step in filter(keep, self.steps(flags)):
            path = Path(step.flags["output"])
            path.parent.mkdir(exist_ok=True)
            if step.attack is None:
                path.mkdir()
                Path(f"{path}.runs").write_text("done 1.0\n")
                continue
            right = hardness + 0.02 * draw.standard_normal(TEST_ROWS) < accuracy(step)
            right = right[: int(step.flags["limit"])]
            path.write_text("".join(json.dumps(line) + "\n" for line in self.lines(step, right)))
            key = (step.data, step.loss, step.adversarial, step.attack, step.strength)
            outcomes.setdefault(key, {})[step.seed] = right
        return {key: np.array([rows[s] for s in sorted(rows)]) for key, rows in outcomes.items()}

    def lines(self, step, right):
        if "fates" in step.flags:
            return [{"fates": ["robust" if r else "fooled" for r in right]}]
        with next(self.cache.glob(f"texts/{step.data}-test-*")).open() as file:
            rows = csv.DictReader(file) if step.data == "unsw_nb15" else map(json.loads, file)
            answers = [int(row["label"]) ^ (not r) for row, r in zip(rows, right, strict=False)]
        if step.words[1] == "predict":
            return [{"label": answer} for answer in answers]
        texts = {"original_text": "a fine day", "perturbed_text": "a <script> day"}
        return [{**texts, "perturbed_output": answer} for answer in answers]


def key_of(line):
    strength = round(line["epsilon"] * (255 if line["dataset"] == "unsw_nb15" else 1))
    adversarial = line["training"] == "adversarial"
    return line["dataset"], line["loss"], adversarial, line["attack"], strength


@pytest.fixture
def study(buckler, tiny_data, tmp_path):
    return Study(buckler, tiny_data, tmp_path / "cache")


def world(bonus):
    """Attacks leave 40%, or 70% after adversarial training, and `bonus` more with marg-contr."""

    def accuracy(step):
        if step.attack == "none":
            return 0.95
        return 0.4 + 0.3 * step.adversarial + (step.loss == "marg-contr") * bonus(step)

    return accuracy


# ---- The plan ----


def test_every_loss_is_trained_and_attacked_alike(study):
    steps = study.steps()
    models = [s for s in steps if s.attack is None]
    counts = collections.Counter(s.data for s in models)
    assert counts == {"unsw_nb15": 24, "ag_news": 9, "dbpedia": 2, "yelp_full": 2, "enron_spam": 2}
    assert list(counts)[:2] == ["unsw_nb15", "ag_news"]

    own = {"loss", "output", "victim", "model", "input", "restarts"}
    variants = collections.defaultdict(set)
    for s in steps:
        flags = frozenset((k, v) for k, v in s.flags.items() if k not in own or "texts/" in v)
        variants[s.data, s.adversarial, s.seed, s.attack, s.strength].add(flags)
    assert all(len(flags) == 1 for flags in variants.values())

    for s in steps:
        if s.attack == "restarts":  # each of which climbs every loss that the model has
            assert int(s.flags["restarts"]) * (1 + (s.loss in ("center", "marg-contr"))) == 8
        if s.attack == "transfer":
            source = Path(s.flags.get("transfer-from", s.flags["input"])).name
            assert re.match(rf"{s.data}-ce(-adversarial)?-seed{(s.seed + 1) % 3}-", source)


def test_narrowing(study):
    everything = [s.words for s in study.steps()]
    steps = study.steps("--victim marg-contr --attack fgsm --attack combined")
    assert {s.loss for s in steps} == {"marg-contr"}
    assert {s.attack for s in steps} == {None, "none", "fgsm", "combined"}
    assert all(s.words in everything for s in steps)
    assert {s.data for s in study.steps("--victim center")} == {"unsw_nb15"}
    assert {s.attack for s in study.steps("--dataset dbpedia")} == {None, "none", *SCORERS}
    assert "no setting" in study.run("--dataset dbpedia --attack pgd", status=1).stderr
    assert "expected ce|" in study.run("--victim lstm", status=2).stderr
    assert study.steps("--profile paper --dataset dbpedia")[0].flags["epochs"] == "100"


def test_a_table_is_sampled_at_random(study, tiny_data):
    sample = study.steps("--dataset unsw_nb15 --limit 40")[1].flags["input"]
    header, *rows = Path(sample).read_text().splitlines()
    whole = gzip.decompress((tiny_data / "unsw_nb15/test.csv.gz").read_bytes()).decode().split()
    assert header == whole[0] and len(set(rows)) == 40 and set(rows) < set(whole[1:])
    assert 12 <= sum(row.endswith('"1"') for row in rows) <= 28


def test_a_table_without_class_numbers_is_refused_before_training(buckler, tmp_path):
    (tmp_path / "unsw_nb15").mkdir()
    table = gzip.compress(b"a,b,c,label\n1,2,3,0\n,,,\n4,5,6,attack\n")
    for part in "train", "test":
        (tmp_path / f"unsw_nb15/{part}.csv.gz").write_bytes(table)
    message = Study(buckler, tmp_path, tmp_path / "cache").run("--victim center", status=1).stderr
    assert "test.csv.gz" in message and "no class number" in message and "step 1" not in message


# ---- Real runs ----


def test_ranks_share_the_steps_and_go_on_after_a_kill(study):
    flags = "--dataset unsw_nb15 --victim ce --attack fgsm --limit 6"
    planned = {Path(step.flags["output"]) for step in study.steps(flags)}
    words = ranks.launch(study.program, 2, *study.command, *flags.split())
    ranks.kill_midway(words, 1, lambda: any(study.cache.glob("*/*.runs")), study.env)
    assert "on rank 1" in ranks.run(words, env=study.env).stderr
    assert {line["status"] for line in study.settings(flags).values()} == {"done"}
    assert all(Path(f"{path}.runs").read_text().count("done") <= 1 for path in planned)
    assert all(path.exists() for path in planned)


def test_shards_divide_the_last_steps_and_each_has_all_that_it_needs(study):
    whole, *parts = (study.steps(flags) for flags in ["", "--shard 1/2", "--shard 2/2"])
    assert all(step in whole for part in parts for step in part)
    for step in whole:
        owners = [part for part in parts if step in part]
        assert len(owners) == 1 or (owners and step.words[1] == "train")
        needs = {step.flags.get(key) for key in ["victim", "model", "transfer-from"]}
        made = {other.flags["output"] for other in owners[0]}
        assert needs - {None, "charcnn"} <= made
    assert all(len(part) < 0.7 * len(whole) for part in parts)


def test_a_killed_run_resumes_without_repeating_work(study):
    flags = "--dataset unsw_nb15 --victim ce --limit 6"
    command = [study.program.path, *map(str, study.command), *flags.split()]
    with subprocess.Popen(command, env=os.environ | study.env, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and len(list(study.cache.glob("robustness/*.jsonl"))) < 4:
            time.sleep(0.01)
        first.kill()
    finished = {path: path.stat().st_mtime_ns for path in study.cache.glob("robustness/*.jsonl")}
    assert "partial" in {x["status"] for x in study.settings(flags).values()} or study.steps(flags)

    study.run(flags)
    assert len(finished) >= 4 and all(p.stat().st_mtime_ns == t for p, t in finished.items())
    assert all(path.read_text().count("done") <= 1 for path in study.cache.glob("*/*.runs"))
    settings = study.settings(flags)
    assert {line["status"] for line in settings.values()} == {"done"}
    for attack in "fgsm", "pgd", "restarts", "transfer":
        files = sorted(study.cache.glob(f"robustness/unsw_nb15-ce-seed?-{attack}-16-*.jsonl"))
        results = [json.loads(path.read_text()) for path in files]
        line = settings["unsw_nb15", "ce", False, attack, 16]
        assert line["seed_accuracies"] == pytest.approx([r["accuracy"] for r in results])
    clean = settings["unsw_nb15", "ce", False, "none", 0]["seed_accuracies"]
    assert clean == pytest.approx([r["clean_accuracy"] for r in results])


def start_training(study, flags):
    """The run, and its first step once that has made its folder."""
    command = [study.program.path, *map(str, study.command), *flags.split()]
    folder = Path(study.steps(flags)[0].flags["output"])
    run = subprocess.Popen(command, env=os.environ | study.env, stderr=subprocess.PIPE, text=True)
    wait_until(folder.exists)
    return run, int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())


def test_a_deleted_victim_is_not_done_until_it_is_trained_again(study):
    flags = "--dataset dbpedia --victim ce --attack random --profile paper"
    study.make_up(world(lambda step: 0), flags, keep=lambda step: step.attack is None)
    next(study.cache.glob("victims/*/")).rmdir()
    run, _ = start_training(study, flags)
    run.kill()
    run.communicate()
    assert study.steps(flags)[0].words[1] == "train"


def test_a_step_that_crashes_does_not_end_the_run(study):
    run, step = start_training(
        study, "--dataset dbpedia --victim ce --attack random --profile paper"
    )
    os.kill(step, signal.SIGABRT)
    messages = run.communicate()[1]
    assert "failed, so what needs it is not run" in messages and "resumes" not in messages


def test_a_text_set_end_to_end(study):
    flags = "--dataset dbpedia --victim marg-contr --limit 6"
    assert "cannot tell" in study.run(flags).stdout
    settings = study.settings(flags)
    for scorer in SCORERS:
        (path,) = study.cache.glob(f"robustness/*-{scorer}-30-*.jsonl")
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        right = np.mean([row["perturbed_output"] == row["ground_truth_output"] for row in rows])
        line = settings["dbpedia", "marg-contr", False, scorer, 30]
        assert line["accuracy"] == pytest.approx(right)


def test_the_printed_commands_transfer_texts(study):
    """Only those of one adversarially trained model, and of its source."""
    flags = "--dataset ag_news --victim ce --attack transfer --limit 6"
    steps = {(s.attack, s.seed): s for s in study.steps(flags) if s.adversarial}
    (study.cache / "robustness").mkdir()
    for key in (None, 0), (None, 1), ("replace-one", 1), ("transfer", 0):
        study.program.run(*steps[key].words[1:])
    made = Path(steps["replace-one", 1].flags["output"]).read_text().splitlines()
    texts = [json.loads(line)["perturbed_text"] for line in made]
    expected = study.program.json("predict", "--model", steps[None, 0].flags["output"], texts=texts)
    found = map(json.loads, Path(steps["transfer", 0].flags["output"]).read_text().splitlines())
    assert [line["logits"] for line in found] == [line["logits"] for line in expected]
    assert study.settings(flags)["ag_news", "ce", True, "transfer", 30]["seeds"] == 1


# ---- The account ----


def seed_reach(table):
    if len(table) == 1:
        return 0
    by_seed = table.mean(1)
    return stats.t.ppf(0.975, len(by_seed) - 1) * stats.sem(by_seed)


def test_figures_and_intervals(sanitized, study):
    outcomes = study.make_up(world(lambda step: 0.05 + 0.03 * step.seed))
    study.program = sanitized
    for key, line in study.settings().items():
        data, loss, adversarial, attack, strength = key
        if data not in [*TEXT_SETS, "unsw_nb15"]:
            assert (line["status"], line["accuracy"]) == ("not_run", None) and line["reason"]
            continue

        def rows_of(loss, key=key):
            if key[3] != "worst":
                return outcomes[key[0], loss, *key[2:]]
            mine = [k for k in outcomes if k[:3] == (key[0], loss, key[2]) and k[4] in (0, key[4])]
            return np.all([outcomes[k] for k in mine], 0)

        right = rows_of(loss)
        mean, rows = right.mean(), right.shape[1]
        assert (line["seeds"], line["rows"]) == right.shape
        assert line["accuracy"] == pytest.approx(mean)
        if len(right) == 1:
            wilson = stats.binomtest(int(right.sum()), rows).proportion_ci(method="wilson")
            assert line["interval"] == pytest.approx(list(wilson))
        else:
            variance = right.mean(0).var() / rows + (seed_reach(right) / Z) ** 2
            flips = min(mean * (1 - mean) / variance, 2 * rows)
            for end in line["interval"]:  # what defines Wilson's interval
                assert (mean - end) ** 2 == pytest.approx(Z**2 * end * (1 - end) / flips, rel=1e-4)
        if loss != "ce":
            gains = right.astype(int) - rows_of("ce")
            row_error = np.sqrt(gains.mean(0).var() / rows + 2 / rows**2)
            reach = np.hypot(Z * row_error, seed_reach(gains))
            expected = gains.mean() + np.array([-reach, reach])
            assert line["gain_interval"] == pytest.approx(expected, abs=1e-6)


def test_published_figures(study):
    settings = study.settings()
    for key, figure in [
        (("unsw_nb15", "marginal", True, "fgsm", 16), 0.538),
        (("unsw_nb15", "marg-contr", False, "pgd", 8), 0.52),
        (("unsw_nb15", "ce", False, "none", 0), None),
        (("ag_news", "ce", False, "none", 0), 0.9),
        (("ag_news", "ce", True, "gradient", 30), None),
        (("yahoo_answers", "marg-contr", False, "temporal-tail", 30), 0.49),
    ]:
        assert settings[key]["published"] == figure
    assert sum(line["published"] is not None for line in settings.values()) == 32 + 8 * 13


@pytest.mark.parametrize(
    "bonus, answer, advice",
    [
        (lambda step: 0.2, "Yes. Of 6 comparisons, it wins 6", "marg-contr"),
        (lambda step: -0.2, "No. Of 6 comparisons, it wins 0 and loses 6", "ce"),
        (lambda step: 0, "Not measurably.", "ce"),
        (
            lambda step: 0.2 * (step.data == "ag_news"),
            "Only in part. Of 6 comparisons, it wins 1",
            "ce",
        ),
        (lambda step: 0.25 * (step.seed == 1), "Not measurably.", "ce"),
    ],
    ids=["better", "worse", "the same", "better on one set", "one lucky seed"],
)
def test_the_answer(study, bonus, answer, advice):
    study.make_up(world(bonus))
    account = study.account()
    assert answer in account and "not finished" not in account
    assert f"train with --loss {advice} --adversarial pgd --epsilon 8/255." in account
    assert "Yahoo Answers was not run: " in account


def test_the_sets_with_one_seed_are_pooled(study):
    flags = " ".join(f"--dataset {name}" for name in TEXT_SETS[1:])
    study.make_up(world(lambda step: 0.1 * TEXT_SETS.index(step.data)), flags)
    gains = [
        100 * x["gain"]
        for k, x in study.settings(flags).items()
        if k[1::2] == ("marg-contr", "worst")
    ]
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    assert f"{np.mean(gains):.1f} ({low:.1f} to {high:.1f})" in study.account(flags)


def test_sets_of_too_few_rows_do_not_add_up_to_an_answer(study):
    flags = "--dataset dbpedia --dataset yelp_full --limit 15"
    study.make_up(
        lambda step: 2 * (step.attack == "none" or step.loss == "marg-contr") - 0.5, flags
    )
    assert "cannot tell" in study.account(flags)


def test_wins_beside_a_collapse_are_no_plain_yes(study):
    usual, flags = world(lambda step: 0.2), "--dataset unsw_nb15 --dataset ag_news"
    collapsed = ("ag_news", "marg-contr")
    study.make_up(lambda s: 0.52 if (s.data, s.loss) == collapsed else usual(s), flags)
    account = study.account(flags)
    assert "Only in part. Of 4 comparisons, it wins 4" in account
    assert "1 more could not be judged" in account


def test_a_gain_that_is_only_masking_does_not_win(study):
    study.make_up(world(lambda step: 0.2 * (step.attack != "transfer")), "--dataset unsw_nb15")
    account = study.account("--dataset unsw_nb15")
    assert "Not measurably." in account
    assert "marg-contr shows signs of masking in 4 of 4 settings, and ce in 0 of 4" in account


def test_a_model_at_chance_does_not_win(study):
    usual = world(lambda step: 0)
    study.make_up(lambda s: 0.52 if s.loss == "marg-contr" else usual(s), "--dataset ag_news")
    account = study.account("--dataset ag_news")
    assert "cannot tell." in account and "trained with marg-contr is not measurably" in account


def test_partial_accounts(sanitized, study, tmp_path):
    assert "cannot tell yet" in study.account()
    accuracy = world(lambda step: 0.2)
    study.make_up(accuracy, keep=lambda s: s.seed == 0 and s.data in ("unsw_nb15", "dbpedia"))
    assert "cannot tell yet" in study.account()
    assert study.settings()["unsw_nb15", "ce", False, "pgd", 8]["status"] == "partial"

    study.make_up(accuracy, keep=lambda s: s.data == "unsw_nb15" and not s.adversarial)
    study.program = sanitized
    account = study.account(f"--report {tmp_path}/page.html --plots {tmp_path}/plots")
    assert "Yes. Of 2 comparisons" in account and "not finished" in account
    assert {"unsw-nb15-standard.svg", "unsw-nb15-standard-curve.svg", "texts-combined.svg"} < {
        path.name for path in (tmp_path / "plots").iterdir()
    }
    page = (tmp_path / "page.html").read_text()
    assert "replace-one fools marg-contr" in page and "<script" not in page


@pytest.mark.parametrize(
    "attack, damage", [("fgsm", '{"fates": []}\n'), ("none", ""), ("none", "{}\n")]
)
def test_a_damaged_result_is_named(study, attack, damage):
    flags = "--dataset unsw_nb15 --victim ce --attack fgsm"
    study.make_up(world(lambda step: 0), flags)
    path = next(study.cache.glob(f"robustness/*-{attack}-*.jsonl"))
    path.write_text(damage)
    message = study.run(f"{flags} --so-far", status=1).stderr
    assert path.name in message and "delete the file" in message
