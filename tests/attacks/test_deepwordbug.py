"""The original DeepWordBug, against scorers that work on a model's input tensors in PyTorch."""

import copy
import json
import re
import string

import pytest
import tiny_models
import torch
from charcnn_reference import ALPHABET, CharCNN
from tiny_models import SENTENCES, WORDS
from word_reference import WordModel

SCORERS = ["gradient", "replace-one", "temporal-head", "temporal-tail", "combined"]
BLANK = "\u200b"
LONG = " ".join(SENTENCES)  # more than either model reads
TEXTS = [*SENTENCES[:3], "  Café 日本: NOT bad,\tqqq <pad> a\nfilm ", "a", LONG]


class Characters:
    """A text as a Char-CNN reads it: one-hot rows, the last character first."""

    def __init__(self, model, text):
        self.model = copy.copy(model)
        self.model.one_hot = lambda x: x.T
        self.x = model.one_hot(text).T
        self.starts = list(range(len(text)))[::-1][: len(self.x)]
        self.known = [i for i in range(len(self.starts)) if self.x[i].any()]

    def logits(self, inputs):
        return self.model(inputs)[0]

    def unknown_at(self, i):
        return self.x * (torch.arange(len(self.x)) != i)[:, None]

    def only(self, first, end):
        kept = torch.arange(len(self.x))
        return self.x * ((first <= kept) & (kept < end))[:, None]


class Words:
    """A text as a word model reads it: embeddings, without their padding."""

    def __init__(self, model, text):
        self.model, self.table = model, model.emb_layer.embedding.weight.detach()
        encoding = model.tokenizer.encode(text)
        ids = encoding.ids[: model.length]
        self.x = self.table[ids]
        self.starts = [start for start, _ in encoding.offsets[: model.length]]
        self.known = [i for i, word in enumerate(ids) if word < len(self.table) - 2]

    def logits(self, inputs):
        padded = [torch.cat([x, self.table[[-1] * (self.model.length - len(x))]]) for x in inputs]
        sizes = torch.tensor([len(x) for x in inputs])
        return self.model.out(self.model.features(torch.stack(padded), sizes))

    def unknown_at(self, i):
        return torch.cat([self.x[:i], self.table[[-2]], self.x[i + 1 :]])

    def only(self, first, end):
        return self.x[first:end]


def reference_scores(view, scorer):
    x, n = view.x.clone().requires_grad_(), len(view.starts)
    logits = view.logits([x])
    label = logits.argmax(1)
    if scorer == "gradient":
        loss = torch.nn.functional.cross_entropy(logits, label)
        return torch.autograd.grad(loss, x)[0].norm(dim=1)

    @torch.no_grad()
    def f(inputs):
        return view.logits(inputs).softmax(1)[:, label.item()]

    if scorer == "replace-one":
        return f([view.x]) - f([view.unknown_at(i) for i in range(n)])
    empty = torch.tensor([1 / logits.shape[1]])
    head = f([view.only(0, i + 1) for i in range(n)]).diff(prepend=empty)
    tail = -f([view.only(i, n) for i in range(n)]).diff(append=empty)
    return {"temporal-head": head, "temporal-tail": tail, "combined": head + tail}[scorer]


@pytest.fixture(scope="module")
def victims(tmp_path_factory):
    folder = tmp_path_factory.mktemp("victims")
    models = {
        "charcnn": CharCNN(150, channels=12, dense=14, classes=3),
        "wordcnn": WordModel("wordcnn", [*WORDS, "café", ","], splits_punctuation=True),
        "lstm": WordModel("lstm", WORDS, reads_padding=False),
    }
    return {kind: (model.save(folder / kind), model) for kind, model in models.items()}


