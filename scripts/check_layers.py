"""Checks that a folder under src/ includes only itself and folders on the rows below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROWS = [
    ["cli"],
    ["web"],
    ["fleet", "watch", "plugin"],
    ["query", "client"],
    ["analysis", "store", "capture"],
    ["formats"],
    ["model", "symbols"],
    ["base"],
]
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_included(src: Path, file: Path, header: str) -> str | None:
    """The folder under `src` where the compiler finds `header`; None for a system header."""
    for base in (file.parent, src):
        found = (base / header).resolve()
        if found.is_file() and found.is_relative_to(src):
            return found.relative_to(src).parts[0]
    return None


def violations(src: Path) -> Iterator[str]:
    for file in sorted(src.rglob("*.[ch]")):
        name, own = file.relative_to(src.parent), file.relative_to(src).parts[0]
        if own not in DEPTH:
            yield f"{name}: {own} is on no row of the layout"
            continue
        for number, line in enumerate(file.read_text().split("\n"), 1):
            include = INCLUDE.match(line)
            other = folder_included(src, file, include[1]) if include else None
            if other and other != own and DEPTH.get(other, -1) <= DEPTH[own]:
                yield f"{name}:{number}: {own}/ may not include {other}/, which is not below it"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]).resolve())) or None)
