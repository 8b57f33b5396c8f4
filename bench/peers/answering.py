"""The protocol of a contestant that is a process of its own.

It prints its version once it is ready, and then answers each line of its input. Every line is JSON.
A request has `texts`, and an answer is {"seconds": time spent, "output": [numbers]}. Buckler's C
worker adds the `operations` that it counted in each precision.

| Job      | Models               | A request also has                 | Output                    |
| classify | victim               | only `batches`, each rows of ids   | all logits                |
| tokenize | tokenizer            |                                    | all ids                   |
| predict  | victim               |                                    | all logits                |
| fill     | masked LM            | one <mask> in each text            | each one's likeliest id   |
| detect   | victim, MLM[, guard] |                                    | each text's score         |
| attack   | victim               | labels, recipe, epsilon            | 1 for each row that stood |
| perturb  | victim               | labels, first_row, recipe          | a Fate for each text      |
| fit      | model                | a job, from loading to saving      | none                      |
| train    | model                | a job, of which it times one epoch | none                      |
| start    | preset (C only)      | a job                              | none                      |

A peer may be told a `batch_size`. A job has labels, classes, columns, batch_size and output, a
folder; for `fit`, also a `task`, or `adversarial` and its `epsilon`. `start` writes there the
untrained model, with the vocabulary or encoding of those texts. `train` is sent one job throughout,
and `perturb` one recipe: see perturbing.py. Without a guard, the detector is MLMD.
"""

import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Job = Callable[[Any], tuple[float, list[float]]]

RESULT_TYPES = SUCCESSFUL, FAILED, SKIPPED = "Successful", "Failed", "Skipped"
STANDING = "robust", "zero_gradient"  # the fates of rows that a gradient attack did not fool


class Fate(NamedTuple):
    """Of an attacked text."""

    result: int  # its place in RESULT_TYPES
    queries: int
    checksum: int  # the CRC-32 of the perturbed text

    @classmethod
    def of(cls, result_type: str, text: str, queries: int) -> "Fate":
        return cls(RESULT_TYPES.index(result_type), queries, zlib.crc32(text.encode()))


def timed(work: Callable[[Any], T], numbers: Callable[[T], Iterable[float]]) -> Job:
    """Turning the result into numbers is not timed."""

    def answer(request: Any) -> tuple[float, list[float]]:
        start = time.perf_counter()
        result = work(request)
        return time.perf_counter() - start, [*map(float, numbers(result))]

    return answer


def answer_requests(open_job: Callable[[], tuple[str, Job]]) -> None:
    # Whatever a contestant prints must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    version, job = open_job()
    print(json.dumps(version), file=answers)
    for line in sys.stdin:
        seconds, output = job(json.loads(line))
        print(json.dumps({"seconds": seconds, "output": output}), file=answers)
