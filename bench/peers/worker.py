"""A peer as a contestant: python -m peers.worker JOB PEER PRECISION VARIANT STREAMS MODEL [MLM]

Like worker.c, it prints its version once it is ready, and then answers each line of its input.
Every line is JSON. An answer is {"seconds": time spent, "output": [numbers]}.

| Job      | Request                                                | Output                    |
| classify | batches, each of rows of ids                           | all logits                |
| detect   | texts, to be scored one by one                         | each text's score         |
| fill     | texts with a mask, one by one (Buckler only)           | each one's likeliest id   |
| tokenize | texts                                                  | all ids                   |
| predict  | {texts, batch_size}                                    | all logits                |
| attack   | {texts, labels, epsilon, step_size, steps, batch_size} | 1 for each row that stood |
| perturb  | {texts, labels, first_row} and a recipe                | a Fate for each text      |
| train    | a job, of which it runs one epoch                      | none                      |
| start    | a job (Buckler only)                                   | none                      |

A job has texts, labels, classes, columns, batch_size and output, a folder. `start` writes there the
untrained model, with the vocabulary or encoding of those texts. `train` is sent one job throughout.
`perturb` is sent one recipe throughout: see perturbing.py.
"""

import importlib
import importlib.metadata
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from peers import mlmd
from peers.engine import Options
from peers.models import load_tokenizer

T = TypeVar("T")
Job = Callable[[Any], tuple[float, list[float]]]


def _timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def classify(peer: str, options: Options) -> Job:
    model = importlib.import_module(f"peers.on_{peer}").classifier(options)

    def answer(request: list[Any]) -> tuple[float, list[float]]:
        batches = [np.array(batch) for batch in request]
        seconds, logits = _timed(lambda: model(batches))
        return seconds, logits.ravel().tolist()

    return answer


def detect(peer: str, options: Options, mlm: str) -> Job:
    if peer == "torch":
        score = mlmd.plain(options.model, mlm)
    else:
        score = mlmd.expert(options, options._replace(model=mlm))
    return lambda texts: _timed(lambda: [score(text) for text in texts])


def tokenize(_: str, options: Options) -> Job:
    tokenizer = load_tokenizer(options.model)

    def answer(texts: list[Any]) -> tuple[float, list[float]]:
        seconds, encodings = _timed(lambda: tokenizer.encode_batch_fast(texts))
        return seconds, [i for encoding in encodings for i in encoding.ids]

    return answer


def predict(_: str, options: Options) -> Job:
    from peers.twins.running import predictor

    run = predictor(options)

    def answer(request: Any) -> tuple[float, list[float]]:
        seconds, logits = _timed(lambda: run(request["texts"], request["batch_size"]))
        return seconds, logits.ravel().tolist()

    return answer


def attack(_: str, options: Options) -> Job:
    from peers.twins.pgd import Attacker

    attacker = Attacker(options)

    def answer(request: Any) -> tuple[float, list[float]]:
        rows = attacker.read(request["texts"])
        seconds, standing = _timed(lambda: attacker.attack(rows, request))
        return seconds, standing.tolist()

    return answer


def perturb(peer: str, options: Options) -> Job:
    from peers.perturbing import Crew

    crews: list[Crew] = []

    def answer(request: Any) -> tuple[float, list[float]]:
        if not crews:
            crews.append(Crew(peer, options, request))
        seconds, fates = _timed(lambda: crews[0].attack(request))
        return seconds, [number for fate in fates for number in fate]

    return answer


def train(_: str, options: Options) -> Job:
    from peers.twins.running import Trainer

    trainers: list[Trainer] = []

    def answer(job: Any) -> tuple[float, list[float]]:
        if not trainers:
            trainers.append(Trainer(options, job))
        return _timed(trainers[0].run_epoch)[0], []

    return answer


def main() -> None:
    # Whatever a peer prints must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    name, peer, precision, variant, streams, model, *mlm = sys.argv[1:]
    jobs: list[Callable[..., Job]] = [classify, detect, tokenize, predict, attack, perturb, train]
    open_job = {f.__name__: f for f in jobs}[name]
    job = open_job(peer, Options(model, precision, variant, int(streams)), *mlm)
    print(json.dumps(importlib.metadata.version(peer)), file=answers)
    for line in sys.stdin:
        seconds, output = job(json.loads(line))
        print(json.dumps({"seconds": seconds, "output": output}), file=answers)


if __name__ == "__main__":
    main()
