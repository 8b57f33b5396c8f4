"""Every reported success fools the victim in PyTorch's fp32, and meets its recipe's constraints."""

import functools
import json

import editdistance
import pytest
import textattack_duel as duel
import torch
from textattack_oracle import textattack

AttackedText = textattack.shared.AttackedText
INVISIBLE = "\u200b\u200c\u200d"
HOMOGLYPHS = textattack.transformations.WordSwapHomoglyphSwap().homos


def is_typo(word, new):
    return editdistance.eval(word, new) == 1 or (
        editdistance.eval(word, new) == 2 and sorted(word) == sorted(new)
    )


def is_invisible(word, new):
    twins = [word[:i] + HOMOGLYPHS.get(c, c) + word[i + 1 :] for i, c in enumerate(word)]
    return new in twins or (
        len(new) == len(word) + 1 and new.translate(dict.fromkeys(map(ord, INVISIBLE))) == word
    )


@pytest.fixture(scope="module")
def oracle(victim, embedder, mlm):
    """`invisible` has the constraints of PWWS, which are only those of every recipe."""
    return functools.cache(
        lambda recipe: duel.build(recipe.replace("invisible", "pwws"), victim, embedder, mlm)
    )


def is_proposed(recipe, attack, word, new):
    if recipe in ("pwws", "textfooler"):
        return new in attack.transformation._get_replacement_words(word)
    if recipe == "textbugger":
        return is_typo(word, new) or new in attack.transformation.transformations[
            -1
        ]._get_replacement_words(word)
    if recipe == "pruthi":
        return is_typo(word, new) and (word[0], word[-1]) == (new[0], new[-1])
    return {"deepwordbug": is_typo, "invisible": is_invisible, "bae": str.__ne__}[recipe](word, new)


def admits(attack, before, original, index, word):
    """Asks TextAttack's constraints about one more swap, and gives the new text or None."""
    after = before.replace_word_at_index(index, word)
    after.attack_attrs["last_transformation"] = attack.transformation
    return after if attack.filter_transformations([after], before, original) else None


def has_admitted_order(attack, current, original, swaps):
    """A result does not give the order of its changes, on which some constraints depend."""
    return not swaps or any(
        (after := admits(attack, current, original, *swap))
        and has_admitted_order(attack, after, original, swaps - {swap})
        for swap in swaps
    )


def check_edits(recipe, attack, line):
    original, rebuilt, swaps = (
        AttackedText(line["original_text"]),
        line["original_text"].encode(),
        set(),
    )
    open_words = attack.get_indices_to_order(original)[1]
    for edit in reversed(line["edits"]):
        start, end, word, new = (edit[key] for key in ("start", "end", "word", "replacement"))
        index = AttackedText(rebuilt[:start].decode()).num_words
        assert rebuilt[start:end].decode() == word == original.words[index] and index in open_words
        assert is_proposed(recipe, attack, word, new)
        rebuilt = rebuilt[:start] + new.encode() + rebuilt[end:]
        swaps.add((index, new))
    assert (
        rebuilt.decode() == line["perturbed_text"] and len(swaps) == line["num_words_changed"] > 0
    )

    if recipe == "textbugger":  # it may split words, and its constraint is on the whole text
        whole = original.replace_words_at_indices(*zip(*swaps, strict=True))
        assert len(attack.constraints[0]._check_constraint_many([whole], original)) == 1
    else:
        assert has_admitted_order(attack, original, original, swaps)


GOALS = [{}, {"precision": "int8"}, {"min_confidence": 0.7, "precision": "int8"}, {"target": 1}]


@pytest.mark.parametrize("seed", range(len(GOALS)))
@pytest.mark.parametrize("recipe", [*duel.RECIPES, "invisible"])
def test_successes(buckler, command, oracle, rows, recipe, seed):
    goal, first = GOALS[seed], 12 * seed
    lines = buckler.json(*command(recipe, seed=seed, offset=first, limit=12, **goal))
    assert [line["original_text"] for line in lines] == [
        text for text, _ in rows[first : first + 12]
    ]
    successes = [line for line in lines if line["status"] == "successful"]
    assert successes

    attack = oracle(recipe)
    logits = attack.goal_function.model([line["perturbed_text"] for line in successes])
    for line, confidence, label in zip(successes, *torch.softmax(logits, 1).max(1), strict=True):
        assert (
            line["perturbed_output"]
            == label
            == goal.get("target", label)
            != line["ground_truth_output"]
        )
        assert confidence >= goal.get("min_confidence", 0)
        assert line["perturbed_score"] == pytest.approx(float(confidence), abs=1e-4)
        check_edits(recipe, attack, line)


def test_the_edit_distance_binds(buckler, command, texts):
    """No text reaches this confidence, so the search goes on as long as it may."""
    long = [" ".join(texts[i : i + 8]) for i in (0, 8, 16)]
    lines = buckler.json(*command("deepwordbug", input=None, min_confidence=0.9999999), texts=long)
    assert (
        max(editdistance.eval(line["original_text"], line["perturbed_text"]) for line in lines)
        == 30
    )


def test_a_guarded_success_passes_the_detector(buckler, command, victim, mlm):
    def scores(**flags):
        lines = buckler.json(*command("pwws", limit=12, **flags))
        found = [line["perturbed_text"] for line in lines if line["status"] == "successful"]
        flags = ["--victim", victim, "--mlm", mlm, "--threads", 1]
        return [verdict["score"] for verdict in buckler.json("detect", *flags, texts=found)]

    assert min(scores()) < 0.9 <= min(scores(threshold=0.9))


def test_a_text_that_the_guard_catches_is_shown_as_such(buckler, command):
    flags = command("pwws", limit=12, threshold=1)
    caught = [
        line["status"] == "failed" and line["perturbed_output"] != line["ground_truth_output"]
        for line in buckler.json(*flags)
    ]
    headings = [line for line in buckler.run(*flags).stdout.splitlines() if " --> " in line]
    assert ["caught by the guard" in line for line in headings] == caught and any(caught)


@pytest.mark.parametrize("detector", ["max-prob", "mlmd-m", "wdr"])
def test_a_guard_file_of_any_detector_steers(
    buckler, command, victim, rows_file, tmp_path, detector
):
    guard, plain, adaptive = (
        tmp_path / name for name in ("guard", "plain.jsonl", "adaptive.jsonl")
    )
    buckler.run(*command("pwws", limit=40, embedder="none", output=plain))
    flags = ["--victim", victim, "--threads", 1]
    learning = ["--attacks", plain] if detector == "wdr" else []
    choice = ["--detector", detector, "--fpr", 0.3, "--input", rows_file, *learning]
    buckler.run("calibrate", *flags, *choice, "--output", guard)
    buckler.run(*command("pwws", limit=40, embedder="none", guard=guard, output=adaptive))

    def verdicts(path):
        lines = map(json.loads, path.read_text().splitlines())
        found = [line["perturbed_text"] for line in lines if line["status"] == "successful"]
        return [
            verdict["adversarial"]
            for verdict in buckler.json("detect", *flags, "--guard", guard, texts=found)
        ]

    before, after = verdicts(plain), verdicts(adaptive)
    assert not any(after) and len(after) > before.count(False)
