"""Training classifiers and masked language models."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from buckler._library import (
    Memory,
    PathName,
    call,
    callback,
    check_keywords,
    ffi,
    lib,
    record,
    string,
)
from buckler._progress import Progress, Watcher
from buckler._texts import Classes, Label, Texts, label_list, label_name
from buckler.attacks import GradientAttack, RecipeOptions, set_recipe, warn_of_departure
from buckler.downloads import with_download
from buckler.errors import InputError, UsageError
from buckler.models import Runtime, runtime_struct


@dataclass(frozen=True, slots=True)
class Epoch:
    """A figure without rows to measure it on is None. A `kept` epoch was the best so far."""

    epoch: int
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None
    validation_robust_accuracy: float | None
    test_accuracy: float | None
    samples_per_second: float
    attacked: int
    attacks_succeeded: int
    attacks_out_of_queries: int
    stuck: bool
    kept: bool


class TrainingOptions(TypedDict, total=False):
    """Each is as the command's flag of that name."""

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: Literal["sgd", "adam", "adamw"]
    schedule: Literal["constant", "linear", "cosine"]
    warmup: float
    weight_decay: float
    clip: float
    validation: float
    patience: int
    loss: Literal["ce", "center", "marginal", "marg-contr"]
    margin: float
    center_weight: float
    vectors: PathName
    attack_share: float
    clean_epochs: float
    seed: int
    save_seconds: float


class _Run(Watcher):
    def __init__(
        self, progress: Progress, on_epoch: Callable[[Epoch], object] | None, recipe: object
    ) -> None:
        super().__init__(progress, " samples")
        self.epochs: list[Epoch] = []
        self.on_epoch, self.recipe = on_epoch, recipe


@callback("buckler_training", "on_epoch")
def _end_epoch(context: Any, struct: Any) -> None:
    run, epoch = ffi.from_handle(context), record(Epoch, struct)
    run.epochs.append(epoch)
    if epoch.stuck:
        advice = "check the labels, or try another learning_rate"
        warnings.warn(f"epoch {epoch.epoch} did no better than chance: {advice}", stacklevel=1)
    if run.on_epoch:
        run.on_epoch(epoch)


@callback("buckler_training", "on_departure")
def _depart(context: Any, sentence: Any) -> None:
    warn_of_departure(ffi.from_handle(context).recipe, string(sentence))


def _class_names(labels: list[Label]) -> list[str]:
    """In numerical or alphabetical order, each as it is first spelled."""
    spellings = {name.lower(): name for name in map(label_name, reversed(labels)) if name}
    names = [spellings[key] for key in sorted(spellings)]
    if not any(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        return names
    first = 0 if "0" in names else 1
    numbers = [str(first + i) for i in range(len(names))]
    if strays := sorted({*names} - {*numbers}):
        raise InputError(
            f"found the label {strays[0]!r:.60}, expected names, or numbers that run from 0 or 1 "
            "without a gap: or list them in `classes`"
        )
    return numbers


def train(
    model: PathName,
    texts: Texts,
    labels: Iterable[Label] | None = None,
    *,
    output: PathName,
    test: tuple[Texts, Iterable[Label] | None] | None = None,
    task: Literal["classify", "mlm"] = "classify",
    classes: Sequence[str] | None = None,
    columns: Sequence[str] = (),
    adversarial: str | GradientAttack | None = None,
    recipe_options: RecipeOptions | None = None,
    threads: int | None = None,
    isa: str | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    progress: Progress = None,
    **options: Unpack[TrainingOptions],
) -> list[Epoch]:
    """Trains "charcnn", "wordcnn", "lstm" or a checkpoint, and leaves the best epoch in `output`.

    After Ctrl-C, the same call resumes, and gives the earlier epochs too. `classes` names
    the labels 0, 1 and so on. With `columns`, each text is a row of a table, its cells between
    tabs. `adversarial` is a gradient attack, or a recipe for texts with its `recipe_options`.
    """
    check_keywords(options, TrainingOptions)
    if task not in ("classify", "mlm") or (labels is None) != (task == "mlm"):
        raise UsageError("expected labels for task='classify', and none for task='mlm'")
    memory, runtime = Memory(), Runtime(threads=threads, isa=isa)
    given = None if labels is None else label_list(labels)
    names = _class_names(given or []) if classes is None else list(map(str, label_list(classes)))
    known = Classes(names)
    defaults = lib.buckler_training_defaults(memory.value(model), task == "mlm")
    job = memory.set(
        ffi.new("buckler_training *", defaults),
        output=output,
        training=known.examples(memory, texts, given),
        test=None if test is None else known.examples(memory, *test),
        class_names=memory.array("char *", names),
        classes=len(names),
        columns=memory.array("char *", columns),
        column_count=len(columns),
        on_epoch=_end_epoch,
        on_departure=_depart,
        **options,
    )
    if isinstance(adversarial, str):
        set_recipe(memory, job.text_attack, adversarial, recipe_options or {}, runtime)
    elif recipe_options or options.keys() & {"attack_share", "clean_epochs"}:
        raise UsageError("found options of an attack on texts, but adversarial names no recipe")
    elif adversarial is not None:
        job.adversarial = adversarial._struct(memory)[0]

    run = _Run(progress, on_epoch, adversarial)
    with run as watcher:
        job.progress = watcher[0]
        with_download(lambda: call(lib.buckler_train, job, runtime_struct(memory, runtime)), model)
    return run.epochs
