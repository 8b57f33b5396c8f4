"""Tokenizers, classifiers, masked language models and sentence encoders."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, TypeGuard, TypeVar, Unpack
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from buckler import _header
from buckler._callables import Adapter, Returns
from buckler._library import (
    Handle,
    Memory,
    PathName,
    call,
    check_keywords,
    ffi,
    lib,
    net,
    record,
    refuse_zero,
    string,
    strings,
)
from buckler._progress import Progress, Watcher
from buckler._texts import Batch, Classes, Label, Texts, TextsOrPairs
from buckler.downloads import with_download
from buckler.errors import UsageError

DEFAULT_VICTIM: str = _header.BUCKLER_DEFAULT_VICTIM
DEFAULT_MLM: str = _header.BUCKLER_DEFAULT_MLM
DEFAULT_EMBEDDER: str = _header.BUCKLER_DEFAULT_EMBEDDER

_PRECISIONS = {
    None: None,
    "fp32": lib.BUCKLER_PRECISION_FP32,
    "bf16": lib.BUCKLER_PRECISION_BF16,
    "int8": lib.BUCKLER_PRECISION_INT8,
}


class Runtime(TypedDict, total=False):
    """How a model runs. Each is as the command's flag of that name."""

    threads: int | None
    isa: str | None
    precision: Literal["fp32", "bf16", "int8"] | None


def runtime_struct(memory: Memory, runtime: Runtime, label: str | int | None = None) -> Any:
    check_keywords(runtime, Runtime)
    precision = runtime.get("precision")
    if precision not in _PRECISIONS:
        raise UsageError(f"found {precision!r} for precision, expected 'fp32', 'bf16' or 'int8'")
    members = {**runtime, "precision": _PRECISIONS[precision]}
    return memory.struct("buckler_options", label=None if label is None else str(label), **members)


def _floats(array: NDArray[np.float32] | None) -> Any:
    return ffi.NULL if array is None else ffi.from_buffer("float[]", array)


