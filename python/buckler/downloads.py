"""Fetching models, data sets and lexicons."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from buckler._library import Memory, PathName, call, listed, net, string
from buckler._progress import Progress, Watcher
from buckler.errors import NotCachedError

T = TypeVar("T")


def resources() -> dict[str, str]:
    """The data sets, lexicons and word models that `download` knows, each with a summary."""
    return {string(r.name): string(r.summary) for r in listed(net.buckler_resource_at)}


def download(name: str, *, weights: bool = True, progress: Progress = None) -> Path | None:
    """Fetches what is missing: one of `resources`, whose folder it gives, or a Hugging Face model.

    Without `weights`, it fetches a model's tokenizer alone.
    """
    memory = Memory()
    with Watcher(progress, "B") as watcher:
        if name not in resources():
            call(net.buckler_download, memory.value(name), weights, watcher)
            return None
        call(net.buckler_resource_download, memory.value(name), watcher)
    paths = memory.struct("buckler_resource_paths")
    call(net.buckler_resource_find, memory.value(name), paths)
    return Path(string(paths.folder))


def with_download(use: Callable[[], T], name: PathName, weights: bool = True) -> T:
    """Uses a Hugging Face model, which is downloaded if it turns out not to be cached."""
    try:
        return use()
    except NotCachedError:
        pass
    memory = Memory()
    with Watcher(None, "B") as watcher:
        call(net.buckler_download, memory.value(name), weights, watcher)
    return use()
