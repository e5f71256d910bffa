"""A begin and an end, against two bare reads of the same clock and against a marker's stand-in.

LIKWID's markers need its own access to the counters of a CPU that it knows, which a virtual
machine does not give. The stand-in is two clock_gettime calls, each with a locked hash look-up.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

from figure import Figure
from harness import BUILD


def measure(threads: int, clock: str = "") -> tuple[dict[str, float], str]:
    """The times of the thread whose probes fared worst, and the clock that they used."""
    settings = {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true",
                "SFKIT_PROBE_CLOCK": clock, "SFKIT_PROBE_JSON": "-"}
    done = subprocess.run([BUILD / "bench" / "probe_pairs"], env=os.environ | settings, check=True,
                          capture_output=True, text=True)
    used = json.loads(done.stderr)["clock"]
    return max(map(json.loads, done.stdout.splitlines()), key=lambda ns: ns["one"] / ns[used]), used


def ratio(what: str, ns: dict[str, float], kind: str, baseline: str,
          at_most: Optional[float] = None) -> Figure:
    return Figure(what, ns[kind] / ns[baseline], f"{ns[kind]:.1f} ns / {ns[baseline]:.1f} ns",
                  at_most=at_most)


def figures(scratch: Path) -> Iterator[Figure]:
    ns, clock = measure(1)
    reads = f"against two {clock} clock reads"
    yield ratio(f"Probe pair {reads}", ns, "one", clock, 1.25)
    yield ratio(f"Scoped probe {reads}", ns, "scoped", clock, 1.25)
    yield ratio(f"Pair among 1,000 probes {reads}", ns, "thousand", clock, 1.25)
    yield ratio(f"Pair with a computed name {reads}", ns, "computed", clock)
    yield ratio("Probe pair against two clock_gettime calls with locked look-ups (for LIKWID)",
                ns, "one", "locked", 0.5)

    cpus = len(os.sched_getaffinity(0))
    ns, _ = measure(cpus)
    yield ratio(f"Probe pair on all {cpus} CPUs {reads}", ns, "one", clock, 1.25)
    yield ratio(f"Pair among 1,000 probes on all {cpus} CPUs {reads}", ns, "thousand", clock, 1.25)

    ns, _ = measure(1, "monotonic")
    yield ratio("Probe pair without a TSC against two monotonic clock reads", ns, "one",
                "monotonic", 1.25)
