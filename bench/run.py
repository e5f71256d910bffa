"""Runs figures(scratch) of each bench_*.py, and prints the figures as Markdown tables."""

import importlib
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from figure import Figure


def row(figure: Figure) -> str:
    value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    return f"| {figure.what} | {value} {figure.unit} | {figure.verdict()} | {figure.detail} |"


def measure(module: str) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        return list(importlib.import_module(module).figures(Path(scratch)))


def main(only: list[str]) -> None:
    figures: list[Figure] = []
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        if not only or path.stem.removeprefix("bench_") in only:
            print(f"running {path.stem}", file=sys.stderr)
            # Apart, since a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as apart:
                figures += apart.submit(measure, path.stem).result()
    for title, modelled in ("Measured", False), ("Modelled on the simulator", True):
        rows = [row(figure) for figure in figures if figure.modelled == modelled]
        if rows:
            print(f"\n## {title}\n\n| What | Figure | Target | From |\n|---|---|---|---|")
            print("\n".join(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
