"""Buckler's Python package as a contestant: python -m peers.in_python JOB PRECISION MODEL..."""

import functools
import sys
from collections.abc import Callable
from itertools import chain
from typing import Any

import buckler
from peers.answering import FAILED, SKIPPED, STANDING, SUCCESSFUL, Fate, Job, answer_requests, timed

Runtime = dict[str, Any]


def tokenize(_: Runtime, model: str) -> Job:
    tokenizer = buckler.Tokenizer(model)
    return timed(
        lambda request: tokenizer.tokenize(request["texts"]),
        lambda results: chain.from_iterable(tokens.ids for tokens in results),
    )


def predict(runtime: Runtime, model: str) -> Job:
    victim = buckler.Victim(model, **runtime)
    return timed(lambda request: victim.predict(request["texts"]), lambda p: p.logits.ravel())


def fill(runtime: Runtime, model: str) -> Job:
    mlm = buckler.MaskedLM(model, **runtime)
    return timed(
        lambda request: mlm.fill(request["texts"], top=1),
        lambda results: (fills[0].id for fills in results),
    )


def detect(runtime: Runtime, model: str, mlm: str, guard: str) -> Job:
    detector = buckler.Detector(buckler.Victim(model, **runtime), mlm=mlm, guard=guard)
    return timed(
        lambda request: detector.detect(request["texts"]),
        lambda verdicts: (verdict.score for verdict in verdicts),
    )


def attack(runtime: Runtime, model: str) -> Job:
    victim = buckler.Victim(model, **runtime)
    return timed(
        lambda r: buckler.GradientAttack(r["recipe"], r["epsilon"]).attack(
            victim, r["texts"], r["labels"]
        ),
        lambda fates: (fate in STANDING for fate in fates),
    )


def _fate(result: buckler.AttackResult) -> Fate:
    failed = result.status in ("failed", "budget_exhausted", "time_exhausted")
    result_type = SUCCESSFUL if result.successful else FAILED if failed else SKIPPED
    return Fate.of(result_type, result.perturbed_text, result.queries)


def perturb(runtime: Runtime, model: str) -> Job:
    victim = buckler.Victim(model, **runtime)
    attacker = functools.cache(functools.partial(buckler.Attacker, victim))

    def run(request: Any) -> Any:
        options = {name: request.get(name) for name in ("embedder", "mlm", "query_budget")}
        return attacker(request["recipe"], **options).attack(request["texts"], request["labels"])

    return timed(run, lambda results: chain.from_iterable(map(_fate, results)))


def fit(_: Runtime, model: str) -> Job:
    def run(job: Any) -> None:
        task, recipe = job.get("task", "classify"), job.get("adversarial")
        buckler.train(
            model,
            job["texts"],
            None if task == "mlm" else job["labels"],
            classes=None if task == "mlm" else job["classes"],
            task=task,
            adversarial=recipe and buckler.GradientAttack(recipe, job["epsilon"]),
            epochs=1,
            validation=0,
            **{name: job[name] for name in ("output", "columns", "batch_size")},
        )

    return timed(run, lambda _: [])


JOBS: list[Callable[..., Job]] = [tokenize, predict, fill, detect, attack, perturb, fit]


def open_job() -> tuple[str, Job]:
    name, precision, *models = sys.argv[1:]
    runtime = {} if precision == "default" else {"precision": precision}
    return buckler.__version__, {f.__name__: f for f in JOBS}[name](runtime, *models)


if __name__ == "__main__":
    answer_requests(open_job)
