"""The recipes beside the real TextAttack's, on the same victim, lexicons and sentence encoder."""

import math
from collections import OrderedDict

import pandas as pd
import pytest
import textattack_duel as duel
from textattack_oracle import textattack


@pytest.fixture
def both(buckler, command, rows, victim, embedder, mlm):
    def outcomes(recipe, count, query_budget=None):
        lines = buckler.json(*command(recipe, limit=count, query_budget=query_budget))
        attack = duel.build(recipe, victim, embedder, mlm)
        attack.goal_function.query_budget = query_budget or math.inf
        return [duel.Outcome.of_line(line) for line in lines], duel.run(attack, rows[:count])

    return outcomes


@pytest.mark.parametrize(("recipe", "count"), [("pwws", 200), ("textfooler", 60), ("bae", 20)])
def test_the_same_texts_and_query_counts(both, recipe, count):
    ours, theirs = both(recipe, count)
    assert duel.share_of(theirs, "Successful") > 0.3
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= 0.95 * count


@pytest.mark.parametrize(("recipe", "budget"), [("pwws", 100), ("textfooler", 16)])
def test_the_same_under_a_budget(both, recipe, budget):
    ours, theirs = both(recipe, 20, budget)
    assert any(outcome.num_queries == budget for outcome in theirs)
    assert ours == theirs


@pytest.mark.parametrize(
    ("recipe", "count"), [("deepwordbug", 200), ("textbugger", 60), ("pruthi", 20)]
)
def test_random_recipes_agree_within_sampling_noise(both, recipe, count):
    """Three standard errors of the mean difference between the two sides on a row."""
    ours, theirs = (pd.DataFrame(side) for side in both(recipe, count))
    for figure in (
        lambda side: 1.0 * (side.result_type == "Successful"),
        lambda side: side.num_queries,
    ):
        difference = figure(ours) - figure(theirs)
        assert abs(difference.mean()) <= 3 * difference.sem()


def test_the_same_on_sentence_pairs(buckler, command, texts, victim):
    partner, edited = "a fine film", texts[:15]
    flags = command("pwws", input=None, pair=partner, fixed="second")
    lines = buckler.json(*flags, texts=edited)
    attack = duel.build("pwws", victim)
    fixed = textattack.constraints.pre_transformation.InputColumnModification(["a", "b"], {"b"})
    attack.pre_transformation_constraints.append(fixed)
    for text, line in zip(edited, lines, strict=True):
        result = attack.attack(OrderedDict(a=text, b=partner), line["original_output"])
        assert result.perturbed_result.attacked_text.tokenizer_input[0] == line["perturbed_text"]
        assert result.num_queries == line["num_queries"]


def test_the_same_words(sanitized, command):
    texts = [
        "'tis  rock-'n'-roll -- a*b @you_ __ x×y `q` 3.5",
        "Žižek's crème—brûlée½ ²",
        "--",
        "a\n-b-",
    ]
    lines = sanitized.json(*command("pwws", input=None, query_budget=1), texts=texts)
    expected = [len(textattack.shared.utils.words_from_text(text)) for text in texts]
    assert [line["num_words"] for line in lines] == expected


def test_the_same_csv_and_summary(buckler, command, rows, victim, tmp_path):
    done = buckler.run(*command("pwws", limit=12, output=tmp_path / "ours.csv"))
    attack, logs = duel.build("pwws", victim), textattack.loggers.AttackLogManager(None)
    logs.add_output_csv(str(tmp_path / "theirs.csv"), "file")
    logs.add_output_file(str(tmp_path / "theirs.txt"), "file")
    logs.log_results([attack.attack(text, label) for text, label in rows[:12]])
    logs.flush()

    ours, theirs = pd.read_csv(tmp_path / "ours.csv"), pd.read_csv(tmp_path / "theirs.csv")
    pd.testing.assert_frame_equal(ours.iloc[:, :9], theirs, atol=1e-4)
    table = [line.split("|") for line in done.stdout.splitlines() if line.startswith("|")]
    summary = (tmp_path / "theirs.txt").read_text().splitlines()[-9:]
    for (_, name, value, _), line in zip(table[1:10], summary, strict=True):
        assert line.startswith(name.strip())
        assert float(value.strip(" %")) == float(line.split()[-1].strip("%"))
