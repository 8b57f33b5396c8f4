"""Texts and labels, between Python's forms and the library's."""

import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from buckler._library import Memory, ffi, lib
from buckler.errors import InputError, UsageError

Texts = str | Iterable[str]
TextsOrPairs = Texts | Iterable[tuple[str, str]]
Side = Literal["first", "second"]
Label = str | int | float | None

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?")
_NO_PARTNERS = ffi.new("buckler_partners *")[0]


def _items(given: Any, what: str) -> list[Any]:
    """A str is one item. A set has no order, and a mapping or a data frame would give its keys."""
    if isinstance(given, str):
        return [given]
    if type(given) is not list and (
        isinstance(given, bytes | set | frozenset | Mapping) or hasattr(given, "columns")
    ):
        raise TypeError(f"found a {type(given).__name__} for the {what}, expected a list of them")
    return list(given)


def _encoded(text: object, number: int) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"text {number}: found a {type(text).__name__}, expected a str")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"text {number}: found a lone surrogate at index {error.start}") from None


def _is_pair(item: object) -> bool:
    return isinstance(item, (tuple, list)) and len(item) == 2


class Batch:
    """Texts as `buckler_text`s in `memory`. Of pairs, the fixed sides are `partners`."""

    def __init__(self, memory: Memory, given: TextsOrPairs, fixed: Side | None = None) -> None:
        """Without `fixed`, pairs are refused."""
        if fixed not in (None, "first", "second"):
            raise UsageError(f"found {fixed!r} for fixed, expected 'first' or 'second'")
        self.texts: list[str] = _items(given, "texts")
        self.count = len(self.texts)
        self.fixed_texts: Sequence[str | None] = [None] * self.count
        self.partners = _NO_PARTNERS
        if fixed and self.texts and all(map(_is_pair, self.texts)):
            first = fixed == "first"
            self.fixed_texts = [pair[not first] for pair in self.texts]
            self.texts = [pair[first] for pair in self.texts]
            others = _array(memory, self.fixed_texts)
            self.partners = memory.struct("buckler_partners", texts=others, come_first=first)[0]
        self.array = _array(memory, self.texts)


def _array(memory: Memory, texts: Sequence[object]) -> Any:
    encoded = [_encoded(text, number) for number, text in enumerate(texts, 1)]
    members = memory.keep([(ffi.from_buffer(text), len(text)) for text in encoded])
    return memory.keep(ffi.new("buckler_text[]", members))


def decoded(text: Any) -> str:
    return str(ffi.buffer(text.data, text.size), "utf-8") if text.size else ""


def character_spans(text: str, spans: Any, count: int) -> Iterator[tuple[int, int]]:
    """Turns ordered spans of bytes into indexes of the str."""
    encoded = text.encode()
    byte = end = 0
    for i in range(count):
        start = end + len(encoded[byte : spans[i].start].decode())
        byte = spans[i].end
        end = start + len(encoded[spans[i].start : byte].decode())
        yield start, end


def label_name(label: object) -> str | None:
    """1, 1.0 and "1" are one label. None, NaN, pandas's NA and "" are no label."""
    if isinstance(label, numbers.Real) and not isinstance(label, bool):
        if math.isnan(label):
            return None
        if float(label).is_integer():
            return str(math.floor(label))
    name = "" if label is None else str(label)
    return None if name in ("", "<NA>") else name


def _meaning(name: str) -> str | float:
    """What the spellings of one name share."""
    plain = name.strip().lower()
    return float(plain) if _NUMBER.fullmatch(plain) else plain


class Classes:
    """Finds a label's class, as io/labels.c does for files: by its name in any case or, unless a
    name is a number, its index. Of two, True is the higher number, or else the second."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        meanings = [_meaning(name) for name in names]
        values = [meaning for meaning in meanings if isinstance(meaning, float)]
        self._indexes: dict[str | float, int] = {}
        if not values:
            self._indexes.update((i, i) for i in range(len(names)))
        if len(names) == 2:
            yes = 0 if len(values) == 2 and values[0] > values[1] else 1
            self._indexes.update({"false": 1 - yes, "true": yes})
        self._indexes.update((meaning, i) for i, meaning in enumerate(meanings))
        self._indexes.update((name, i) for i, name in enumerate(names))

    def index(self, label: object, where: str) -> int:
        name = label_name(label)
        if name is None:
            return int(lib.BUCKLER_NO_LABEL)
        index = self._indexes.get(name, self._indexes.get(_meaning(name)))
        if index is None:
            known = ", ".join(self._names[:10]) + ", ..." * (len(self._names) > 10)
            raise InputError(f"{where}: the label {name!r:.60} is none of the classes ({known})")
        return index

    def array(self, memory: Memory, labels: Iterable[Label] | Label, count: int) -> Any:
        items = label_list(labels)
        if len(items) != count:
            raise InputError(f"found {len(items)} labels for {count} texts")
        return memory.array("int", (self.index(x, f"text {i}") for i, x in enumerate(items, 1)))

    def examples(self, memory: Memory, texts: Texts, labels: Iterable[Label] | None) -> Any:
        """A `buckler_examples`."""
        batch = Batch(memory, texts)
        indexes = None if labels is None else self.array(memory, labels, batch.count)
        members = {"texts": batch.array, "labels": indexes, "count": batch.count}
        return memory.struct("buckler_examples", **members)[0]


def label_list(labels: Any) -> list[Any]:
    """Arrays and tensors give plain values."""
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    return [values] if isinstance(values, numbers.Real) else _items(values, "labels")
