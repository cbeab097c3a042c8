"""python3 scripts/check_docs.py FILE.md...

Checks that every link between these pages leads somewhere, that the manual stays short, and that the
sources keep to the order of folders which it gives.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MOST_WORDS = 18_000


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page}: {link} leads nowhere"


def includes_out_of_order(architecture: Path) -> Iterator[str]:
    section = prose_of(architecture).partition("## Folders")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    order = re.findall(r"`(\w+)`", "".join(first_cells))
    for source in sorted(Path("src").glob("*/**/*.[ch]*")):
        folder = source.parts[1]
        allowed = order[: order.index(folder) + 1] if folder in order else []
        for used in re.findall(r'^#include "(\w+)/', source.read_text(encoding="utf-8"), re.MULTILINE):
            if used not in allowed:
                yield f"{source}: {architecture} does not list {used} before {folder}"


def main(pages: list[Path]) -> str | None:
    faults = [fault for page in pages for fault in broken_links(page)]
    faults += includes_out_of_order(Path("docs/architecture.md"))
    words = sum(len(page.read_text(encoding="utf-8").split()) for page in pages if page.parts[0] == "docs")
    if words > MOST_WORDS:
        faults.append(f"docs/ has {words} words, which is more than {MOST_WORDS}")
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
