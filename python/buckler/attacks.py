"""Attacks on texts, and gradient attacks."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, asdict, dataclass
from functools import partial
from itertools import count, takewhile
from typing import Any, Literal, TypedDict, Unpack

from buckler import _header
from buckler._library import (
    Handle,
    Memory,
    PathName,
    call,
    check_keywords,
    ffi,
    lib,
    listed,
    record,
    refuse_zero,
    string,
)
from buckler._progress import Progress, Watcher
from buckler._texts import Batch, Label, Side, Texts, TextsOrPairs, character_spans, decoded
from buckler.detection import Detector
from buckler.models import (
    DEFAULT_EMBEDDER,
    Embedder,
    MaskedLM,
    Runtime,
    Victim,
    as_helper,
    as_victim,
    runtime_struct,
)

Status = Literal[
    "successful",
    "failed",
    "budget_exhausted",
    "time_exhausted",
    "skipped",
    "no_words",
    "unlabelled",
    "too_long",
]
_STATUSES: dict[int, Status] = {
    lib.BUCKLER_ATTACK_SUCCESSFUL: "successful",
    lib.BUCKLER_ATTACK_FAILED: "failed",
    lib.BUCKLER_ATTACK_OUT_OF_QUERIES: "budget_exhausted",
    lib.BUCKLER_ATTACK_OUT_OF_TIME: "time_exhausted",
    lib.BUCKLER_ATTACK_SKIPPED: "skipped",
    lib.BUCKLER_ATTACK_NO_WORDS: "no_words",
    lib.BUCKLER_ATTACK_UNLABELLED: "unlabelled",
    lib.BUCKLER_ATTACK_TOO_LONG: "too_long",
}

Fate = Literal["robust", "zero_gradient", "fooled", "not_finite", "misclassified"]
_FATES: dict[int, Fate] = {
    lib.BUCKLER_FATE_ROBUST: "robust",
    lib.BUCKLER_FATE_FLAT: "zero_gradient",
    lib.BUCKLER_FATE_FOOLED: "fooled",
    lib.BUCKLER_FATE_NOT_FINITE: "not_finite",
    lib.BUCKLER_FATE_MISCLASSIFIED: "misclassified",
    lib.BUCKLER_FATE_UNANSWERED: "not_finite",
}


def recipes() -> dict[str, str]:
    """The recipes for attacks on texts, each with a summary."""
    recipe = ffi.new("buckler_recipe *")
    found = takewhile(lambda index: lib.buckler_recipe_at(index, recipe), count())
    return {string(recipe.name): string(recipe.summary) for _ in found}


@dataclass(frozen=True, slots=True)
class Edit:
    """`word` is `original_text[start:end]`."""

    start: int
    end: int
    word: str
    replacement: str


@dataclass(frozen=True, slots=True)
class AttackResult:
    """After a failure, `perturbed_text` is the last attempt. Labels are indexes of classes, and
    confidences their probabilities. Scores are the goal's."""

    status: Status
    original_text: str
    perturbed_text: str
    fixed_text: str | None
    edits: tuple[Edit, ...]
    true_label: int | None
    original_label: int
    perturbed_label: int
    original_confidence: float
    perturbed_confidence: float
    original_score: float | None
    perturbed_score: float | None
    similarity: float | None
    guard_score: float | None
    queries: int
    guard_queries: int
    words: int
    changed_words: int

    @property
    def successful(self) -> bool:
        return self.status == "successful"


def _result(struct: Any, text: str, fixed_text: str | None) -> AttackResult:
    spans = enumerate(character_spans(text, struct.edits, struct.edit_count))
    return record(
        AttackResult,
        struct,
        status=_STATUSES[struct.status],
        original_text=text,
        perturbed_text=decoded(struct.perturbed),
        fixed_text=fixed_text,
        edits=tuple(
            Edit(a, b, text[a:b], decoded(struct.edits[i].replacement)) for i, (a, b) in spans
        ),
        true_label=None if struct.true_label == lib.BUCKLER_NO_LABEL else struct.true_label,
    )


class RecipeOptions(TypedDict, total=False):
    """Each is as the command's flag of that name. Models are opened if the recipe needs them."""

    query_budget: int | None
    min_confidence: float | None
    synonyms: PathName | None
    stop_words: PathName | None
    embedder: Embedder | PathName | None
    mlm: MaskedLM | PathName | None
    scorer: str | None
    transformer: str | None
    edit_budget: int | None


def set_recipe(
    memory: Memory, struct: Any, name: str, options: RecipeOptions, runtime: Runtime
) -> None:
    """Fills a `buckler_attack_options`."""
    check_keywords(options, RecipeOptions)
    refuse_zero(query_budget=options.get("query_budget"), edit_budget=options.get("edit_budget"))
    recipe = memory.struct("buckler_recipe")
    call(lib.buckler_recipe_find, memory.value(name), recipe)
    embedder = options.get("embedder") or (DEFAULT_EMBEDDER if recipe.needs_embedder else None)
    mlm = (options.get("mlm") or _header.BUCKLER_DEFAULT_BAE_MLM) if recipe.needs_mlm else None
    models = {
        "embedder": embedder and as_helper(Embedder, embedder, runtime)._handle,
        "mlm": mlm and as_helper(MaskedLM, mlm, runtime)._handle,
    }
    memory.set(struct, recipe=recipe.name, **{**options, **models})


