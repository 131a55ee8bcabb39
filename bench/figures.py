"""A measured figure beside its target, and the table of them."""

import operator
from dataclasses import dataclass
from typing import Literal

TESTS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str  # what `value` was worked out from
    value: float
    unit: str
    relation: Literal["at least", "at most", "under"]
    target: float

    @property
    def met(self) -> bool:
        return bool(TESTS[self.relation](self.value, self.target))

    def cells(self) -> list[str]:
        value, target = f"{self.value:.2f} {self.unit}", f"{self.relation} {self.target:g}"
        return [self.name, self.measured, value, target, "met" if self.met else "MISSED"]


def table(figures: list[Figure]) -> str:
    """Markdown, padded so that it also reads in a terminal."""
    rows = [["Figure", "Measured", "Result", "Target", ""], *(f.cells() for f in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
