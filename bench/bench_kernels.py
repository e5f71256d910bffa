"""The flush loops against each other, and the sum against likwid-bench."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from figure import Figure
from harness import BUILD, run

PASSES = 20000
SUMS = ["sum_avx512", "sum_avx", "sum_sse"]
LOADS = ["load_avx512", "load_avx", "load_sse", "load_mem", "clload"]


def ours(*arguments: object) -> list[float]:
    output = subprocess.check_output([BUILD / "bench/kernels", *map(str, arguments)])
    return [float(word) for word in output.split()]


def likwid(kernel: str, threads: int, size: int) -> float:
    """GB/s, on huge pages like ours; 0 if this processor cannot run the kernel."""
    done = run("sftest", "run", "--json", "--page-size", "thp", "--pool", threads * size,
               "--min-bytes", size // 2, "--", "likwid-bench", "-t", kernel, "-i", PASSES,
               "-w", f"S0:{threads * size}B:{threads}", status=None)
    found = re.search(r"MByte/s:\s+([\d.]+)", done.stdout)
    assert not found or json.loads(done.stdout.splitlines()[-1])["placed_bytes"] > 0
    return float(found[1]) / 1000 if found else 0


def flush_figures() -> Iterator[Figure]:
    serial, weighted, whole = ours("flush")
    yield Figure("Interleaved flush loop against the serial one, an access", serial / whole,
                 f"{whole:.0f} ns over one slice's lines of a page, against {serial:.0f} ns",
                 at_least=3)
    yield Figure("The same for one reading's five lines, weighted 64 down to 4", serial / weighted,
                 f"{weighted:.0f} ns: the heaviest line's 64 misses cannot overlap", at_least=3)


def sum_figures(threads: int, size: int) -> Iterator[Figure]:
    rates = {kernel: likwid(kernel, threads, size) for kernel in SUMS + LOADS}
    best_sum, best_load = max(SUMS, key=rates.get), max(LOADS, key=rates.get)
    own = max(ours("sum", threads, size, PASSES))
    for _ in range(3):
        own = max(own, *ours("sum", threads, size, PASSES))
        for kernel in best_sum, best_load:
            rates[kernel] = max(rates[kernel], likwid(kernel, threads, size))
    for what, best, target in ("sum", best_sum, 1), ("load-only kernel", best_load, 0.95):
        yield Figure(f"Sum against likwid-bench's best {what}, {threads} x {size // 1024} KiB",
                     own / rates[best],
                     f"{own:.1f} GB/s against {rates[best]:.1f} for {best}",
                     at_least=target)


def figures(scratch: Path) -> Iterator[Figure]:
    yield from flush_figures()
    l2 = int(subprocess.check_output(["getconf", "LEVEL2_CACHE_SIZE"]))
    cpus = subprocess.check_output(["lscpu", "--parse=SOCKET,CORE"], text=True).split("\n")
    cores = len({line for line in cpus if line.startswith("0,")})
    for threads in sorted({1, cores}):
        yield from sum_figures(threads, l2 * 95 // 100 // 4096 * 4096)
