"""GradMask beside PyTorch's gradients."""

import re

import pytest
import tiny_models
import torch
from open_victims import open_victim, random_texts

PLAIN = random_texts(40, seed=0)
ODD = ["unheard, of!", "crème  brûlée is\tgood", "a [MASK] or <mask> film", "good film " * 40]


def probabilities(logits):
    logits = logits.double()
    return torch.cat([logits * 0, logits]).softmax(0) if len(logits) == 1 else logits.softmax(0)


def gradmask(victim, text):
    """The masked token, and the probabilities before and after."""
    ids = victim.read(text)
    x = victim.embed(ids).detach().requires_grad_()
    before = probabilities(victim.run(x)[0])
    (gradient,) = torch.autograd.grad(-before.max().log(), x)
    norms = gradient.norm(dim=1).where(torch.tensor(ids) != victim.mask_id, -1)
    token = int(norms[1:-1].argmax()) + 1 if victim.framed else int(norms.argmax())
    ids[token] = victim.mask_id
    return token, before.detach(), probabilities(victim.run(victim.embed(ids))[0]).detach()


def word_at(text, place):
    return [w[0] for w in re.finditer(r"\S+", text) if w.start() <= place < w.end()]


@pytest.mark.parametrize(
    "kind", ["bert", "roberta", "albert", "sigmoid", "wordcnn", "lstm", "charcnn"]
)
def test_each_kind_of_victim(sanitized, tmp_path, kind):
    victim = open_victim(kind, tmp_path / kind, PLAIN)
    flags = ["--victim", victim.folder, "--detector", "gradmask", "--threshold", 1]
    *rows, empty, blank = sanitized.json("detect", *flags, texts=[*PLAIN, *ODD, "", " "])
    assert (empty["score"], blank["score"], blank["suspects"]) == (1, 1, [])
    pointed = 0
    for text, row in zip(PLAIN + ODD, rows, strict=False):
        if set(victim.read(text)) == {victim.mask_id}:
            assert (row["score"], row["suspects"]) == (1, [])
            continue
        token, before, after = gradmask(victim, text)
        label, masked_label = int(before.argmax()), int(after.argmax())
        assert row["label"] == label
        assert 1 - row["score"] == pytest.approx(abs(before - after)[label].item(), abs=3e-6), text
        if masked_label != label:
            assert row["repaired_label"] == masked_label
        if text in PLAIN:
            expected = word_at(text, victim.place(text, token))
            assert [suspect["word"] for suspect in row["suspects"]] == expected, text
            pointed += bool(expected)
    assert len({row["score"] for row in rows}) >= len(PLAIN)
    assert pointed > len(PLAIN) / 2


def test_a_confident_victim_has_the_same_steepest_tokens_and_no_ties(sanitized, tmp_path):
    """In fp32 its probabilities are all 1, and so its loss has no gradient."""
    victim = open_victim("sigmoid", tmp_path / "victim", PLAIN)
    flags = ["--victim", victim.folder, "--detector", "gradmask"]
    unsure = sanitized.json("detect", *flags, texts=PLAIN)
    with tiny_models.stored_tensors(victim.folder) as tensors:
        tensors["classifier.bias"] += 20
    sure = sanitized.json("detect", *flags, texts=PLAIN)
    assert [row["suspects"] for row in sure] == [row["suspects"] for row in unsure]
    assert len({row["score"] for row in sure}) == len(PLAIN)


def test_scores_depend_on_neither_neighbours_nor_threads(sanitized, tmp_path):
    victim = open_victim("bert", tmp_path / "victim", PLAIN)
    flags = ["--victim", victim.folder, "--detector", "gradmask"]
    together = sanitized.json("detect", *flags, "--threads", 2, texts=PLAIN)
    assert sanitized.json("detect", *flags, "--threads", 1, texts=PLAIN[7:8]) == together[7:8]
