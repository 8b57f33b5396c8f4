"""Starts the command that the package carries, without the cost of importing the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("buckler") / "buckler", sys.argv)
