"""Reports of progress. They are also when Python runs its signal handlers, and so sees Ctrl-C."""

import sys
import time
from collections.abc import Callable
from typing import Any

from buckler._library import callback, ffi, is_failing, string

Progress = bool | Callable[[str, int, int], object] | None
"""None draws a bar in a terminal or a notebook, True anywhere, and False nowhere. A function gets
the stage, the work done and its total; by raising, it cancels the call."""

_QUIET_SECONDS = 0.5


def _is_seen() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Watcher:
    """As a context, it gives a pointer to a `buckler_progress`."""

    def __init__(self, progress: Progress, unit: str = " texts") -> None:
        self._progress, self._unit = progress, unit
        self._bar: Any = None
        self._stage = ("", 0)

    def __enter__(self) -> Any:
        self._started = time.monotonic()
        self._context = ffi.new_handle(self)
        return ffi.new("buckler_progress *", {"report": _report, "context": self._context})

    def __exit__(self, *_: object) -> None:
        self._context = None
        self._clear()

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def report(self, what: Any, done: int, total: int) -> None:
        if callable(self._progress):
            self._progress(string(what), done, total)
        elif self._progress or (
            self._progress is None
            and time.monotonic() - self._started > _QUIET_SECONDS
            and _is_seen()
        ):
            self._draw(string(what), done, total)

    def _draw(self, what: str, done: int, total: int) -> None:
        if self._bar is None or (what, total) != self._stage or done < self._bar.n:
            from tqdm.auto import tqdm

            self._clear()
            self._stage = (what, total)
            self._bar = tqdm(
                desc=what,
                total=total or None,
                initial=done,
                unit=self._unit,
                unit_scale=self._unit == "B",
                leave=False,
            )
        self._bar.update(done - self._bar.n)


@callback("buckler_progress", "report")
def _report(context: Any, what: Any, done: int, total: int) -> bool:
    if is_failing():
        return False
    ffi.from_handle(context).report(what, done, total)
    return True
