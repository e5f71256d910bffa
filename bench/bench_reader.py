"""sfkit.read() and deltas() on 10 million counter values, against pandas.read_json.

Each is timed in a fresh process, which this file also serves as.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import dumps
import numpy as np
import pandas as pd
import sfkit
from figure import Figure

VALUES = 10**7


def write(path: Path, columns: int, samples: int) -> Path:
    """48-bit counters that wrap, with a reader for every 20."""
    generator = np.random.default_rng(1)
    head = dumps.header([dumps.column(box=box, reader=box // 20) for box in range(columns)])
    values = generator.integers(0, 2**48, columns)
    with open(path, "w") as file:
        file.write(dumps.line(head))
        for number in range(samples):
            values = (values + generator.integers(0, 2**40, columns)) % 2**48
            ns = 10**14 + number * 10**8
            end = {"end": "complete"} if number == samples - 1 else {}
            file.write(dumps.line({"sample": number, "ns": ns, "tsc": 2 * ns, **end,
                                   "read_ns": [ns] * len(head["readers"]),
                                   "values": values.tolist()}))
    return path


def with_sfkit(path: str) -> pd.DataFrame:
    return sfkit.read(path).deltas()


def with_pandas(path: str) -> pd.DataFrame:
    with open(path) as file:
        columns = pd.DataFrame(json.loads(file.readline())["columns"])
        values = np.array(pd.read_json(file, lines=True)["values"].tolist(), np.uint64)
    return columns.assign(delta=(np.diff(values, axis=0) & np.uint64(2**48 - 1)).sum(axis=0))


def peak_bytes() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(loader: str, path: Path, rounds: int = 3) -> list[float]:
    """The least CPU seconds, the growth of the peak memory, and the sum of the deltas."""
    return min(json.loads(subprocess.check_output([sys.executable, __file__, loader, path]))
               for _ in range(rounds))


def figures(scratch: Path) -> Iterator[Figure]:
    large = write(scratch / "large", 1000, VALUES // 1000)
    seconds, memory, total = measure("with_sfkit", large)
    peer, _, peer_total = measure("with_pandas", large, rounds=2)
    assert total == peer_total
    yield Figure("Reading 10 million values to deltas", seconds, "1,000 counters", at_most=3,
                 unit="s")
    yield Figure("The reader's speed against pandas.read_json", peer / seconds,
                 f"{peer:.2f} s / {seconds:.2f} s", at_least=2)
    yield Figure("The reader's peak memory against the values'", memory / (8 * VALUES),
                 f"{memory / 1e6:.0f} MB / {8 * VALUES / 1e6:.0f} MB", at_most=4)

    small, _, _ = measure("with_sfkit", write(scratch / "small", 1000, VALUES // 10000))
    yield Figure("The reader's time for 10 times the size", seconds / small,
                 f"{seconds:.2f} s / {small:.3f} s", at_most=10)

    narrow = write(scratch / "narrow", 20, VALUES // 20)
    seconds, memory, _ = measure("with_sfkit", narrow, rounds=1)
    yield Figure("Reading 10 million values to deltas", seconds, "20 counters", at_most=3, unit="s")
    yield Figure("The reader's peak memory against the values'", memory / (8 * VALUES),
                 "20 counters", at_most=4)


if __name__ == "__main__":
    before, start = peak_bytes(), time.process_time()
    table = globals()[sys.argv[1]](sys.argv[2])
    print(json.dumps([time.process_time() - start, peak_bytes() - before,
                      sum(table["delta"].tolist())]))
