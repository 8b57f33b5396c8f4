"""The examples of a page of the manual.

An indented block is a shell script. A fenced block is one if it says `sh`, and is a program if it
says `c` or `python`. Any other fenced block shows output or data.
"""

import re
import textwrap
from dataclasses import dataclass

LANGUAGES = {"sh": "sh", "bash": "sh", "shell": "sh", "c": "c", "python": "python"}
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
        language = "sh" if block["indented"] else LANGUAGES.get(block["tag"])
        if not language and COMMAND.search(code):
            language = "sh"  # it lacks its tag, and would otherwise never run
        if language:
            line = markdown.count("\n", 0, block.start()) + 1
            examples.append(Example(page, line, language, code))
    return examples
