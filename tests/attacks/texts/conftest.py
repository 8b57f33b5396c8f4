"""Small random models that know the words of real texts, and of their synonyms."""

import functools
import re

import pytest
import tiny_models
import torch
import transformers
from textattack_duel import as_jsonl, read_rows
from textattack_oracle import NeighbourTable, textattack

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def texts(data):
    """Some are capitalised, which matters to stop words and to the case of a swap."""
    lower = [text for text, _ in read_rows(data / "sst2/dev.tsv.gz", 200)]
    return [(str, str, str.capitalize, str.title)[i % 4](text) for i, text in enumerate(lower)]


@pytest.fixture(scope="session")
def write_model(tmp_path_factory, texts):
    """One token for each word keeps the oracles quick."""
    words = {word for text in texts for word in re.findall(r"\w+", text.lower())}
    table, wordnet = NeighbourTable().neighbours, textattack.transformations.WordSwapWordNet()
    for word in list(words):
        words.update(table.get(word, []), map(str.lower, wordnet._get_replacement_words(word)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(filter(str.isalpha, words))]
    pieces = dict.fromkeys(
        pieces
        + [*tiny_models.CHARACTERS]
        + [f"##{c}" for c in tiny_models.CHARACTERS if c.isalnum()]
    )
    tokenizer = transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)})

    @functools.cache
    def write(head, seed=0):
        model, _ = tiny_models.build("bert", head, seed, tokenizer, num_hidden_layers=1)
        with torch.no_grad():
            if head == "classifier":  # confident, with a boundary through the middle of the texts
                model.classifier.weight *= 30
                batch = tokenizer(texts, padding=True, return_tensors="pt")
                model.classifier.bias -= model(**batch).logits.mean(0)
            elif head == "mlm":  # whole words only
                model.cls.predictions.bias[:5] = model.cls.predictions.bias[-120:] = -99
            else:  # the words outweigh their places, so that a swap moves the vector
                model.embeddings.word_embeddings.weight.mul_(torch.rand(len(tokenizer), 1) * 30)
                model.encoder.layer[0].attention.self.query.weight.mul_(8)
        folder = tmp_path_factory.mktemp(head)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return write


@pytest.fixture(scope="session")
def victim(write_model):
    return write_model("classifier")


@pytest.fixture(scope="session")
def embedder(write_model):
    return write_model("bare")


@pytest.fixture(scope="session")
def mlm(write_model):
    return write_model("mlm")


@pytest.fixture(scope="session")
def rows(buckler, victim, texts):
    """The victim is wrong about every tenth."""
    answers = buckler.json("predict", "--model", victim, "--threads", 1, texts=texts)
    labels = [answer["label"] ^ (i % 10 == 9) for i, answer in enumerate(answers)]
    return list(zip(texts, labels, strict=True))


@pytest.fixture(scope="session")
def rows_file(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("rows") / "rows.jsonl"
    path.write_text(as_jsonl(rows))
    return path


@pytest.fixture(scope="session")
def command(victim, embedder, mlm, rows_file):
    """The arguments of an attack on `rows`. A flag that is None is left out."""

    def arguments(recipe, **flags):
        usual = {"victim": victim, "embedder": embedder, "input": rows_file, "threads": 1}
        chosen = usual | {"recipe": recipe, "mlm": mlm} | flags
        return ["attack"] + [
            f"--{name.replace('_', '-')}={value}"
            for name, value in chosen.items()
            if value is not None
        ]

    return arguments
