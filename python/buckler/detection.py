"""Detecting adversarial texts, and calibrating a detector."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from buckler._library import (
    Handle,
    Memory,
    PathName,
    call,
    ffi,
    lib,
    listed,
    record,
    refuse_zero,
    string,
)
from buckler._progress import Progress, Watcher
from buckler._texts import Batch, Label, Side, Texts, TextsOrPairs, character_spans
from buckler.errors import InputError, UsageError
from buckler.models import DEFAULT_MLM, DEFAULT_VICTIM, MaskedLM, as_helper, as_victim

if TYPE_CHECKING:
    from buckler.attacks import AttackResult

_DECISIONS = {lib.BUCKLER_CLEAN: False, lib.BUCKLER_ADVERSARIAL: True, lib.BUCKLER_UNDECIDED: None}


def methods() -> dict[str, str]:
    """The methods of detection, each with a summary."""
    return {string(m.name): string(m.summary) for m in listed(lib.buckler_method_at)}


@dataclass(frozen=True, slots=True)
class Suspect:
    """`word` is `text[start:end]`."""

    start: int
    end: int
    word: str


@dataclass(frozen=True, slots=True)
class Verdict:
    """A low score is suspicious. `adversarial` and `repaired_label` are None without a threshold,
    and in place of a clean verdict when most of what the victim reads went unchecked."""

    score: float
    adversarial: bool | None
    label: int
    label_name: str
    repaired_label: int | None
    suspects: tuple[Suspect, ...]
    truncated: bool
    checked_words: int
    unchecked_words: int


@dataclass(frozen=True, slots=True)
class Calibration:
    """The threshold flags the share `fpr` of the `texts` that counted."""

    threshold: float
    fpr: float
    texts: int


class Detector:
    """Guards a victim: a `Victim`, a model's name, an address, or what `Victim.wrap` takes.

    The default models come with a threshold. Others need `calibrate`, the `guard` file that it
    wrote, or a `threshold`. The method is by default the guard's, or "fast".
    """

    def __init__(
        self,
        victim: Any = DEFAULT_VICTIM,
        method: str | None = None,
        *,
        mlm: MaskedLM | PathName = DEFAULT_MLM,
        guard: PathName | None = None,
        threshold: float | None = None,
        fills: int | None = None,
        mask_rate: float | None = None,
        seed: int = 0,
    ) -> None:
        refuse_zero(fills=fills, mask_rate=mask_rate)
        self._settings = {"method": method, "fills": fills, "mask_rate": mask_rate, "seed": seed}
        self._guard = guard
        memory, chosen = Memory(), ffi.new("buckler_method **")
        call(lib.buckler_detector_options_check, self._options(memory, guard, threshold), chosen)
        self._about = chosen[0]
        self.method = string(self._about.name)
        self.victim = as_victim(victim)
        self._check_named(guard)
        self.mlm = as_helper(MaskedLM, mlm, self.victim._runtime) if self._about.needs_mlm else None
        self._handle = self._open(guard, threshold)

    def __repr__(self) -> str:
        return f"Detector({self.victim!r}, {self.method!r}, threshold={self.threshold})"

    def _check_named(self, guard: PathName | None) -> None:
        if guard is not None and not self.victim._is_named:
            raise UsageError("a guard file is tied to its victim's name: give Victim.wrap a name")

    def _options(self, memory: Memory, guard: PathName | None, threshold: float | None) -> Any:
        members = {"guard": guard, "has_threshold": threshold is not None, "threshold": threshold}
        return memory.struct("buckler_detector_options", **self._settings, **members)

    def _open(self, guard: PathName | None, threshold: float | None = None) -> Handle:
        memory = Memory()
        models = (self.victim._handle, self.mlm and self.mlm._handle)
        options = self._options(memory, guard, threshold)
        return Handle("detector", lib.buckler_detector_open, memory, *models, options)

    @property
    def threshold(self) -> float | None:
        """A text that scores below it is adversarial."""
        handle = self._handle
        info = lib.buckler_detector_describe(handle.pointer)
        return info.threshold if info.has_threshold else None

    def detect(
        self, texts: TextsOrPairs, *, fixed: Side = "second", progress: Progress = None
    ) -> list[Verdict]:
        """Of sentence pairs, it checks the side that is not `fixed`."""
        memory = Memory()
        batch = Batch(memory, texts, fixed)
        structs = ffi.new("buckler_verdict[]", batch.count)
        with Watcher(progress) as watcher:
            given = (batch.array, batch.partners, batch.count, watcher)
            call(lib.buckler_detect_watched, memory.value(self._handle), *given, structs)
        try:
            return list(map(self._verdict, structs, batch.texts))
        finally:
            lib.buckler_verdicts_release(structs, batch.count)

    def _verdict(self, struct: Any, text: str) -> Verdict:
        adversarial = _DECISIONS[struct.decision]
        spans = character_spans(text, struct.suspects, struct.suspect_count)
        return record(
            Verdict,
            struct,
            adversarial=adversarial,
            label_name=self.victim.label_names[struct.label],
            repaired_label=None if adversarial is None else struct.repaired_label,
            suspects=tuple(Suspect(start, end, text[start:end]) for start, end in spans),
        )

    def calibrate(
        self,
        texts: TextsOrPairs,
        fpr: float = 0.05,
        *,
        output: PathName | None = None,
        attacks: "Iterable[AttackResult] | None" = None,
        train: tuple[Texts, Iterable[Label]] | None = None,
        vectors: PathName | None = None,
        fixed: Side = "second",
        progress: Progress = None,
    ) -> Calibration:
        """Adopts the threshold that flags at most `fpr` of these clean texts.

        `output` is the guard file to write. Some methods first learn: from the successes among
        `attacks`, or from the texts and labels of the victim's training set, `train`. It keeps
        nothing that an earlier call learned. If it fails, the detector stays as it was.
        """
        self._check_named(output)
        memory = Memory()
        batch = Batch(memory, texts, fixed)
        lessons = memory.struct("buckler_lessons", vectors=vectors, booster=lib.buckler_xgboost())
        if train is not None:
            self._check_learns(self._about.needs_training, "train")
            lessons.training = self.victim._classes.examples(memory, *train)
        if attacks is not None:
            self._check_learns(self._about.takes_attacks, "attacks")
            _add_attacks(memory, lessons, attacks, fixed)

        # Other threads and attackers go on with the present handle, so another one learns.
        learner = memory.value(self._open(self._guard))
        struct = memory.struct("buckler_calibration")
        with Watcher(progress) as watcher, tempfile.TemporaryDirectory() as folder:
            lessons.progress = watcher[0]
            call(lib.buckler_detector_learn, learner, lessons)
            guard = Path(folder, "guard.json") if output is None else output
            given = (batch.array, batch.partners, batch.count, fpr, memory.value(guard), watcher)
            call(lib.buckler_calibrate_pairs, learner, *given, struct)
            self._handle = self._open(guard)
        return record(Calibration, struct)

    def _check_learns(self, learns: bool, source: str) -> None:
        if not learns:
            raise UsageError(f"{self.method} learns nothing from {source}")


def _add_attacks(
    memory: Memory, lessons: Any, attacks: "Iterable[AttackResult]", fixed: Side
) -> None:
    successes = [attack for attack in attacks if attack.successful]
    if not successes:
        raise InputError("none of the attacks is successful")

    def whole(text: str, partner: str | None) -> Any:
        return text if partner is None else (partner, text) if fixed == "first" else (text, partner)

    before = Batch(memory, [whole(a.original_text, a.fixed_text) for a in successes], fixed)
    after = Batch(memory, [whole(a.perturbed_text, a.fixed_text) for a in successes], fixed)
    memory.set(lessons, originals=before.array, original_partners=before.partners)
    memory.set(lessons, perturbed=after.array, perturbed_partners=after.partners)
    lessons.attacks = len(successes)
