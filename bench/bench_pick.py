"""What picking gains and costs on this processor: small buffers, and an unmodified DGEMM."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from figure import Figure
from harness import BUILD, run

DGEMM = [str(BUILD / "tests/shim/dgemm"), "2000", "8"]


def buffer_figures() -> Iterator[Figure]:
    output = subprocess.check_output([BUILD / "bench/pick"], text=True)
    rows = [line.split() for line in output.splitlines()]
    unpicked, picked = ([float(row[1]) for row in rows if row[0] == kind]
                        for kind in ("unpicked", "picked"))
    yield Figure("Slowest of 20 picked buffers of 4 KiB pages against the slowest of 20 unpicked",
                 min(picked) / min(unpicked),
                 f"{min(picked):.0f} to {max(picked):.0f} GB/s against "
                 f"{min(unpicked):.0f} to {max(unpicked):.0f}", at_least=1.5)
    seconds = statistics.median(float(row[2]) for row in rows if row[0] == "picked")
    yield Figure("Picking one such buffer", seconds * 1000, "median", unit="ms")


def dgemm_figures() -> Iterator[Figure]:
    digest, plain = subprocess.check_output(DGEMM, text=True).split()
    result, account = run("sftest", "run", "--pick", "--json", "--", *DGEMM).stdout.splitlines()
    picked_digest, picked = result.split()
    assert picked_digest == digest, "the product differs under sftest run"
    plain = min(plain, subprocess.check_output(DGEMM, text=True).split()[1], key=float)
    account = json.loads(account)
    yield Figure("DGEMM of order 2,000 on OpenBLAS under `sftest run --pick` against plain",
                 float(plain) / float(picked),
                 f"{float(picked):.3f} s against {float(plain):.3f} s, same bits; "
                 f"{account['placed_bytes'] >> 20} MiB placed, "
                 f"{account['missed_bytes'] >> 20} missed")
    yield Figure("Picking its pool", account["pick"]["seconds"],
                 f"{account['pool_bytes'] >> 20} MiB of {account['page_size']} pages", unit="s")


def figures(scratch: Path) -> Iterator[Figure]:
    yield from buffer_figures()
    yield from dgemm_figures()
