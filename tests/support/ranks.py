"""Runs the program under Open MPI's mpirun, on this machine alone."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

# Shared memory and loopback only, and any number of ranks, also in a container.
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo"
)

PATIENCE = 300  # seconds, after which a run is taken to hang


def launch(program, count, *args):
    """The words for `count` ranks of one command. More may follow a colon."""
    return ["-np", str(count), str(program.path), *map(str, args)]


@contextlib.contextmanager
def started(words, env=None, **streams):
    """Open MPI leaks, so the sanitizer is not asked about that."""
    settings = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0", **(env or {})}
    with subprocess.Popen([*MPIRUN, *words], env=settings, text=True, **streams) as mpirun:
        try:
            yield mpirun
        finally:
            mpirun.terminate()


def run(words, stdin="", env=None, status=0):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with started(words, env, **pipes) as mpirun:
        out, err = mpirun.communicate(stdin, PATIENCE)
    assert mpirun.returncode == status, err
    assert "Sanitizer" not in err and "runtime error" not in err, err
    return subprocess.CompletedProcess(words, status, out, err)


def kill_midway(words, rank, is_midway, env=None):
    """Kills one rank once `is_midway()` holds, and waits for mpirun to end the others."""
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with started(words, env, **quiet) as mpirun:
        deadline = time.monotonic() + PATIENCE
        while not is_midway():
            assert mpirun.poll() is None and time.monotonic() < deadline
            time.sleep(0.002)
        children = Path(f"/proc/{mpirun.pid}/task/{mpirun.pid}/children").read_text().split()
        os.kill(int(children[rank]), signal.SIGKILL)  # they are listed as they were started
        assert mpirun.wait(PATIENCE) != 0


def has_lines(path, count):
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes().count(b"\n") >= count
    return False
