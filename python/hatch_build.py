"""Has `make` build the libraries and the command, and puts them into the wheel."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = "build/release"


class MakeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError(f"run `make python`, and put {BUILD}/python on PYTHONPATH instead")
        jobs = [] if "MAKEFLAGS" in os.environ else [f"-j{len(os.sched_getaffinity(0))}"]
        command = ["make", *jobs, "python", f"BUILD={BUILD}", f"PYTHON={sys.executable}"]
        subprocess.run(command, cwd=self.root, check=True)

        package = Path(self.root, BUILD, "python/buckler")
        for path in [package / "_header.py", package / "buckler", *package.glob("*.so.*")]:
            build_data["force_include"][str(path)] = f"buckler/{path.name}"
        # The libraries do not use Python's API, so one wheel serves every version of it.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
