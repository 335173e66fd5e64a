"""usage: check_links.py PAGE...

Every relative link leads to a file, every anchor to a heading, and the README to every page.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[Path, str]]:
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def problems(pages: list[Path]) -> Iterator[str]:
    for page in pages:
        for target, anchor in links(page):
            if not target.exists():
                yield f"{page} links to {target}, which does not exist"
            elif anchor and anchor not in anchors(target):
                yield f"{page} links to {target}#{anchor}, which is not a heading"
    (readme,) = (page for page in pages if page.name == "README.md")
    for page in sorted(set(pages) - {readme} - {target for target, _ in links(readme)}):
        yield f"{readme} does not link to {page}"


sys.exit("\n".join(problems([Path(name).resolve() for name in sys.argv[1:]])) or None)
