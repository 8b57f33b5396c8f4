"""A command that runs out of memory or disk, or is killed, says so, leaks nothing and damages
nothing. Run again, it gives the undisturbed result. inject.c causes the faults."""

import random
import re
import signal

import pytest
from stages import CASES, EXTENT, Stage

SAMPLE = {"allocation": 6, "write": 2, "disk": 2, "kill": 2}


def choose_faults(census, seed):
    def counted(what):
        return [int(number) for number in re.findall(rf"fault: {what} (\d+)", census)]

    writes = range(1, counted("writes")[0] + 1)
    every = range(1, counted("allocations")[0] + 1)
    numbers = {"allocation": every if EXTENT == "every" else counted("path")}
    numbers |= {"write": writes, "disk": writes, "kill": writes}
    draw = random.Random(seed)
    for kind, those in numbers.items():
        if EXTENT == "sample":
            those = draw.sample(those, min(SAMPLE[kind], len(those)))
        yield from (f"{kind} {number}" for number in those)


def suffer(stage, fault, expected):
    """Returns whether the fault came about."""
    stage.clear()
    hit = stage.run(fault)
    if hit.status == 0:  # it could do without
        assert (hit.printed, hit.files) == (expected.printed, expected.files), hit.messages
        return "fault: injected" in hit.messages

    if fault.startswith("kill"):
        assert hit.status == -signal.SIGKILL
    else:
        cause = "memory" if fault.startswith("allocation") else "No space|disk|unable to open"
        assert hit.status == 1 and re.search(f"error: .*({cause})", hit.messages), hit.messages
    assert expected.printed.startswith(hit.printed)
    is_training = "train" in stage.command  # which keeps its best epoch so far
    assert is_training or hit.files.items() <= expected.files.items()

    if any(stage.folder.iterdir()):
        again = stage.run()
        if "--force" in again.messages:
            has_result = hit.files or "error: page" in again.messages
            assert has_result or "predict" in stage.command, again.messages  # it does not resume
            again = stage.run("", "--force")
        assert (again.status, again.files) == (0, expected.files), again.messages
    return True


def rehearse(sanitized, world, hub, case):
    """Its stage, and the outcome of an undisturbed run."""
    program = sanitized.beside("tests/faults/buckler").path
    stage = Stage(program, world / f"stage-{case}", hub, *CASES[case])
    return stage, stage.rehearse("census 0")


@pytest.mark.parametrize("case", CASES)
def test_a_fault_costs_nothing_but_time(sanitized, world, hub, case):
    stage, expected = rehearse(sanitized, world, hub, case)
    injected, complaints = [], []
    for fault in choose_faults(expected.messages, case):
        try:
            injected += [fault.split()[0]] * suffer(stage, fault, expected)
        except AssertionError as complaint:
            complaints.append(f"{fault}: {str(complaint)[:3000]}")
    print(case, {kind: injected.count(kind) for kind in SAMPLE})
    if complaints:
        pytest.fail("\n\n".join(complaints), pytrace=False)
    assert "allocation" in injected and "write" in injected


@pytest.mark.parametrize(("case", "kind"), [("pwws", "kill"), ("pgd", "kill"), ("pgd", "write")])
def test_an_attack_whose_first_rows_are_torn_needs_no_force(sanitized, world, hub, case, kind):
    stage, expected = rehearse(sanitized, world, hub, case)
    assert all(suffer(stage, f"{kind} {number}", expected) for number in range(1, 8))


def test_a_model_is_not_taken_for_another_kind_when_memory_runs_out(sanitized, world, hub):
    stage, expected = rehearse(sanitized, world, hub, "charcnn")
    assert all(suffer(stage, f"allocation {number}", expected) for number in range(10, 25))
