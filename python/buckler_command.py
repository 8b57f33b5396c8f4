"""Starts the command that the package carries, without the cost of importing the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("buckler") / "buckler", sys.argv)
