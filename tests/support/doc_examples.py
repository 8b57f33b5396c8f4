"""The examples of a page of the manual.

A block is a shell script, unless its fence says `c` or `python`, or that it is data. A bare fence
shows output.
"""

import re
import textwrap
from dataclasses import dataclass

DATA = {"csv", "tsv", "json", "jsonl", "text"}
BLOCK = re.compile(
    r"^ *```(?P<tag>\w*)\n(?P<fenced>.*?)^ *```$|(?<=\n\n)(?P<indented>(?:    [^\n]*\n\n*)+)",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(
    r"^(\$ |\./|buckler |make |pip |curl |mpirun |import |#include )", re.MULTILINE
)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def find_examples(page, markdown):
    examples = []
    for block in BLOCK.finditer(markdown):
        code = textwrap.dedent(block["fenced"] or block["indented"] or "").strip() + "\n"
        tag = block["tag"]
        if tag not in DATA and (tag != "" or COMMAND.search(code)):
            line = markdown.count("\n", 0, block.start()) + 1
            examples.append(Example(page, line, tag if tag in ("c", "python") else "sh", code))
    return examples
