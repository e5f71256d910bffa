"""Slice look-up in the library against a loop over the masks, and on the command line."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import published
import stores
from figure import Figure
from harness import BUILD, run, tool

QUERIES = 4_000_000


def library(name: str, store: Path, count: int) -> Iterator[Figure]:
    output = subprocess.check_output([BUILD / "bench/lookup", published.path_of(name), store,
                                      str(count)])
    masks, table, bulk, single = map(float, output.split())
    for what, ours, target in (("`sf_slices_of`, a table", table, 4),
                               ("`sf_slices_of`, a store", bulk, 4),
                               ("`sf_slice_of`, a store", single, None)):
        yield Figure(f"{what}, against a loop over 14 masks: {name}, {count:,} addresses",
                     masks / ours, f"{ours:.2f} ns against {masks:.2f} ns", at_least=target)


def query_seconds(source: Path, *options: object) -> float:
    times = []
    for _ in range(3):
        with source.open() as addresses:
            start = time.perf_counter()
            subprocess.run([tool("sfmap"), "query", *map(str, options), "-"], stdin=addresses,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
    return min(times)


def figures(scratch: Path) -> Iterator[Figure]:
    for name, count in ("SKX_24", 1000), ("SPR_60", 4_000_000):
        run("sfmap", "solve", "--machine", published.spec(name), "--dir", scratch / name)
        yield from library(name, scratch / name, count)

    many, one = scratch / "many", scratch / "one"
    many.write_text("".join(f"{address:#x}\n" for address in stores.addresses(QUERIES).tolist()))
    one.write_text("0x40\n")
    for option, value in ("--hash", published.path_of("SPR_60")), ("--dir", scratch / "SPR_60"):
        yield Figure(f"`sfmap query {option} -`, {QUERIES:,} addresses",
                     QUERIES / query_seconds(many, option, value) / 1e6, unit="million a second",
                     at_least=5)
        yield Figure(f"`sfmap query {option} -`, one address",
                     1000 * query_seconds(one, option, value), unit="ms")
