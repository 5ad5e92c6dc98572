"""The code that the manual shows."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_blocks(page, language):
    """The fenced blocks of a page such as "docs/configuration.md"."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} block"
    return blocks


def commands(page):
    """The words of each command in a page's `sh` blocks."""
    lines = "".join(code_blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def write_files(page, language, folder):
    """Save each block whose first line is a comment holding its file name."""
    for block in code_blocks(page, language):
        if name := re.match(r"# (\S+\.\w+)\n", block):
            (folder / name[1]).write_text(block, "utf-8")
