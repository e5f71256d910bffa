"""The remaining commands and Python calls, each beside a baseline, on a small and a large input."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import published
import sfkit
import stores
from figure import Figure
from harness import ROOT, tool

MACHINE = "--machine=sim:skx28,seed=21"


def best_seconds(work: Callable[[], object], turns: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start
    return min(once() for _ in range(turns))


def seconds(*command: object, turns: int = 3) -> float:
    words = list(map(str, command))
    return best_seconds(lambda: subprocess.run(words, check=True, capture_output=True,
                                               cwd=ROOT / "python"), turns)


def ratio(what: str, ours: float, theirs: float) -> Figure:
    return Figure(f"Time of {what}", ours / theirs,
                  f"{1000 * ours:,.2f} ms against {1000 * theirs:,.2f} ms")


def starting(scratch: Path) -> Iterator[Figure]:
    yield ratio("`sfinfo topology` against `lstopo-no-graphics`",
                seconds(tool("sfinfo"), "topology", turns=20),
                seconds("lstopo-no-graphics", turns=20))
    yield ratio("`sfstat -- true` against `perf stat true`",
                seconds(tool("sfstat"), "-c", "faults", "--", "true", turns=20),
                seconds("perf", "stat", "-e", "faults", "-o", scratch / "perf", "true", turns=20))


def store_commands(scratch: Path, pages: int) -> Iterator[Figure]:
    store = scratch / f"store-{pages}"
    build = [tool("sfmap"), MACHINE, "--pages", pages, "--dir", store]
    first = seconds(*build, turns=1)
    copy = seconds("cp", "-r", store, scratch / "copy", turns=1)
    shutil.rmtree(scratch / "copy")
    yield ratio(f"`sfmap` against `cp -r` of its store, {pages:,} pages", first, copy)
    yield ratio(f"`sfmap` again against its first run, {pages:,} pages", seconds(*build), first)
    yield ratio(f"`sfmap import` against `cp -r`, {pages:,} maps",
                seconds(tool("sfmap"), "import", store, MACHINE, "--dir", scratch / f"in-{pages}",
                        turns=1), copy)
    reading = seconds("find", store, "-type", "f", "-exec", "cksum", "{}", "+")
    for command in ["show"], ["verify", MACHINE], ["export", "--to", scratch / "tables"]:
        yield ratio(f"`sfmap {command[0]}` against `cksum` of the store, {pages:,} maps",
                    seconds(tool("sfmap"), *command, "--dir", store), reading)


def dump_commands(scratch: Path, trials: int) -> Iterator[Figure]:
    dump, store = scratch / f"{trials}.jsonl", scratch / "solved"
    seconds(tool("sfmap"), "solve", MACHINE, "--dir", store, turns=1)
    running = seconds(tool("sftest"), MACHINE, "--trials", trials, "-o", dump, turns=1)
    yield ratio(f"`sftest explain` against simulating its {trials:,} trials",
                seconds(tool("sftest"), "explain", dump, "--dir", store), running)
    yield ratio(f"`sfkit report` of {trials:,} trials against importing pandas and matplotlib",
                seconds(sys.executable, "-m", "sfkit", "report", dump, "-o", scratch / "page.html",
                        turns=2),
                seconds(sys.executable, "-c", "import pandas, matplotlib.pyplot", turns=2))


def python_slices(count: int) -> Figure:
    addresses, table = stores.addresses(count), published.table("ICX_40")
    slices = sfkit.Slices(table.path)
    return ratio(f"`Slices.of` against numpy over the masks, {count:,} addresses",
                 best_seconds(lambda: slices.of(addresses)),
                 best_seconds(lambda: table.slices(addresses)))


def figures(scratch: Path) -> Iterator[Figure]:
    yield from starting(scratch)
    for pages in 40, 2000:
        yield from store_commands(scratch, pages)
    for trials in 10, 1000:
        yield from dump_commands(scratch, trials)
    yield from map(python_slices, (10_000, 3_000_000))
