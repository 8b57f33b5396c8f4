"""Results, as Markdown and as JSON."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from peers.contest import TITLES, Entry, Laps, Venue


@dataclass(frozen=True)
class Result:
    name: str
    version: str
    setup: str
    error: float | None  # see Contestant.check
    seconds: list[float]  # in each round
    peak_bytes: int = 0
    least_seconds: float = 0  # at the CPU's ceilings, in all rounds

    def costs(self) -> dict[str, str]:
        share = self.least_seconds / sum(self.seconds)
        return {
            "Rounds": str(len(self.seconds)),
            "Of ceiling": f"{share:.0%}" if share else "",
            "Peak MB": f"{self.peak_bytes / 1e6:,.0f}",
        }

    def with_version(self) -> str:
        return self.setup.replace(self.name, f"{self.name} {self.version}", 1)


def results_of(race: dict[Entry, Laps]) -> dict[Entry, Result]:
    def result(e: Entry, laps: Laps) -> Result:
        who = (TITLES[e.package], e.worker.version, f"{e.worker.setup}{e.manner}", e.worker.error)
        return Result(*who, laps.seconds, laps.peak_bytes, laps.least_seconds)

    return {entry: result(entry, laps) for entry, laps in race.items()}


def _number(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 else f"{x:.2f}" if x >= 0.1 else f"{x:.2g}"


def _spread(values: Sequence[float]) -> str:
    return f"({_number(min(values))}-{_number(max(values))})"


def _with_spread(values: Sequence[float]) -> str:
    return f"{_number(median(values))} {_spread(values)}"


def _ratios(theirs: Result, ours: Result) -> list[float]:
    return [t / o for t, o in zip(theirs.seconds, ours.seconds, strict=True)]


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

    @property
    def theirs(self) -> Result:
        return min(self.peers, key=lambda peer: median(peer.seconds))

    @property
    def ratio(self) -> float:
        return median(_ratios(self.theirs, self.ours))

    def cells(self) -> dict[str, str]:
        cells = {"Case": self.case, "Buckler": _with_spread(self._figures(self.ours))}
        cells |= self.ours.costs() | {
            "Peer": _number(median(self._figures(self.theirs))),
            "Fastest peer": self.theirs.with_version(),
            "Ratio": _with_spread(_ratios(self.theirs, self.ours)),
        }
        if self.goal:
            cells["Goal"] = _verdict(f"{self.goal:g}", self.ratio >= self.goal)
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

    @property
    def ratio(self) -> float:
        return sum(self.theirs.seconds) / sum(self.ours.seconds)

    def cells(self) -> dict[str, str]:
        return {
            "Case": self.case,
            "Same": f"{self.alike} of {self.texts}",
            "Success": ", ".join(f"{rate:.1%}" for rate in self.success_rates),
            "Buckler": _number(self.texts / sum(self.ours.seconds)),
            **self.ours.costs(),
            "Peer": _number(self.texts / sum(self.theirs.seconds)),
            "Fastest peer": self.theirs.with_version(),
            "Ratio": f"{_number(self.ratio)} {_spread(_ratios(self.theirs, self.ours))}",
            "Goal": _verdict(f"{self.goal:g}", self.ratio >= self.goal),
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
    setup: str
    goal: float | None = None  # for the ratio

    def cells(self) -> dict[str, str]:
        ratio = self.theirs / self.ours
        return {
            "Case": self.case,
            "Buckler": _number(self.ours / 1e6),
            "Peer": _number(self.theirs / 1e6),
            "Fastest peer": self.setup,
            "Ratio": _number(ratio),
            "Goal": _verdict(f"{self.goal:g}", ratio >= self.goal) if self.goal else "",
        }


Row = Comparison | Duel | Multiple | Footprint | Peaks


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    rows: list[Row] = field(default_factory=list)


def _cpu() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return name[1] if name else platform.machine()


def heading(venue: Venue) -> str:
    return (
        f"# Buckler and its peers\n\nCPU: {_cpu()}. Threads: {venue.threads}. "
        f"Rounds: {venue.rounds}, in which contestants take turns on the same input.\n"
        "Figures are the median (lowest-highest). A ratio is the fastest peer's time over "
        "Buckler's, round by round.\nOf ceiling: the time that Buckler's matrix products need "
        "at the CPU's ceilings, over its whole time.\n"
    )


def markdown(table: Table) -> str:
    rows = [row.cells() for row in table.rows]
    last = ["Peer", "Fastest peer", "Ratio", "Goal"]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    columns.sort(key=lambda column: last.index(column) if column in last else -1)
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"## {table.title}\n\n{table.caption}\n\n{body}"


def _record(row: Row) -> dict[str, Any]:
    record = asdict(row) | {"cells": row.cells()}
    if isinstance(row, Comparison | Duel):
        record |= {"ratio": row.ratio, "peer": row.theirs.name}
    return record


def store(path: Path, venue: Venue, job: str, table: Table) -> dict[str, Any]:
    """Puts its rows in a file's, in place of those of the same cases, and gives all the tables."""
    jobs: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    rows = {row["case"]: row for row in jobs.get(job, {}).get("rows", [])}
    machine = {"cpu": _cpu(), "threads": venue.threads}
    rows |= {row.case: _record(row) | machine for row in table.rows}
    jobs[job] = {"title": table.title, "caption": table.caption, "rows": [*rows.values()]}
    path.write_text(json.dumps(jobs, indent=1) + "\n")
    return jobs
