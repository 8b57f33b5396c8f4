"""The textbook word-CNN and LSTM in PyTorch, with TextAttack's tensor names and tokenizer."""

import json

import numpy as np
import safetensors.torch
import tokenizers
import torch
from tokenizers import normalizers, pre_tokenizers
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def make_tokenizer(words, splits_punctuation):
    ids = {word: i for i, word in enumerate(words)}
    ids |= {"[UNK]": ids["<oov>"], "[PAD]": ids["<pad>"]}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token="[UNK]"))
    tokenizer.add_special_tokens(["[UNK]", "[PAD]"])
    tokenizer.normalizer = normalizers.Lowercase()
    split = (
        pre_tokenizers.BertPreTokenizer if splits_punctuation else pre_tokenizers.WhitespaceSplit
    )
    tokenizer.pre_tokenizer = split()
    return tokenizer


class WordModel(nn.Module):
    """`kind` is "wordcnn" or "lstm". There is no dropout."""

    def __init__(self, kind, words, width=22, units=19, classes=3, length=24, **flags):
        super().__init__()
        torch.manual_seed(0)
        self.kind, self.words, self.length = kind, [*words, "<oov>", "<pad>"], length
        self.flags = {"reads_padding": True, "splits_punctuation": False} | flags
        self.shape = {"length": length, "width": width, "units": units, "classes": classes}
        self.tokenizer = make_tokenizer(self.words, self.flags["splits_punctuation"])
        self.emb_layer = nn.ModuleDict({"embedding": nn.Embedding(len(self.words), width)})
        if kind == "lstm":
            self.encoder = nn.LSTM(width, units, batch_first=True, bidirectional=True)
        else:
            convolutions = [nn.Conv2d(1, units, (taps, width)) for taps in (3, 4, 5)]
            self.encoder = nn.ModuleDict({"convs1": nn.ModuleList(convolutions)})
        self.out = nn.Linear((2 if kind == "lstm" else 3) * units, classes)

    def read(self, texts):
        return [self.tokenizer.encode(text).ids for text in texts]

    def features(self, x, sizes):
        if self.kind == "wordcnn":
            peaks = [layer(x[:, None]).relu().flatten(2).max(2)[0] for layer in self.encoder.convs1]
            return torch.cat(peaks, 1)
        if self.flags["reads_padding"]:
            return self.encoder(x)[0].max(1)[0]
        packed = pack_padded_sequence(x, sizes.clamp(min=1), True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.encoder(packed)[0], True, padding_value=-2)
        return states.max(1)[0] * (sizes > 0)[:, None]

    def forward(self, texts):
        """The logits and the pooled features."""
        rows = [ids[: self.length] for ids in self.read(texts)]
        padded = [ids + [len(self.words) - 1] * (self.length - len(ids)) for ids in rows]
        x = self.emb_layer.embedding(torch.tensor(padded))
        features = self.features(x, torch.tensor([len(ids) for ids in rows]))
        return self.out(features), features

    def save(self, folder):
        """In Buckler's format."""
        folder.mkdir()
        tensors = {k: v.flatten(1) if v.dim() == 4 else v for k, v in self.state_dict().items()}
        safetensors.torch.save_file(tensors, folder / "model.safetensors")
        (folder / "words.txt").write_text("".join(f"{word}\n" for word in self.words))
        config = {"model_type": self.kind, "format": 1, "dropout": 0, "word_dropout": 0}
        (folder / "config.json").write_text(json.dumps(config | self.shape | self.flags))
        return folder

    def save_as_textattack(self, folder, old=False):
        """An old folder has the serialization from before PyTorch 1.6, and no config.json."""
        folder.mkdir()
        name = "best_model.bin" if old else "pytorch_model.bin"
        torch.save(self.state_dict(), folder / name, _use_new_zipfile_serialization=not old)
        np.save(folder / "glove.wordlist.npy", np.array(self.words[:-2]))
        if not old:
            name = "LSTM" if self.kind == "lstm" else "WordCNN"
            config = {"architectures": f"{name}ForClassification", "max_seq_length": self.length}
            (folder / "config.json").write_text(json.dumps(config))
        return folder
