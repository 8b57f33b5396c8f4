"""PGD on a table's rows, from their cells to each one's fate."""

from contextlib import ExitStack
from random import Random
from typing import Any

from peers.contest import Entry, Venue, progress, race
from peers.data_sets import unsw_nb15
from peers.jobs.against_twins import OURS, Check, fastest_twin, trained
from peers.report import Comparison, Table, results_of

ATTACK = {"recipe": "pgd", "epsilon": 8 / 255}
TRAINING_ROWS = 4096  # a rough victim, whose rows fall at a real pace
ROUND_ROWS = 512
BATCH_SIZES = [32, 128]
MOST_ERROR = 0.5  # the two sides' random starts differ, and so do a few rows' fates


def run(venue: Venue) -> Table:
    data, random = unsw_nb15(), Random(0)

    def draw(count: int = ROUND_ROWS) -> Any:
        texts, labels = zip(*random.sample(data.test, count), strict=True)
        return {"texts": texts, "labels": labels, **ATTACK}

    victim = trained(venue, "charcnn", data, TRAINING_ROWS)
    with ExitStack() as stack:
        ours = Entry(stack.enter_context(venue.worker("attack", OURS, victim)), lambda r: [r])
        probe = draw(ROUND_ROWS // 2)
        standing = ours.worker.ask(probe)[1]
        check = Check(probe, standing, 1, MOST_ERROR)
        theirs = fastest_twin(venue, stack, "attack", victim, "stock", BATCH_SIZES, check)
        progress("attack: timing PGD")
        own, peer = results_of(race([ours, theirs], draw, venue.rounds)).values()

    return Table(
        "PGD",
        "Rows/s of 10 steps at epsilon 8/255 on the numeric columns, against a "
        f"Char-CNN trained on {TRAINING_ROWS:,} rows.\nBoth sides leave a row once the victim is "
        f"wrong about it, and draw their own random starts. Of {len(standing)} rows, "
        f"{sum(standing):.0f} stood to the end.",
        [Comparison(data.title, own, [peer], 2, ROUND_ROWS)],
    )
