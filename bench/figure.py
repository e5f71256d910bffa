"""One line of the benchmark's report."""

from dataclasses import dataclass
from typing import Optional


@dataclass
class Figure:
    what: str  # the quantity, such as "1,024 pages against --exhaustive"
    value: float  # a ratio within this run, unless `unit` says otherwise
    detail: str = ""  # the two sides of the ratio
    at_least: Optional[float] = None
    at_most: Optional[float] = None
    unit: str = "x"
    modelled: bool = False  # from the simulator's clock, not measured

    def verdict(self) -> str:
        if self.at_least is not None:
            return f"{'met' if self.value >= self.at_least else 'MISSED'} (>= {self.at_least:,g})"
        if self.at_most is not None:
            return f"{'met' if self.value <= self.at_most else 'MISSED'} (<= {self.at_most:,g})"
        return ""
