"""A peer as a contestant: python -m peers.worker JOB PEER PRECISION VARIANT STREAMS MODEL..."""

import importlib
import importlib.metadata
import sys
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from peers import detectors, mlmd
from peers.answering import Job, answer_requests, timed
from peers.engine import Floats, Model, Options, by_length
from peers.models import load_tokenizer, read_config


def _flat(rows: Floats) -> list[float]:
    return list(rows.ravel())


def _engine(peer: str, options: Options) -> Model:
    model: Model = importlib.import_module(f"peers.on_{peer}").classifier(options)
    return model


def classify(peer: str, options: Options) -> Job:
    run = timed(_engine(peer, options), _flat)
    return lambda request: run([np.array(batch) for batch in request["batches"]])


def tokenize(_: str, options: Options) -> Job:
    tokenizer = load_tokenizer(options.model)
    return timed(
        lambda request: tokenizer.encode_batch_fast(request["texts"]),
        lambda encodings: chain.from_iterable(encoding.ids for encoding in encodings),
    )


def predict(peer: str, options: Options) -> Job:
    if read_config(options.model)["model_type"] == "bert":
        classify_texts = by_length(_engine(peer, options), options)
        return timed(lambda request: classify_texts(request["texts"]), _flat)
    from peers.twins.running import predictor

    run = predictor(options)
    return timed(lambda request: run(request["texts"], request["batch_size"]), _flat)


def fill(_: str, options: Options) -> Job:
    logits = mlmd.filler(options)
    return timed(lambda request: logits(request["texts"]).argmax(1), list)


def detect(peer: str, options: Options, mlm: str, guard: str = "") -> Job:
    if options.variant == "plain":
        scores = mlmd.plain(options.model, mlm)
    else:
        scores = detectors.of_guard(guard, options, mlm)
    return timed(lambda request: scores(request["texts"]), list)


def attack(_: str, options: Options) -> Job:
    from peers.twins.gradient import Attacker

    return timed(Attacker(options).attack, list)


def perturb(peer: str, options: Options) -> Job:
    from peers.perturbing import Crew

    crews: list[Crew] = []
    run = timed(lambda request: crews[0].attack(request), chain.from_iterable)

    def answer(request: Any) -> tuple[float, list[float]]:
        if not crews:
            crews.append(Crew(peer, options, request))
        return run(request)

    return answer


def fit(_: str, options: Options) -> Job:
    from peers.twins.training import Trainer

    def whole_job(job: Any) -> None:
        trainer = Trainer(options, job)
        trainer.run_epoch()
        trainer.save(job["output"])

    return timed(whole_job, lambda _: [])


def train(_: str, options: Options) -> Job:
    from peers.twins.training import Trainer

    trainers: list[Trainer] = []
    run = timed(lambda _: trainers[0].run_epoch(), lambda _: [])

    def answer(job: Any) -> tuple[float, list[float]]:
        if not trainers:
            trainers.append(Trainer(options, job))
        return run(job)

    return answer


JOBS: list[Callable[..., Job]] = [
    *(classify, tokenize, predict, fill, detect),
    *(attack, perturb, fit, train),
]


def open_job() -> tuple[str, Job]:
    name, peer, precision, variant, streams, model, *others = sys.argv[1:]
    options = Options(model, precision, variant, int(streams))
    job = {f.__name__: f for f in JOBS}[name](peer, options, *others)
    return importlib.metadata.version(peer), job


if __name__ == "__main__":
    answer_requests(open_job)
