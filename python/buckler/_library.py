"""The shared libraries: calling them, being called back, and owning their handles."""

import os
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeVar

from buckler import errors
from buckler._header import ffi as ffi

T = TypeVar("T")
PathName = str | os.PathLike[str]

# Symbols are bound at once. Bound lazily, some could go to an OpenMP runtime that is loaded later.
lib = ffi.dlopen(str(Path(__file__).with_name("libbuckler.so.0")), ffi.RTLD_NOW)
net = ffi.dlopen(str(Path(__file__).with_name("libbuckler-net.so.0")), ffi.RTLD_NOW)

_ERRORS: dict[int, type[errors.Error]] = {
    lib.BUCKLER_ERROR_IO: errors.FileError,
    lib.BUCKLER_ERROR_FORMAT: errors.FormatError,
    lib.BUCKLER_ERROR_UNSUPPORTED: errors.UnsupportedError,
    lib.BUCKLER_ERROR_INPUT: errors.InputError,
    lib.BUCKLER_ERROR_USAGE: errors.UsageError,
    lib.BUCKLER_ERROR_NOT_CACHED: errors.NotCachedError,
    lib.BUCKLER_ERROR_MEMORY: errors.OutOfMemoryError,
}


class _Thread(threading.local):
    """The library calls back on the calling thread, so an exception waits there for its return."""

    raised: BaseException | None = None


_thread = _Thread()


def _hold(_kind: object, exception: BaseException, traceback: Any) -> None:
    _thread.raised = _thread.raised or exception.with_traceback(traceback)


def is_failing() -> bool:
    return _thread.raised is not None


def callback(struct: str, member: str) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function fit a struct's member. If it raises, C gets false and `call` raises that.

    cffi catches the exception, not a `try`: Ctrl-C strikes before a function's first statement.
    """
    signature = dict(ffi.typeof(struct).fields)[member].type
    return lambda function: ffi.callback(signature, function, onerror=_hold)


def _with_keywords(message: str) -> str:
    """The library names an option as the command spells it, such as --learning-rate."""
    return re.sub(r"(?<= )--([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", message)


def call(function: Any, *arguments: Any) -> None:
    """Calls, without the GIL, a function whose last parameter is its error."""
    error = ffi.new("buckler_error *")
    try:
        status = function(*arguments, error)
    finally:
        raised, _thread.raised = _thread.raised, None
    if raised is not None:
        raise raised
    if status != lib.BUCKLER_OK:
        raise _ERRORS.get(status, errors.Error)(_with_keywords(string(error.message)))


def string(characters: Any) -> str:
    return str(ffi.string(characters), errors="replace")


def strings(array: Any, size: int) -> tuple[str, ...]:
    return tuple(string(array[i]) for i in range(size))


def listed(item_at: Callable[[int], Any]) -> Iterator[Any]:
    """What a function gives for 0, 1, 2 and so on, until NULL."""
    return takewhile(bool, map(item_at, count()))


def record(kind: type[T], struct: Any, **others: Any) -> T:
    """A dataclass of `others` and the struct's members of the same names, with None for NaN."""
    for name in kind.__annotations__:
        if name not in others:
            value = getattr(struct, name)
            others[name] = value if value == value else None
    return kind(**others)


def check_keywords(given: Iterable[str], known: type) -> None:
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")


def refuse_zero(**options: float | None) -> None:
    """To the library, zero would mean the default, such as no budget at all."""
    for name, value in options.items():
        if value is not None and not value > 0:
            raise errors.UsageError(f"found {value} for {name}, expected more than 0, or None")


class Memory:
    """Makes C values, and keeps alive all that they point to."""

    def __init__(self) -> None:
        self._kept: list[object] = []

    def keep(self, thing: T) -> T:
        self._kept.append(thing)
        return thing

    def value(self, value: Any) -> Any:
        if value is None:
            return ffi.NULL
        if isinstance(value, Handle):
            return self.keep(value).pointer
        if not isinstance(value, str | os.PathLike):
            return value
        encoded = os.fsencode(value)
        if b"\0" in encoded:
            raise errors.UsageError(f"found a NUL in {value!r}")
        return self.keep(ffi.new("char[]", encoded))

    def array(self, kind: str, values: Iterable[Any]) -> Any:
        return self.keep(ffi.new(f"{kind}[]", [self.value(value) for value in values]))

    def set(self, struct: Any, **members: Any) -> Any:
        """None leaves a member as it is."""
        for name, value in members.items():
            try:
                if value is not None:
                    setattr(struct, name, self.value(value))
            except (TypeError, OverflowError) as error:
                kind = TypeError if isinstance(error, TypeError) else errors.UsageError
                raise kind(f"found {value!r} for {name}: {error}") from None
        return struct

    def struct(self, kind: str, /, **members: Any) -> Any:
        """A pointer to it."""
        return self.set(self.keep(ffi.new(f"{kind} *")), **members)


class Handle:
    """Opens a `buckler_KIND`, and closes it when nothing refers to it any more.

    `memory` holds the handles that it depends on. The finalizer keeps them out of the collector's
    reach until it has run, so the order is right within a cycle too. A caller's object in `memory`
    could refer back to the handle, and then neither would ever be freed.
    """

    def __init__(self, kind: str, opener: Any, memory: Memory, *arguments: Any) -> None:
        out = ffi.new(f"buckler_{kind} **")
        call(opener, *map(memory.value, arguments), out)
        self.pointer = out[0]
        close = getattr(lib, f"buckler_{kind}_close")
        finalizer = weakref.finalize(self, lambda pointer, _: close(pointer), self.pointer, memory)
        finalizer.atexit = False  # a daemon thread may still be inside a call

    def __reduce__(self) -> str:
        raise TypeError("Buckler's models cannot be pickled: open them in each process")
