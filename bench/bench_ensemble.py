"""An ensemble in one process, against a shell loop of processes that each fault in 2 GiB.

The loop's process is sftest itself with one trial and a 2 GiB pool, so the kernel and its length
are the same on both sides. Both use huge pages, which are the quickest to fault in. The loop gets
its best time, since a hypervisor may take seconds to back memory that has lain unused.
"""

import time

from figure import Figure
from harness import run, run_json

POOL_BYTES = 2 << 30
TRIALS, PROCESSES = 100, 4


def timed(*arguments):
    start = time.perf_counter()
    run("sftest", *arguments)
    return time.perf_counter() - start


def compare(what, scratch, passes, at_least=None):
    work = ["--page-size", "thp", "--passes", passes, "-o", scratch / "dump", "--overwrite"]
    ensemble = TRIALS / timed(*work, "--trials", TRIALS)
    alone = [*work, "--trials", 1, "--pool", POOL_BYTES]
    loop = 1 / min(timed(*alone) for _ in range(PROCESSES))
    return Figure(what, ensemble / loop, f"{ensemble:.1f} / {loop:.2f} trials a second", at_least)


def figures(scratch):
    against = "against a process that faults in 2 GiB for each"
    yield compare(f"Trials of 1,000 passes {against}", scratch, 1000, at_least=20)
    yield compare(f"Trials of 100 passes {against}", scratch, 100, at_least=20)

    start = time.perf_counter()
    trials = run_json("sftest", "--page-size", "thp", "--trials", TRIALS)["trials"]
    wall, kernel = time.perf_counter() - start, sum(trial["seconds"] for trial in trials)
    yield Figure("An ensemble's time against its timed passes alone", wall / kernel,
                 f"{wall:.2f} s / {kernel:.2f} s")
