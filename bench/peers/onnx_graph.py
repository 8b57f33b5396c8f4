"""Writes BERT, RoBERTa and DistilBERT in ONNX Runtime's fused operators.

Its own optimizer aims at this graph, but does not recognize the attention that transformers 5
exports, and would leave the peer slower than it can be.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from peers.models import model_file, read_config

CONTRIB = "com.microsoft"


class LayerNames(NamedTuple):
    stem: str
    projections: tuple[str, str, str]
    mix: str
    attention_norm: str
    up: str
    down: str
    output_norm: str


BERT_LAYER = LayerNames(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
DISTILBERT_LAYER = LayerNames(
    "transformer.layer",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
CLASSIFIER_HEADS = {"bert": ("bert.pooler.dense", "Tanh"), "distilbert": ("pre_classifier", "Relu")}


class Graph:
    """Values are known by name. Each method adds nodes, and returns the name of their result."""

    def __init__(self, model: str) -> None:
        self.config = read_config(model)
        self.family = self.config["model_type"]
        self.epsilon = self.config.get("layer_norm_eps", 1e-12)
        self.tensors = load_file(model_file(model, "model.safetensors"))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def weight(self, name: str) -> NDArray[Any]:
        return self.tensors[f"{name}.weight"]

    def bias(self, name: str) -> NDArray[Any]:
        return self.tensors[f"{name}.bias"]

    def product(self, x: str, name: str) -> str:
        return self.node("MatMul", x, self.weight(name).T)

    def linear(self, x: str, name: str) -> str:
        return self.node("Add", self.product(x, name), self.bias(name))

    def gelu(self, x: str, name: str) -> str:
        return self.node("BiasGelu", self.product(x, name), self.bias(name), domain=CONTRIB)

    def add_norm(self, x: str, skip: str, name: str, *bias: NDArray[Any]) -> str:
        constants = (self.weight(name), self.bias(name), *bias)
        return self.node(
            "SkipLayerNormalization", x, skip, *constants, epsilon=self.epsilon, domain=CONTRIB
        )

    def embed(self, ids: str) -> str:
        stem = f"{self.family}.embeddings"
        table = self.weight(f"{stem}.position_embeddings")
        if self.family == "roberta":
            table = table[self.config["pad_token_id"] + 1 :]
        if self.family != "distilbert":
            table = table + self.weight(f"{stem}.token_type_embeddings")[0]
        tokens = self.node("Shape", ids, start=1)
        positions = self.node("Slice", table, np.array([0]), tokens)
        words = self.node("Gather", self.weight(f"{stem}.word_embeddings"), ids)
        return self.add_norm(words, positions, f"{stem}.LayerNorm")

    def attend(self, x: str, projections: list[str], variant: str) -> str:
        heads = self.config.get("num_attention_heads") or self.config["n_heads"]
        biases = np.concatenate([self.bias(name) for name in projections])
        if variant == "Attention":
            weights = np.concatenate([self.weight(name) for name in projections]).T
            return self.node(variant, x, weights, biases, num_heads=heads, domain=CONTRIB)
        q, k, v = (self.product(x, name) for name in projections)
        return self.node(variant, q, k, v, biases, num_heads=heads, domain=CONTRIB)

    def encode(self, ids: str, variant: str) -> str:
        names = DISTILBERT_LAYER if self.family == "distilbert" else BERT_LAYER
        x = self.embed(ids)
        for i in range(self.config.get("num_hidden_layers") or self.config["n_layers"]):
            at = f"{self.family}.{names.stem}.{i}."
            context = self.attend(x, [at + name for name in names.projections], variant)
            mixed = self.product(context, at + names.mix)
            x = self.add_norm(mixed, x, at + names.attention_norm, self.bias(at + names.mix))
            fed = self.product(self.gelu(x, at + names.up), at + names.down)
            x = self.add_norm(fed, x, at + names.output_norm, self.bias(at + names.down))
        return x

    def save(self, path: Path, inputs: dict[str, int], output: str) -> None:
        def declare(name: str, kind: int) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, kind, [f"{name}_rows", f"{name}_columns"])

        sources = [declare(name, kind) for name, kind in inputs.items()]
        result = declare(output, TensorProto.FLOAT)
        graph = helper.make_graph(self.nodes, self.family, sources, [result], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def write_classifier(model: str, variant: str, path: Path) -> None:
    g = Graph(model)
    dense, activation = CLASSIFIER_HEADS[g.family]
    first = g.node("Gather", g.encode("ids", variant), np.array(0), axis=1)
    logits = g.linear(g.node(activation, g.linear(first, dense)), "classifier")
    g.save(path, {"ids": TensorProto.INT64}, logits)


def write_mask_states(model: str, variant: str, path: Path) -> None:
    """From ids and `masks`, [texts, 1], to each mask's final state."""
    g = Graph(model)
    states = g.node("GatherND", g.encode("ids", variant), "masks", batch_dims=1)
    g.save(path, {"ids": TensorProto.INT64, "masks": TensorProto.INT64}, states)


def write_mlm_head(model: str, path: Path) -> None:
    """RoBERTa's. It is a graph of its own so that one pass over the vocabulary serves all masks."""
    g = Graph(model)
    norm = (g.weight("lm_head.layer_norm"), g.bias("lm_head.layer_norm"))
    x = g.node("LayerNormalization", g.gelu("states", "lm_head.dense"), *norm, epsilon=g.epsilon)
    logits = g.node("Add", g.product(x, "roberta.embeddings.word_embeddings"), g.bias("lm_head"))
    g.save(path, {"states": TensorProto.FLOAT}, logits)
