"""Results, as Markdown and as JSON."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from peers.contest import TITLES, Entry, Venue


@dataclass(frozen=True)
class Result:
    name: str
    version: str
    setup: str
    error: float | None  # see Worker.check
    seconds: list[float]  # in each round

    def with_version(self) -> str:
        return self.setup.replace(self.name, f"{self.name} {self.version}", 1)


def results_of(seconds: dict[Entry, list[float]]) -> dict[Entry, Result]:
    return {
        e: Result(
            TITLES[e.package], e.worker.version, f"{e.worker.setup}{e.manner}", e.worker.error, s
        )
        for e, s in seconds.items()
    }


def _number(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 else f"{x:.2f}"


def _spread(values: Sequence[float]) -> str:
    return f"({_number(min(values))}-{_number(max(values))})"


def _with_spread(values: Sequence[float]) -> str:
    return f"{_number(median(values))} {_spread(values)}"


def _verdict(goal: str, met: bool) -> str:
    return f"{goal}, {'met' if met else 'MISSED'}"


@dataclass(frozen=True)
class Comparison:
    case: str
    ours: Result
    peers: list[Result]
    goal: float | None = None  # for the ratio
    work: float | None = None  # in each round, if figures are rates and not seconds

    def _figures(self, result: Result) -> list[float]:
        return [self.work / s if self.work else s for s in result.seconds]

    def cells(self) -> dict[str, str]:
        ranking = sorted(self.peers, key=lambda peer: median(peer.seconds))
        best = ranking[0]
        ratios = [
            theirs / ours for theirs, ours in zip(best.seconds, self.ours.seconds, strict=True)
        ]
        cells = {"Case": self.case, "Buckler": _with_spread(self._figures(self.ours))}
        for name in dict.fromkeys(peer.name for peer in self.peers):
            fastest = next(peer for peer in ranking if peer.name == name)
            cells[name] = _number(median(self._figures(fastest)))
        cells["Fastest peer"] = best.with_version()
        cells["Ratio"] = _with_spread(ratios)
        if self.goal:
            cells["Goal"] = _verdict(f"{self.goal:g}", median(ratios) >= self.goal)
        return cells


@dataclass(frozen=True)
class Duel:
    """Rounds that share out one set of texts, and so count in total."""

    case: str
    ours: Result
    theirs: Result
    goal: float  # for the ratio
    texts: int
    alike: int  # in the perturbed text and the number of queries
    success_rates: list[float]  # ours and theirs, or none

    def cells(self) -> dict[str, str]:
        ours, theirs = self.ours.seconds, self.theirs.seconds
        ratio, ratios = sum(theirs) / sum(ours), [t / o for t, o in zip(theirs, ours, strict=True)]
        return {
            "Case": self.case,
            "Same": f"{self.alike} of {self.texts}",
            "Success": ", ".join(f"{rate:.1%}" for rate in self.success_rates),
            "Buckler": _number(self.texts / sum(ours)),
            "Peer": _number(self.texts / sum(theirs)),
            "Fastest peer": self.theirs.with_version(),
            "Ratio": f"{_number(ratio)} {_spread(ratios)}",
            "Goal": _verdict(f"{self.goal:g}", ratio >= self.goal),
        }


@dataclass(frozen=True)
class Multiple:
    """A time in units of another of our own."""

    case: str
    seconds: list[float]
    unit_seconds: list[float]
    most: float

    def cells(self) -> dict[str, str]:
        ratios = [s / unit for s, unit in zip(self.seconds, self.unit_seconds, strict=True)]
        return {
            "Case": self.case,
            "Buckler": f"{median(self.seconds):.3f}",
            "Unit": f"{median(self.unit_seconds):.3f}",
            "Ratio": _with_spread(ratios),
            "Goal": _verdict(f"at most {self.most:g}", median(ratios) <= self.most),
        }


@dataclass(frozen=True)
class Footprint:
    case: str
    peak_bytes: float
    weight_bytes: float
    limit_bytes: float
    seconds: float

    def cells(self) -> dict[str, str]:
        return {
            "Case": self.case,
            "Seconds": _number(self.seconds),
            "Peak MB": _number(self.peak_bytes / 1e6),
            "Weights MB": _number(self.weight_bytes / 1e6),
            "Goal": _verdict(_number(self.limit_bytes / 1e6), self.peak_bytes <= self.limit_bytes),
        }


@dataclass(frozen=True)
class Peaks:
    """Resident bytes, as a row among comparisons."""

    case: str
    ours: int
    theirs: int
    peer: str
    setup: str
    goal: float | None = None  # for the ratio

    def cells(self) -> dict[str, str]:
        ratio = self.theirs / self.ours
        return {
            "Case": self.case,
            "Buckler": _number(self.ours / 1e6),
            self.peer: _number(self.theirs / 1e6),
            "Fastest peer": self.setup,
            "Ratio": _number(ratio),
            "Goal": _verdict(f"{self.goal:g}", ratio >= self.goal) if self.goal else "",
        }


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    rows: list[Comparison | Duel | Multiple | Footprint | Peaks] = field(default_factory=list)


def _cpu() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return name[1] if name else platform.machine()


def heading(venue: Venue) -> str:
    return (
        f"# Buckler and its peers\n\nCPU: {_cpu()}. Threads: {venue.threads}. "
        f"Rounds: {venue.rounds}, in which contestants take turns on the same input.\n"
        "Figures are the median (lowest-highest). A ratio is the fastest peer's time over "
        "Buckler's, round by round.\n"
    )


def markdown(table: Table) -> str:
    rows = [row.cells() for row in table.rows]
    last = ["Fastest peer", "Ratio", "Goal"]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    columns.sort(key=lambda column: last.index(column) if column in last else -1)
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"## {table.title}\n\n{table.caption}\n\n{body}"


def as_json(venue: Venue, tables: list[Table]) -> str:
    machine = {"cpu": _cpu(), "threads": venue.threads, "rounds": venue.rounds}
    return json.dumps({**machine, "tables": [asdict(table) for table in tables]}, indent=1) + "\n"
