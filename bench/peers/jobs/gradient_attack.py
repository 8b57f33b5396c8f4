"""PGD on a table's rows, from the encoded rows to each one's fate."""

from contextlib import ExitStack
from random import Random
from typing import Any

from peers.contest import Entry, Venue, progress, race
from peers.data_sets import FOLDER, UNSW_TRAINING, unsw_nb15
from peers.jobs.against_twins import OURS, Check, fastest_twin, scratch, untrained
from peers.report import Comparison, Table, results_of

ATTACK = {"epsilon": 8 / 255, "step_size": 2 / 255, "steps": 10}
TRAINING_ROWS = 4096  # a rough victim, whose rows fall at a real pace
ROUND_ROWS = 512
BATCH_SIZES = [32, 128]
MOST_ERROR = 0.5  # the two sides' random starts differ, and so do a few rows' fates


def run(venue: Venue) -> Table:
    data, random = unsw_nb15(), Random(0)

    def draw(count: int = ROUND_ROWS) -> Any:
        texts, labels = zip(*random.sample(data.test, count), strict=True)
        return {"texts": texts, "labels": labels, **ATTACK}

    with untrained(venue, "charcnn", data) as start, scratch(venue) as victim, ExitStack() as stack:
        progress("attack: training a victim")
        rows = ["--train", str(FOLDER / UNSW_TRAINING), "--limit", str(TRAINING_ROWS)]
        command = venue.buckler("train", "--model", start, *rows, "--epochs", "1")
        with venue.spawn([*command, "--output", victim]) as process:
            process.finish()

        ours = Entry(stack.enter_context(venue.worker("attack", OURS, victim)), lambda r: [r])
        probe = draw(ROUND_ROWS // 2)
        standing = ours.worker.ask(probe)[1]
        check = Check(probe, standing, 1, MOST_ERROR)
        theirs = fastest_twin(venue, stack, "attack", victim, "stock", BATCH_SIZES, check)
        progress("attack: timing PGD")
        own, peer = results_of(race([ours, theirs], draw, venue.rounds)).values()

    return Table(
        "PGD",
        f"Rows/s of {ATTACK['steps']} steps at epsilon 8/255 on the numeric columns, against a "
        f"Char-CNN trained on {TRAINING_ROWS:,} rows.\nBoth sides leave a row once the victim is "
        f"wrong about it, and draw their own random starts. Of {len(standing)} rows, "
        f"{sum(standing):.0f} stood to the end.",
        [Comparison(data.title, own, [peer], 2, ROUND_ROWS)],
    )