def flags_for(victim, **options):
    flags = ["attack", "--recipe", "deepwordbug-original", "--embedder", "none", "--victim", victim]
    return flags + [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def attack(program, victim, texts, **options):
    rows = program.json(*flags_for(victim, **options), texts=texts)
    for text, row in zip(texts, rows, strict=True):
        edited = text.encode()
        for e in reversed(row["edits"]):
            edited = edited[: e["start"]] + e["replacement"].encode() + edited[e["end"] :]
        assert edited.decode() == row["perturbed_text"]
    return rows


def labels_of_perturbed(model, rows):
    return model([row["perturbed_text"] for row in rows])[0].argmax(1).tolist()


def changes(rows):
    return [(edit["word"], edit["replacement"]) for row in rows for edit in row["edits"]]


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("kind", ["charcnn", "wordcnn", "lstm"])
def test_the_best_scoring_known_tokens_change(sanitized, victims, kind, scorer):
    folder, model = victims[kind]
    views = [(Characters if kind == "charcnn" else Words)(model, text) for text in TEXTS]
    expected = [reference_scores(view, scorer) for view in views]
    certain = "delete" if kind == "charcnn" else "insert"  # to change whatever it is given
    for budget in (1, 4, 15):
        rows = attack(
            sanitized, folder, TEXTS, scorer=scorer, transformer=certain, edit_budget=budget
        )
        for text, view, scores, row in zip(TEXTS, views, expected, rows, strict=True):
            starts = [len(text.encode()[: edit["start"]].decode()) for edit in row["edits"]]
            chosen = [view.starts.index(start) for start in starts]
            assert set(chosen) <= set(view.known)
            best = scores[view.known].sort(descending=True).values[:budget]
            actual = scores[chosen].sort(descending=True).values
            assert actual.tolist() == pytest.approx(best.tolist(), abs=1e-5), text
        assert [row["perturbed_output"] for row in rows] == labels_of_perturbed(model, rows)


def test_random_scores_are_uniform_and_follow_the_seed_and_the_row(sanitized, victims):
    folder, texts = victims["charcnn"][0], ["abcé d"] * 200
    options = {"scorer": "random", "transformer": "delete", "edit_budget": 1}
    rows = attack(sanitized, folder, texts, threads=1, **options)
    chosen = [word for word, _ in changes(rows)]
    assert set(chosen) == set("abc d") and all(20 < chosen.count(c) < 60 for c in chosen)
    assert attack(sanitized, folder, texts, threads=2, **options) == rows
    assert attack(sanitized, folder, texts, seed=1, **options) != rows


def test_the_transformers_of_characters(sanitized, victims):
    def run(transformer, text):
        options = {"scorer": "random", "transformer": transformer, "edit_budget": 999}
        return attack(sanitized, victims["charcnn"][0], [text] * 10, **options)

    assert run("delete", "Ab é!")[0]["perturbed_text"] == 3 * BLANK + "é" + BLANK
    assert run("homoglyph", "Ab 1é!")[0]["perturbed_text"] == "ɑЬ\u00a0lé!"
    assert {new for _, new in changes(run("substitute", "X" * 150))} == {*ALPHABET, BLANK}


LETTERS = string.ascii_lowercase
SUBSTITUTED = {"bad"[:i] + c + "bad"[i + 1 :] for i in range(3) for c in LETTERS} - {"bad"}


@pytest.mark.parametrize(
    "transformer, possible",
    [
        ("swap", {"abd", "bda"}),
        ("delete", {"ad", "bd", "ba"}),
        ("delete-two", {"b", "a", "d"}),
        ("homoglyph", {"Ьad", "bɑd", "baԁ"}),
        ("substitute", SUBSTITUTED),
        ("insert", {"bad"[:i] + c + "bad"[i:] for i in range(4) for c in LETTERS}),
    ],
)
def test_a_word_transformer_gives_all_that_it_should_and_no_more(
    sanitized, victims, transformer, possible
):
    texts = ["bad " * 24] * 60
    rows = attack(sanitized, victims["lstm"][0], texts, scorer="random", transformer=transformer)
    assert len(changes(rows)) == 24 * 60
    assert {new for _, new in changes(rows)} == possible


def test_two_substitutions_and_words_of_one_letter(sanitized, victims):
    def run(transformer, text):
        options = {"scorer": "random", "transformer": transformer}
        return changes(attack(sanitized, victims["wordcnn"][0], [text] * 20, **options))

    differences = {
        (old, sum(map(str.__ne__, old, new))) for old, new in run("substitute-two", "a café")
    }
    assert differences == {("a", 1), ("café", 2)}
    assert run("swap", "a") == run("delete", "a") == run("delete-two", "a") == []


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_accuracy_counts_every_text_and_survives_a_resume(sanitized, victims, tmp_path, name):
    folder, model = victims["lstm"]
    words = LONG.split()
    texts = [" ".join(words[i : i + 3]) for i in range(len(words))] * 3
    labels = [3 * i // len(texts) for i in range(len(texts))]
    source, output, summary = tmp_path / "in.csv", tmp_path / name, tmp_path / "summary.json"
    source.write_text(
        "text,label\n" + "".join(f'"{t}",{y}\n' for t, y in zip(texts, labels, strict=True))
    )
    flags = flags_for(folder, input=source, output=output, summary=summary)
    rows = sanitized.json(*flags)
    answers = labels_of_perturbed(model, rows)
    right = [
        row
        for row, answer in zip(rows, answers, strict=True)
        if answer == row["ground_truth_output"]
    ]
    assert {row["status"] for row in right} == {"failed", "skipped"}
    figures = json.loads(summary.read_text())
    assert figures["accuracy_under_attack"] == pytest.approx(100 * len(right) / len(rows))

    whole = output.read_bytes()
    output.rename(f"{output}.partial").write_bytes(whole[:-5])
    summary.unlink()
    assert len(sanitized.json(*flags)) == 1
    assert output.read_bytes() == whole and json.loads(summary.read_text()) == figures


def test_odd_rows_and_budgets(sanitized, victims):
    folder = victims["charcnn"][0]
    texts = ["", "日本", "?!", "x" * 100_000 + " not bad"]
    empty, unknown, marks, long = attack(sanitized, folder, texts, transformer="delete")
    assert empty["status"] == "no_words" and unknown["edits"] == [] and len(marks["edits"]) == 2
    assert len(long["edits"]) == 30 and long["edits"][0]["start"] >= len(texts[3]) - 150
    assert long["num_queries"] == 1 + 150 + 1

    for budget in (3, 8):  # it takes the original, seven characters and the result
        [row] = attack(sanitized, folder, ["not bad"], query_budget=budget)
        assert (row["status"], row["num_queries"], row["edits"]) == ("budget_exhausted", budget, [])


def test_an_encoder_is_attacked_by_words(sanitized, tmp_path):
    folder, text = tiny_models.write(tmp_path, num_labels=3), "what a good, dull movie"
    words = re.findall(r"\w+", text)
    hidden = [re.sub(rf"\b{word}\b", "[UNK]", text) for word in words]
    whole, *rest = sanitized.json("predict", "--model", folder, texts=[text, *hidden])
    left = [row["probabilities"][whole["label"]] for row in rest]
    [(word, _)] = changes(attack(sanitized, folder, [text], edit_budget=1))
    assert word == words[left.index(min(left))]
    refused = sanitized.run(*flags_for(folder, scorer="gradient"), text, status=1)
    assert "the gradient scorer needs" in refused.stderr


@pytest.mark.parametrize(
    "options, words",
    [
        ({"transformer": "swap"}, "reads characters"),
        ({"target": 1}, "cannot aim"),
        ({"scorer": "head"}, "replace-one, temporal-head"),
        ({"edit_budget": 0}, "--edit-budget"),
    ],
)
def test_wrong_options(sanitized, victims, options, words):
    assert (
        words in sanitized.run(*flags_for(victims["charcnn"][0], **options), "a", status=2).stderr
    )


def test_its_options_are_refused_by_textattacks_recipe(sanitized, victims):
    flags = ["--victim", victims["lstm"][0], "--embedder", "none", "--scorer", "combined", "a"]
    done = sanitized.run("attack", "--recipe", "deepwordbug", *flags, status=2)
    assert "are for deepwordbug-original" in done.stderr
