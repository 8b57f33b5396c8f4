"""declare.py HEADER MODULE: writes the header's declarations and strings as a module for cffi."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import cffi


def declare(header: Path, module: Path) -> None:
    # cffi knows the standard headers' types, and cannot read the headers themselves.
    source = re.sub(r"(?m)^#(include|pragma) .*", "", header.read_text())
    preprocess = [*shlex.split(os.environ.get("CC", "cc")), "-E", "-P", "-x", "c", "-"]
    ffi = cffi.FFI()
    ffi.cdef(subprocess.check_output(preprocess, input=source, text=True))
    ffi.set_source("buckler._header", None)
    ffi.emit_python_code(str(module))
    with module.open("a") as file:
        for name, value in re.findall(r'(?m)^#define (\w+) (".*")', source):
            print(f"{name} = {value}", file=file)


if __name__ == "__main__":
    declare(*map(Path, sys.argv[1:]))
