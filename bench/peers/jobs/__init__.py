"""Each job runs its contestants, and gives a table."""

from collections.abc import Callable

from peers.contest import Venue
from peers.jobs import (
    detection,
    encoder,
    gradient_attack,
    guarding,
    learning,
    matrix,
    text_attacks,
    threads,
    tokenizing,
    whole_process,
)
from peers.report import Table

JOBS: dict[str, Callable[[Venue], Table]] = {
    "encoder": encoder.run,
    "mlmd": detection.run,
    "fast": guarding.against_mlmd,
    "fast-lengths": guarding.by_length,
    "first-verdict": whole_process.first_verdict,
    "memory": whole_process.memory,
    "tokenize": tokenizing.run,
    "charcnn": learning.charcnn,
    "pgd": gradient_attack.run,
    "words": learning.words,
    "fine-tune": learning.fine_tune,
    "attacks": text_attacks.run,
    "threads": threads.run,
    "matrix": matrix.run,
}
