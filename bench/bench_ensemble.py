"""An ensemble in one process, against a shell loop of processes that each fault in 2 GiB.

The loop's process is sftest itself with one trial and a 2 GiB pool, so the kernel and its length
are the same on both sides. Both use huge pages, which are the quickest to fault in. Each side gets
its best of several turns, since a hypervisor may take seconds to back memory that has lain unused.

The ratio cannot exceed 1 + (time to fault in 2 GiB) / (time of a trial), which the machine sets.
The second figure is the part that is ours.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from figure import Figure
from harness import run

TRIALS, TURNS = 100, 5


def timed(scratch: Path, *arguments: object) -> tuple[float, float]:
    """The seconds of a whole process, and of its timed passes alone."""
    start = time.perf_counter()
    done = run("sftest", "--page-size", "thp", "--json", "-o", scratch / "dump", "--overwrite",
               *arguments)
    wall = time.perf_counter() - start
    return wall, sum(trial["seconds"] for trial in json.loads(done.stdout)["trials"])


def figures(scratch: Path) -> Iterator[Figure]:
    process, _ = min(timed(scratch, "--trials", 1, "--pool", "2G") for _ in range(TURNS))
    ensemble, passes = min(timed(scratch, "--trials", TRIALS) for _ in range(TURNS))
    yield Figure("An ensemble against a process that faults in 2 GiB for each trial",
                 TRIALS / ensemble * process,
                 f"{TRIALS / ensemble:.1f} / {1 / process:.2f} trials a second", at_least=20)
    yield Figure("An ensemble's time against its timed passes alone", ensemble / passes,
                 f"{ensemble:.2f} s / {passes:.2f} s")
