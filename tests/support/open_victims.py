"""Tiny victims of each kind, saved for Buckler and laid open in PyTorch."""

import base64
import json
import random

import tiny_models
import torch
import transformers
from charcnn_reference import ALPHABET, CharCNN
from tiny_models import WORDS
from word_reference import WordModel


def random_texts(count, seed, words=WORDS, most=12):
    draw = random.Random(seed)
    return [" ".join(draw.choices(words, k=draw.randint(3, most))) for _ in range(count)]


def write_rows(path, texts, labels):
    rows = ({"text": text, "label": label} for text, label in zip(texts, labels, strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def notes_of(guard):
    return base64.b64decode(json.loads(guard.read_text())["notes"])


def with_notes(guard, notes):
    """A copy of the guard file."""
    copy = guard.with_suffix(".damaged")
    copy.write_text(guard.read_text())
    tiny_models.amend(copy, notes=base64.b64encode(notes).decode())
    return copy


class OpenVictim:
    """`read` gives a text's ids, `embed` their vectors, and `run` the logits and the features.

    `place` says at which character of the text a token starts.
    """

    framed = False  # by a start and an end token

    @torch.no_grad()
    def answer(self, text):
        return self.run(self.embed(self.read(text)))

    def centre(self, bias, texts):
        """Moves the boundaries into the texts, since a random model gives them all one label."""
        bias.data -= torch.stack([self.answer(text)[0] for text in texts]).mean(0)


class OpenEncoder(OpenVictim):
    framed = True

    def __init__(self, folder, texts, family, **settings):
        settings |= {"num_hidden_layers": 2, "max_position_embeddings": 40}
        self.folder = tiny_models.write_undecided(folder, texts, family, **settings)
        self.model = tiny_models.HEADS["classifier"].from_pretrained(folder)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.mask_id = self.tokenizer.mask_token_id

    def read(self, text):
        return self.tokenizer(text, truncation=True).input_ids

    def place(self, text, token):
        encoded = self.tokenizer(text, truncation=True, return_offsets_mapping=True)
        return encoded.offset_mapping[token][0]

    def embed(self, ids):
        return self.model.get_input_embeddings()(torch.tensor(ids))

    def run(self, x):
        output = self.model(inputs_embeds=x[None], output_hidden_states=True)
        return output.logits[0], output.hidden_states[-1][0, 0]


class OpenWordModel(OpenVictim):
    def __init__(self, folder, texts, kind, words=WORDS, **settings):
        self.model = WordModel(kind, words, splits_punctuation=True, **settings)
        self.mask_id = self.model.words.index("<oov>")
        self.centre(self.model.out.bias, texts)
        self.folder = self.model.save(folder)

    def read(self, text):
        return self.model.read([text])[0][: self.model.length]

    def place(self, text, token):
        return self.model.tokenizer.encode(text).offsets[token][0]

    def embed(self, ids):
        return self.model.emb_layer.embedding(torch.tensor(ids, dtype=torch.long))

    def run(self, x):
        padding = self.embed([self.mask_id + 1] * (self.model.length - len(x)))
        features = self.model.features(torch.cat([x, padding])[None], torch.tensor([len(x)]))
        return self.model.out(features)[0], features[0]


class OpenCharCNN(OpenVictim):
    mask_id, length = len(ALPHABET), 150

    def __init__(self, folder, texts):
        self.model = CharCNN(self.length, 12, 20, 3)
        self.model.one_hot = lambda x: x
        self.centre(self.model.dense[-1].bias, texts)
        self.folder = self.model.save(folder)

    def read(self, text):
        return [ALPHABET.find(c) % (self.mask_id + 1) for c in text.lower()[::-1][: self.length]]

    def place(self, text, token):
        return len(text) - 1 - token

    def embed(self, ids):
        return torch.eye(self.mask_id + 1)[torch.tensor(ids, dtype=torch.long), :-1]

    def run(self, x):
        logits, features = self.model([torch.nn.functional.pad(x.T, (0, self.length - len(x)))])
        return logits[0], features[0]


def open_victim(kind, folder, texts):
    """Each has three classes, but for "sigmoid": a BERT with a single logit."""
    if kind == "charcnn":
        return OpenCharCNN(folder, texts)
    if kind in ("wordcnn", "lstm"):
        return OpenWordModel(folder, texts, kind)
    if kind == "sigmoid":
        return OpenEncoder(folder, texts, "bert", num_labels=1)
    return OpenEncoder(folder, texts, kind, num_labels=3)
