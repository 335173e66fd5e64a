#!/usr/bin/env python3
"""Writes docs/reference.md from the public headers.

A comment that starts a line becomes prose, and the declarations under it a block of code.
A comment of the form `---- Title ----` starts a section.
"""

import argparse
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PREFACE = """\
# API reference

`scripts/reference.py` writes this page from the comments in [the headers](../include), so make
changes there. [Arrays](arrays.md) has the rules that all functions share, and [Names](names.md)
finds a function from its name in NumPy."""

# What a header holds for compilers and tools alone.
PLUMBING = re.compile(
    r"""^\#ifdef\ __cplusplus\n .*? ^\#endif\n
      | ^\#(?!define\ (JW|jw)_) [^\n]* \n
      | ^/\*\ clang-format\ \w+\ \*/\n""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
COMMENT = re.compile(r"^/\*(.*?)\*/\n", re.MULTILINE | re.DOTALL)
SECTION = re.compile(r"---- (.*?) -+$")

# A page of the manual, a header, or one of the library's names with any arguments.
MENTION = re.compile(
    r"""docs/(?P<page>\w+\.md)
      | `[^`]*` | <\w+\.h>
      | \b(?:jw|JW|JITWELD)_\w+ (?:\( (?:[^()]|\([^()]*\))* \))?
      | (?P<markup>[*<\[]|\b_)""",
    re.VERBOSE,
)


def marked_up(mention: re.Match[str]) -> str:
    if mention["page"]:
        return f"[{mention[0]}]({mention['page']})"
    if mention["markup"]:
        return "\\" + mention[0]
    return f"`{mention[0].strip('`')}`"


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def comment_blocks(comment: str) -> Iterator[str]:
    """Lines that are indented within a comment keep their layout."""
    lines = [re.sub(r"^( \*)? ?", "", line).rstrip() for line in comment.splitlines()]
    if section := SECTION.match(lines[0]):
        yield f"### {section[1]}"
        del lines[0]
    for is_indented, run in itertools.groupby(lines, lambda line: line.startswith("  ")):
        text = "\n".join(line.removeprefix("  ") for line in run).strip("\n")
        if text:
            yield fenced("text", text) if is_indented else MENTION.sub(marked_up, text)


def header_blocks(header: Path) -> Iterator[str]:
    yield f"## {header.name}"
    pieces = COMMENT.split(PLUMBING.sub("", header.read_text(encoding="utf-8")))
    for is_comment, piece in zip(itertools.cycle([False, True]), pieces, strict=False):
        if is_comment:
            yield from comment_blocks(piece)
        elif piece.strip():
            # Not `c`, which marks the programs that tests/docs runs.
            yield fenced("h", re.sub(r"\n{3,}", "\n\n", piece.strip()))


def contents_line(blocks: list[str]) -> str:
    name = blocks[0].removeprefix("## ")
    sections = [b.removeprefix("### ").split(":")[0] for b in blocks if b.startswith("### ")]
    link = f"- [{name}](#{name.replace('.', '')})"
    return f"{link}: {'; '.join(sections).lower()}" if sections else link


def reference() -> str:
    headers = [list(header_blocks(path)) for path in sorted(ROOT.glob("include/*.h"))]
    contents = "\n".join(map(contents_line, headers))
    return "\n\n".join([PREFACE, contents, *itertools.chain(*headers)]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is stale")
    page = ROOT / "docs/reference.md"
    if not parser.parse_args().check:
        page.write_text(reference(), encoding="utf-8")
    elif page.read_text(encoding="utf-8") != reference():
        raise SystemExit("docs/reference.md is behind the headers: run scripts/reference.py")


if __name__ == "__main__":
    main()