class DepartureWarning(UserWarning):
    """An attack uses a substitute for a part of the published recipe."""


def warn_of_departure(recipe: str, sentence: str) -> None:
    warnings.warn(f"unlike the published {recipe}, {sentence}", DepartureWarning, stacklevel=3)


_LABELS_ONLY = (
    "the search sees labels alone, so it finds only single changes that flip one, which makes the "
    "attack much weaker"
)


def _as_certain(victim: Victim) -> Victim:
    """The library attacks scores, so each label gets a probability of 1."""
    names = victim.label_names

    def probabilities(texts: list[str]) -> Any:
        return victim.predict(texts, progress=False).labels[:, None] == range(len(names))

    return Victim.wrap(probabilities, classes=names, returns="probabilities", name=victim.name)


class Attacker:
    """Attacks a victim: a `Victim`, a model's name, an address, or what `Victim.wrap` takes.

    With a `target`, that label has to be reached. With a `guard`, a success must also pass that
    detector, as it is now. With an `embedder`, successes have a similarity.
    """

    def __init__(
        self,
        victim: Any,
        recipe: str,
        *,
        target: Label = None,
        guard: Detector | None = None,
        time_budget: float | None = None,
        seed: int = 0,
        **options: Unpack[RecipeOptions],
    ) -> None:
        refuse_zero(time_budget=time_budget)
        if not isinstance(guard, Detector | None):
            raise TypeError(f"found a {type(guard).__name__} for guard, expected a Detector")
        self.victim, self.recipe, self.guard = as_victim(victim), recipe, guard
        departures = [] if self.victim._has_logits else [_LABELS_ONLY]
        if departures:
            self.victim = _as_certain(self.victim)
        memory, runtime = Memory(), self.victim._runtime
        struct = memory.struct(
            "buckler_attack_options",
            has_target=target is not None,
            target=None if target is None else self.victim._classes.index(target, "target"),
            guard=guard and guard._handle,
            time_budget=time_budget,
            seed=seed,
            threads=runtime.get("threads"),
        )
        if guard and not options.get("mlm"):
            options["mlm"] = guard.mlm
        set_recipe(memory, struct, recipe, options, runtime)
        opener = lib.buckler_attacker_open
        self._handle = Handle("attacker", opener, memory, self.victim._handle, struct)
        sentences = listed(partial(lib.buckler_attacker_departure, self._handle.pointer))
        self.departures = (*departures, *map(string, sentences))
        for sentence in self.departures:
            warn_of_departure(recipe, sentence)

    def __repr__(self) -> str:
        return f"Attacker({self.victim!r}, {self.recipe!r})"

    def attack(
        self,
        texts: TextsOrPairs,
        labels: Iterable[Label] | Label = None,
        *,
        fixed: Side = "second",
        offset: int = 0,
        progress: Progress = None,
    ) -> list[AttackResult]:
        """Without `labels`, it attacks the victim's own answers.

        A result depends on its text's place in the whole input: `offset` is the first text's.
        """
        memory = Memory()
        batch = Batch(memory, texts, fixed)
        rows = memory.struct(
            "buckler_attack_rows",
            texts=batch.array,
            partners=batch.partners,
            count=batch.count,
            first_row=offset,
        )
        if labels is not None:
            rows.labels = self.victim._classes.array(memory, labels, batch.count)
        structs = ffi.new("buckler_attack_result[]", batch.count)
        with Watcher(progress) as watcher:
            rows.progress = watcher[0]
            call(lib.buckler_attack, self._handle.pointer, rows, structs)
        try:
            return list(map(_result, structs, batch.texts, batch.fixed_texts))
        finally:
            lib.buckler_attack_results_release(structs, batch.count)


@dataclass(frozen=True, slots=True)
class GradientAttack:
    """Moves a table's numeric columns, or a text's embeddings, by up to `epsilon`."""

    recipe: Literal["fgsm", "bim", "mim", "pgd"]
    epsilon: float
    _: KW_ONLY
    norm: Literal["linf", "l2"] | None = None
    steps: int | None = None
    step_size: float | None = None
    momentum: float | None = None
    restarts: int | None = None

    def _struct(self, memory: Memory) -> Any:
        members = asdict(self)
        refuse_zero(
            **{name: members[name] for name in ("steps", "step_size", "momentum", "restarts")}
        )
        return memory.struct("buckler_gradient_attack", **members)

    def attack(
        self,
        victim: Victim | PathName,
        texts: Texts,
        labels: Iterable[Label],
        *,
        source: Victim | PathName | None = None,
        cross_entropy_only: bool = False,
        seed: int = 0,
        progress: Progress = None,
    ) -> list[Fate]:
        """What became of each text. With a `source`, it follows that model's gradients."""
        memory, judge = Memory(), as_victim(victim)
        job = memory.struct(
            "buckler_gradient_job",
            attacks=self._struct(memory),
            attack_count=1,
            examples=judge._classes.examples(memory, texts, labels),
            source=source and memory.keep(as_victim(source))._handle,
            cross_entropy_only=cross_entropy_only,
            seed=seed,
        )
        fates = ffi.new("buckler_fate[]", job.examples.count)
        options = runtime_struct(memory, judge._runtime)
        with Watcher(progress) as watcher:
            job.progress = watcher[0]
            call(lib.buckler_attack_gradient, judge._handle.pointer, job, options, fates, ffi.NULL)
        return [_FATES[fate] for fate in fates]
