"""The fuzzers start from inputs that their targets accept, and what they found stays mended."""

import json
from pathlib import Path

import fuzz_seeds
import pytest

FINDINGS = Path(__file__).parent / "findings"


@pytest.fixture(scope="module")
def folder(buckler, tmp_path_factory):
    fuzz_seeds.write(buckler.path, made := tmp_path_factory.mktemp("fuzz"))
    return made


@pytest.fixture
def replay(sanitized, folder):
    def run(target, *bundles):
        program = sanitized.beside("tests/fuzz/replay")
        env = {"FUZZ_MODELS": folder / "models", "WNSEARCHDIR": folder / "models/wordnet"}
        done = program.run(target, *bundles, env=env)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.mark.parametrize("target", fuzz_seeds.TARGETS)
def test_every_seed_is_accepted(replay, folder, target):
    seeds = sorted((folder / "seeds" / target).iterdir())
    assert replay(target, *seeds) == [None] * len(seeds)


@pytest.mark.parametrize("finding", sorted(path.name for path in FINDINGS.iterdir()))
def test_a_finding_gets_an_answer(replay, finding):
    assert len(replay(finding.split("-")[0], FINDINGS / finding)) == 1
