"""The textbook Char-CNN in PyTorch: dense convolutions over one-hot, fully padded input."""

import json

import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import max_pool1d, one_hot, relu

ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:'\"/\\|_@#$%^&*~`+ =<>()[]{}"
TAPS = [7, 7, 3, 3, 3, 3]


class CharCNN(nn.Module):
    def __init__(self, length, channels, dense, classes):
        super().__init__()
        torch.manual_seed(0)
        self.shape = {"length": length, "channels": channels, "dense": dense, "classes": classes}
        inputs = [len(ALPHABET)] + 5 * [channels]
        self.convolutions = nn.ModuleList(map(nn.Conv1d, inputs, 6 * [channels], TAPS))
        widths = [(length - 96) // 27 * channels, dense, dense, classes]
        self.dense = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        for layer in [*self.convolutions, *self.dense]:
            nn.init.kaiming_normal_(layer.weight)

    def one_hot(self, text):
        places = [ALPHABET.find(c) for c in text.lower()[::-1][: self.shape["length"]]]
        places += [-1] * (self.shape["length"] - len(places))
        return one_hot(torch.tensor(places) + 1, len(ALPHABET) + 1)[:, 1:].T.float()

    def forward(self, texts):
        """The logits and the last hidden layer, without dropout."""
        x = torch.stack([self.one_hot(text) for text in texts])
        for i, convolution in enumerate(self.convolutions):
            x = relu(convolution(x))
            x = max_pool1d(x, 3) if i in (0, 1, 5) else x
        features = relu(self.dense[1](relu(self.dense[0](x.transpose(1, 2).flatten(1)))))
        return self.dense[2](features), features

    def save(self, folder):
        """In Buckler's format."""
        names = [f"conv{i}" for i in range(1, 7)] + ["dense1", "dense2", "classifier"]
        tensors = {}
        for name, layer in zip(names, [*self.convolutions, *self.dense], strict=True):
            weight = layer.weight.detach()
            if weight.dim() == 3:
                weight = weight.transpose(1, 2).flatten(1)
            tensors[f"{name}.weight"] = (weight.T if name == "conv1" else weight).contiguous()
            tensors[f"{name}.bias"] = layer.bias.detach()
        folder.mkdir()
        safetensors.torch.save_file(tensors, folder / "model.safetensors")
        config = {"model_type": "charcnn", "format": 1, "dropout": 0, **self.shape}
        (folder / "config.json").write_text(json.dumps(config))
        return folder
