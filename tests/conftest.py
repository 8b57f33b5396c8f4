"""Fixtures for the tests that drive the built program and compare it with oracles."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# No test may reach the data sets' own hosts. Those that download name a loopback mirror.
os.environ["BUCKLER_MIRROR"] = "none"

# huggingface_hub's HTTP client overflows on a timeout of over 24 days.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > 2_000_000:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "2000000"


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on each test's name, and bytes may hold the time, as gzip's do."""
    return argname if isinstance(val, bytes) else None


class Program:
    def __init__(self, path):
        self.path = path

    def beside(self, name):
        """Another program of the same build."""
        return Program(self.path.parent / name)

    def run(self, *args, stdin=b"", env=None, status=0):
        """Runs a command, checks its exit status, and returns it with its output as text."""
        done = subprocess.run(
            [self.path, *map(str, args)],
            input=stdin,
            capture_output=True,
            env={**os.environ, **(env or {})},
            check=False,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    def json(self, *args, texts=None, env=None):
        """The --json lines of a command. `texts` go in as JSON Lines, so any text survives."""
        if texts is None:
            done = self.run(*args, "--json", env=env)
        else:
            rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
            done = self.run(*args, "--json", "--format", "jsonl", stdin=rows.encode(), env=env)
        return [json.loads(line) for line in done.stdout.split("\n") if line]


@pytest.fixture(scope="session")
def buckler():
    """The release build, for real checkpoints."""
    return Program(ROOT / os.environ.get("RELEASE", "build/release") / "buckler")


@pytest.fixture(scope="session")
def sanitized():
    """The build under ASan and UBSan, or TSan, for small checkpoints and bad input."""
    return Program(ROOT / os.environ.get("SANITIZED", "build/sanitize") / "buckler")


@pytest.fixture(scope="session")
def data():
    """The folder of data sets. Only outside CI may it be missing."""
    folder = Path(os.environ.get("BUCKLER_DATA", Path.home() / ".cache/buckler/data"))
    if not (folder / "sst2").is_dir():
        lack = pytest.fail if os.environ.get("CI") else pytest.skip
        lack(f"no data sets in {folder}: set BUCKLER_DATA")
    return folder