def _is_address(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and name.lower().startswith(("http://", "https://"))


class _Model:
    def _open(self, kind: str, name: PathName, memory: Memory, *options: Any) -> None:
        if _is_address(name):
            raise UsageError("found an address, expected a folder or a name: see Victim.connect")
        self.name: str = os.fspath(name)
        opener = getattr(lib, f"buckler_{kind}_open")
        self._handle = with_download(
            lambda: Handle(kind, opener, memory, name, *options), name, kind != "tokenizer"
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


@dataclass(frozen=True, slots=True, eq=False)
class Tokens:
    ids: NDArray[np.int32]
    token_type_ids: NDArray[np.int32]
    truncated: bool


def _tokens(struct: Any) -> Tokens:
    ids = np.array(ffi.unpack(struct.ids, struct.count), np.int32)
    types = np.zeros_like(ids)
    types[struct.count - struct.typed :] = 1
    return Tokens(ids, types, struct.truncated)


class Tokenizer(_Model):
    """The tokenizer of a folder or of a Hugging Face name."""

    def __init__(self, name: PathName = DEFAULT_VICTIM, *, threads: int | None = None) -> None:
        self._runtime = Runtime(threads=threads)
        self._open("tokenizer", name, Memory())

    def tokenize(self, texts: TextsOrPairs) -> list[Tokens]:
        memory = Memory()
        batch = Batch(memory, texts, "second")
        options = runtime_struct(memory, self._runtime)
        tokens = ffi.new("buckler_tokens[]", batch.count)
        given = (batch.array, batch.partners, batch.count)
        call(lib.buckler_tokenize_pairs, self._handle.pointer, *given, options, tokens)
        try:
            return [_tokens(struct) for struct in tokens]
        finally:
            lib.buckler_tokens_release(tokens, batch.count)


@dataclass(frozen=True, slots=True, eq=False)
class Predictions:
    """A row for each text. `labels` are indexes of the victim's `label_names`."""

    labels: NDArray[np.int64]
    label_names: list[str]
    truncated: NDArray[np.bool_]
    _scores: tuple[NDArray[np.float32], NDArray[np.float32]] | None = field(repr=False)

    def _require_scores(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        if self._scores is None:
            raise UsageError("this victim gives only labels")
        return self._scores

    @property
    def logits(self) -> NDArray[np.float32]:
        return self._require_scores()[0]

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return self._require_scores()[1]


class Victim(_Model):
    """A classifier: a folder or a Hugging Face name. See also `wrap` and `connect`.

    `label` is the output of a multi-label model to decide on.
    """

    _adapter: Adapter | None = None
    _is_named = True

    def __init__(
        self,
        name: PathName = DEFAULT_VICTIM,
        *,
        label: str | int | None = None,
        **runtime: Unpack[Runtime],
    ) -> None:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"found a {type(name).__name__} for a name: use Victim.wrap")
        memory = Memory()
        self._open("victim", name, memory, runtime_struct(memory, runtime, label))
        self._describe(runtime)

    @classmethod
    def connect(
        cls,
        address: str,
        *,
        token: str | None = None,
        timeout: int | None = None,
        tries: int | None = None,
        batch: int | None = None,
        label: str | int | None = None,
        threads: int | None = None,
    ) -> Self:
        """`buckler serve`, or one of Hugging Face's text-classification servers.

        The first four options are by default BUCKLER_VICTIM_TOKEN, and so on.
        """
        limits = {"timeout": timeout, "tries": tries, "batch": batch}
        refuse_zero(**limits)
        self, memory, runtime = cls.__new__(cls), Memory(), Runtime(threads=threads)
        connection = memory.struct("buckler_connection", token=token, **limits)
        given = (address, connection, runtime_struct(memory, runtime, label))
        self._handle = Handle("victim", net.buckler_victim_connect, memory, *given)
        parts = urlsplit(address)  # its user, password and query may be secret
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._describe(runtime)
        return self

    @classmethod
    def wrap(
        cls,
        model: Any,
        *,
        classes: int | Iterable[Label] | None = None,
        returns: Returns | None = None,
        name: str | None = None,
    ) -> Self:
        """A transformers pipeline, a scikit-learn estimator or its method, or a function of a list
        of texts.

        Where the model does not tell its `classes` or what it `returns`, it is tried on two
        sentences. Guard files are tied to `name`, so a changed model needs a new one.
        """
        self, memory = cls.__new__(cls), Memory()
        self._is_named = bool(name)
        self.name = name or f"{getattr(model, '__name__', type(model).__name__)} at {id(model):#x}"
        self._adapter = Adapter(model, classes, returns)
        struct = self._adapter.struct(memory, self.name)
        self._handle = Handle("victim", lib.buckler_victim_wrap, memory, struct)
        self._describe({})
        return self

    def _describe(self, runtime: Runtime) -> None:
        info = lib.buckler_victim_describe(self._handle.pointer)
        self.label_names = strings(info.label_names, info.labels)
        self.output_names = strings(info.output_names, info.outputs)
        self.columns = strings(info.columns, info.column_count)
        self._runtime = runtime
        self._classes = Classes(self.label_names)
        self._has_logits = self._adapter is None or self._adapter.returns != "labels"

    @property
    def queries(self) -> int:
        """The texts that it was asked about so far."""
        return int(lib.buckler_victim_count(self._handle.pointer).queries)

    @property
    def passes(self) -> int:
        """Those of them that were new, and reached the model."""
        return int(lib.buckler_victim_count(self._handle.pointer).passes)

    def predict(self, texts: TextsOrPairs, *, progress: Progress = None) -> Predictions:
        memory = Memory()
        batch = Batch(memory, texts, "second")
        structs = ffi.new("buckler_prediction[]", batch.count)
        shape = (batch.count, len(self.output_names))
        scores = (np.empty(shape, "f"), np.empty(shape, "f")) if self._has_logits else None
        with Watcher(progress) as watcher:
            given = (batch.array, batch.partners, batch.count, watcher)
            outputs = map(_floats, scores or (None, None))
            call(lib.buckler_predict_watched, self._handle.pointer, *given, structs, *outputs)
        labels = [struct.label for struct in structs]
        return Predictions(
            np.array(labels, np.int64),
            [self.label_names[label] for label in labels],
            np.array([struct.truncated for struct in structs], np.bool_),
            scores,
        )


@dataclass(frozen=True, slots=True)
class Fill:
    token: str
    id: int
    probability: float


class MaskedLM(_Model):
    """A masked language model: a folder or a Hugging Face name."""

    def __init__(self, name: PathName = DEFAULT_MLM, **runtime: Unpack[Runtime]) -> None:
        memory = Memory()
        self._open("mlm", name, memory, runtime_struct(memory, runtime))

    def fill(self, texts: Texts, top: int = 5, *, progress: Progress = None) -> list[list[Fill]]:
        """For the one <mask> or [MASK] in each text, the likeliest tokens first."""
        refuse_zero(top=top)
        memory = Memory()
        batch = Batch(memory, texts)
        structs = ffi.new("buckler_fill[]", batch.count * top)
        with Watcher(progress) as watcher:
            given = (batch.array, batch.count, top, watcher)
            call(lib.buckler_fill_masks_watched, self._handle.pointer, *given, structs)
        fills = [record(Fill, struct, token=string(struct.token)) for struct in structs]
        return [fills[at : at + top] for at in range(0, len(fills), top)]


class Embedder(_Model):
    """A sentence encoder: a folder or a Hugging Face name."""

    def __init__(self, name: PathName = DEFAULT_EMBEDDER, **runtime: Unpack[Runtime]) -> None:
        memory = Memory()
        self._open("embedder", name, memory, runtime_struct(memory, runtime))
        self.width: int = lib.buckler_embedder_width(self._handle.pointer)

    def embed(self, texts: Texts, *, progress: Progress = None) -> NDArray[np.float32]:
        """[texts, width]: the mean of each text's final states, at unit length."""
        memory = Memory()
        batch = Batch(memory, texts)
        vectors = np.empty((batch.count, self.width), np.float32)
        with Watcher(progress) as watcher:
            given = (batch.array, batch.count, watcher)
            call(lib.buckler_embed_watched, self._handle.pointer, *given, _floats(vectors))
        return vectors


Helper = TypeVar("Helper", MaskedLM, Embedder)


def as_victim(victim: Any) -> Victim:
    if _is_address(victim):
        return Victim.connect(victim)
    if isinstance(victim, str | os.PathLike):
        return Victim(victim)
    return victim if isinstance(victim, Victim) else Victim.wrap(victim)


def as_helper(kind: type[Helper], model: Helper | PathName, runtime: Runtime) -> Helper:
    if isinstance(model, str | os.PathLike):
        return kind(model, **runtime)
    if not isinstance(model, kind):
        raise TypeError(f"found a {type(model).__name__}, expected a {kind.__name__} or its name")
    return model
