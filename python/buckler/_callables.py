"""A function, an estimator or a pipeline as a `buckler_callback`."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from buckler._library import Memory, callback, ffi
from buckler._texts import Classes, Label, decoded, label_list, label_name
from buckler.errors import FormatError, UsageError

Returns = Literal["logits", "probabilities", "labels"]
Function = Callable[[list[str]], Any]

# scikit-learn's methods, the most telling first.
_METHODS: dict[str, Returns] = {
    "predict_proba": "probabilities",
    "decision_function": "logits",
    "predict": "labels",
}
_SAMPLES = ["A warm and clever film.", "It was not good."]
_PIPELINE_BATCH = 32


def _from_pipeline(pipeline: Any) -> tuple[Function, list[str]]:
    config = pipeline.model.config
    if config.problem_type == "multi_label_classification":
        raise UsageError(
            "the pipeline is multi-label: wrap a function that gives one of its logits"
        )
    names = [config.id2label[i] for i in range(config.num_labels)]
    can_pad = None not in (pipeline.tokenizer.pad_token_id, config.pad_token_id)
    size = _PIPELINE_BATCH if can_pad else 1

    def logits(texts: list[str]) -> list[list[float]]:
        rows = pipeline(
            texts, top_k=None, function_to_apply="none", truncation=True, batch_size=size
        )
        scores = ({entry["label"]: entry["score"] for entry in row} for row in rows)
        return [[row[name] for name in names] for row in scores]

    return logits, names if len(names) > 1 else [f"not {names[0]}", names[0]]


def _recognise(model: Any) -> tuple[Function, Any, Returns | None]:
    """What to call and, where the model says so, its classes and what the call returns."""
    if getattr(model, "task", None) in ("text-classification", "sentiment-analysis"):
        return *_from_pipeline(model), "logits"
    if not callable(model):
        model = next((getattr(model, name) for name in _METHODS if hasattr(model, name)), model)
    if not callable(model):
        raise TypeError(f"found a {type(model).__name__}, expected a callable or an estimator")
    classes = getattr(getattr(model, "__self__", None), "classes_", None)
    return model, classes, None if classes is None else _METHODS.get(model.__name__)


def _array(answer: Any) -> NDArray[Any]:
    """`tolist` also reads a tensor that has gradients, is in bf16 or is on a GPU."""
    return np.asarray(answer.tolist() if hasattr(answer, "detach") else answer)


def _guess(sample: NDArray[Any]) -> Returns:
    if sample.ndim == 1 and sample.dtype.kind != "f":
        return "labels"
    if sample.ndim == 2 and sample.shape[1] > 1 and sample.dtype.kind in "biuf":
        sums = sample.sum(axis=1)
        if (sample < 0).any():
            return "logits"
        if np.allclose(sums, 1, atol=0.01):
            return "probabilities"
        if (sample > 1).any() and not np.allclose(sums, 100, atol=1):  # not sigmoids or percentages
            return "logits"
    raise UsageError(
        f"the function gave {sample.tolist()!s:.200} for {len(_SAMPLES)} texts: say what they are, "
        "with returns='probabilities', 'logits' or 'labels'"
    )


def _names(classes: int | Iterable[Label]) -> list[str]:
    labels = range(classes) if isinstance(classes, int) else label_list(classes)
    return [str(label_name(label)) for label in labels]


def _check_order(names: list[str], own: list[str]) -> None:
    """Classes may be renamed, but one name must not pass to another's scores."""
    places = {name.lower(): i for i, name in enumerate(own)}
    if any(
        name != own[i] and places.get(name.lower(), i) != i
        for i, name in enumerate(names[: len(own)])
    ):
        raise UsageError(f"found {names} for classes, but the model's order is {own}")


class Adapter:
    """Answers the library's queries. It must outlive the victim's calls."""

    def __init__(
        self, model: Any, classes: int | Iterable[Label] | None, returns: Returns | None
    ) -> None:
        if returns is not None and returns not in _METHODS.values():
            raise UsageError(
                f"found {returns!r} for returns, expected one of {[*_METHODS.values()]}"
            )
        self.function, own_classes, own_returns = _recognise(model)
        if returns and own_returns and returns != own_returns:
            raise UsageError(f"found {returns!r} for returns, but the model gives {own_returns}")
        classes = own_classes if classes is None else classes
        returns = returns or own_returns
        if returns is None or (classes is None and returns != "labels"):
            sample = _array(self.function(list(_SAMPLES)))
            returns = returns or _guess(sample)
            if classes is None and returns != "labels":
                classes = max(2, sample.size // len(_SAMPLES))
        if classes is None:
            raise UsageError("the function gives labels: list them all, as in classes=[0, 1]")
        self.returns = returns
        self.names = _names(classes)
        if own_classes is not None and returns != "labels":
            _check_order(self.names, _names(own_classes))
        self._classes = Classes(self.names)
        self._context = ffi.new_handle(self)

    def struct(self, memory: Memory, name: str) -> Any:
        answer = {"labels": _give_labels} if self.returns == "labels" else {"logits": _give_logits}
        return memory.struct(
            "buckler_callback",
            name=name,
            classes=len(self.names),
            class_names=memory.array("char *", self.names),
            context=self._context,
            **answer,
        )

    def labels(self, texts: list[str]) -> list[int]:
        labels = label_list(self.function(texts))
        if len(labels) != len(texts):
            raise FormatError(f"the function gave {len(labels)} labels for {len(texts)} texts")
        return [self._classes.index(label, "the function's answer") for label in labels]

    def logits(self, texts: list[str]) -> NDArray[np.float32]:
        expected = (len(texts), len(self.names))
        scores = _array(self.function(texts)).astype(np.float64)
        chances = self.returns == "probabilities"
        if expected[1] == 2 and scores.shape in (expected[:1], (expected[0], 1)):
            yes = scores.ravel()
            scores = np.stack([1 - yes if chances else np.zeros_like(yes), yes], axis=1)
        if scores.shape != expected:
            raise FormatError(f"the function gave the shape {scores.shape}, expected {expected}")
        wrong = ~((scores >= -1e-6) & (scores <= 1 + 1e-6) if chances else np.isfinite(scores))
        if wrong.any():
            raise FormatError(f"the function gave {scores[wrong][0]} among its {self.returns}")
        if chances:
            scores = np.log(np.maximum(scores, np.finfo(np.float32).tiny))
        return np.ascontiguousarray(scores, np.float32)


@callback("buckler_callback", "logits")
def _give_logits(context: Any, texts: Any, count: int, out: Any) -> bool:
    logits = ffi.from_handle(context).logits([decoded(text) for text in texts[0:count]])
    ffi.memmove(out, logits, logits.nbytes)
    return True


@callback("buckler_callback", "labels")
def _give_labels(context: Any, texts: Any, count: int, out: Any) -> bool:
    out[0:count] = ffi.from_handle(context).labels([decoded(text) for text in texts[0:count]])
    return True
