"""The mapper against the classic method in modelled time, and its own cost in wall time."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import published
from figure import Figure
from harness import tool

SEEDS = 11, 12, 13


class Cost(NamedTuple):
    modelled_s: float
    wall_s: float
    peak_mib: float


def sfmap(scratch: Path, spec: str, pages: int, *options: str) -> Cost:
    store = scratch / str(time.monotonic_ns())
    start = time.perf_counter()
    with subprocess.Popen([tool("sfmap"), "--machine", spec, "--pages", str(pages), "--dir", store,
                           "--json", *options], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - start
    result = json.loads(output)
    assert status == 0 and result["pages"] == pages
    return Cost(result["accesses"] * 127e-9 + result["register_reads"] * 1e-6, wall_s,
                usage.ru_maxrss / 1024)


def against_classic(scratch: Path, what: str, spec: str, pages: int, target: float) -> Figure:
    """The classic method costs the same for every page, so one is run. Ours is its worst seed."""
    classic_s = pages * sfmap(scratch, spec, 1, "--exhaustive").modelled_s
    ours_s = max(sfmap(scratch, f"{spec},seed={seed}", pages).modelled_s for seed in SEEDS)
    return Figure(f"`sfmap` against `--exhaustive`: {what}", classic_s / ours_s,
                  f"{ours_s:.3f} s against {classic_s:,.1f} s", at_least=target, modelled=True)


def figures(scratch: Path) -> Iterator[Figure]:
    yield against_classic(scratch, "first page, `skx24`, quiet", "sim:skx24", 1, 20)
    yield against_classic(scratch, "1,024 pages, `skx24`, quiet", "sim:skx24", 1024, 10_000)
    yield against_classic(scratch, "1,024 pages, `skx24`, busy", "sim:skx24,noise=busy", 1024, 2000)
    for name in published.NAMES:
        yield against_classic(scratch, f"1,024 pages, table {name}, quiet", published.spec(name),
                              1024, 5000)

    small, large = (sfmap(scratch, "sim:skx24", pages) for pages in (1024, 10_240))
    yield Figure("`sfmap`, 1,024 pages: wall time, simulator included", small.wall_s, unit="s",
                 at_most=10)
    yield Figure("`sfmap`, 1,024 pages: peak memory", small.peak_mib, unit="MiB", at_most=200)
    yield Figure("`sfmap`: wall time of 10 times the pages", large.wall_s / small.wall_s,
                 f"{large.wall_s:.2f} s against {small.wall_s:.2f} s", at_most=10)
