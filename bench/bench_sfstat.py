"""sfstat against `perf stat -I`, on the same events and CPUs, both writing to a file.

A sample's cost is the slope between a short run and a long one, which leaves start-up out.
"""

import csv
import json
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from figure import Figure
from harness import run, tool

EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"
if os.path.exists("/sys/bus/event_source/devices/msr"):
    EVENTS += ",msr/tsc/"
PUBLISHED_MS, PUBLISHED_VALUES = 12, 1100  # McCalpin's periodic-performance-counters
ROUNDS = 3


def cpu_seconds(command: list[object], scratch: Path) -> float:
    with open(scratch / "output", "w") as output:
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, (scratch / "output").read_text()
    return usage.ru_utime + usage.ru_stime


def each_sample(command: Callable[[int], list[object]], samples: int, scratch: Path) -> float:
    few = samples // 20
    return (cpu_seconds(command(samples), scratch) - cpu_seconds(command(few), scratch)) / (
        samples - few)


def cost(ms: int, samples: int, form: list[str], perfs_form: list[str], scratch: Path) -> Figure:
    def sfstat(count: int) -> list[object]:
        return [tool("sfstat"), "-c", EVENTS, *form, f"{ms}ms", count]

    def perf(count: int) -> list[object]:
        return ["perf", "stat", "-a", "-A", "-e", EVENTS, *perfs_form, "-I", ms,
                "--interval-count", count]

    rounds = [[each_sample(command, samples, scratch) for command in (sfstat, perf)]
              for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds))
    return Figure(f"CPU time a sample against `perf stat -I {ms}`, {' '.join(form) or 'table'}",
                  ours / theirs, f"{ours * 1e6:.0f} µs / {theirs * 1e6:.0f} µs", at_most=0.5)


def drift(scratch: Path) -> Figure:
    """Both run at once. Drift is how much later the last samples are than the first."""
    samples = 10_000
    with subprocess.Popen(["perf", "stat", "-a", "-e", "cpu-clock", "-x,", "-I", "1", "-o",
                           scratch / "perf", "--interval-count", str(samples)]):
        text = run("sfstat", "-c", "cpu-clock", "--per-socket", "--json", "1ms", samples).stdout

    def slip_ms(times: list[float]) -> float:
        late = [time * 1000 - index for index, time in enumerate(times)]
        return min(late[-200:]) - min(late[:200])  # a busy CPU only ever adds to it

    ours = slip_ms([json.loads(line)["time"] for line in text.splitlines()[:-1]])
    with open(scratch / "perf") as rows:
        theirs = slip_ms([float(row[0]) for row in csv.reader(rows) if len(row) > 2])
    return Figure("Drift over 10,000 samples of 1 ms", abs(ours), f"perf: {theirs:.0f} ms",
                  at_most=0.1, unit="ms")


def full_sample(access: str) -> Figure:
    def total(count: int) -> tuple[int, int]:
        text = run("sfstat", "--machine", "sim:skx24,sockets=2,smt=2,watchdog=0", "--json",
                   "--access", access, "-c", "default,power", "10ms", count).stdout
        first, *_, last = map(json.loads, text.splitlines())
        return sum(len(row["counts"]) for row in first["rows"]), last["register_reads"]

    (values, few), (_, many) = total(1), total(101)
    reads = (many - few) / 100
    return Figure(f"A full sample of 2 sockets and 96 CPUs, {access} access, all threads' reads "
                  "added up", reads / 1000,
                  f"{values} values in {reads:.0f} reads, checks included; the published sampler "
                  f"measured {PUBLISHED_MS} ms for {PUBLISHED_VALUES:,}", unit="ms", modelled=True)


def figures(scratch: Path) -> Iterator[Figure]:
    yield cost(1, 600, [], [], scratch)
    yield cost(1, 600, ["--csv"], ["-x,"], scratch)
    yield cost(1, 600, ["--json"], ["-j"], scratch)
    yield cost(10, 150, [], [], scratch)
    yield drift(scratch)
    yield full_sample("direct")
    yield full_sample("perf")
