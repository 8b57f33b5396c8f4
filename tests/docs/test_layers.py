"""Folders depend only downwards, in the order of the table in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
INCLUDE = re.compile(r'^#include (?:"|<(?=buckler))(.+)[">]', re.MULTILINE)


def read_depths():
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("##")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)/", row)}


def read_includes():
    """Each C file outside the tests, with its top folder and that of a header that it includes."""
    for path in [*ROOT.glob("*/*.[ch]"), *ROOT.glob("*/*/*.[ch]")]:
        folder = path.relative_to(ROOT).parts[0]
        if folder not in ("tests", "build", "examples"):
            for header in INCLUDE.findall(path.read_text()):
                yield path, folder, "api" if header == "buckler.h" else header.split("/")[0]


def test_a_file_includes_only_its_own_folder_and_lower_ones():
    depths, includes = read_depths(), list(read_includes())
    assert len(includes) > 1000
    upwards = [
        f"{path} includes {used}"
        for path, folder, used in includes
        if used != folder and depths[used] <= depths[folder]
    ]
    assert not upwards
