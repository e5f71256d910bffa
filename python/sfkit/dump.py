"""One file's samples, whatever wrote them, and the tables that follow from them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Optional

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import derived
from .counts import Counts, Indices, divide, merge_flags

NONE = -1  # a socket or a box that is unknown, or that does not apply


def column_table(columns: Sequence[dict[str, Any]]) -> pd.DataFrame:
    defaults = {"unit": "", "socket": NONE, "box": NONE, "event": "", "role": "", "width": 64,
                "set": 0, "reader": 0, "scale": 1.0}
    table = pd.DataFrame(list(columns), dtype=object)
    for name, default in defaults.items():
        values = [default if column.get(name) is None else column[name] for column in columns]
        table[name] = np.array(values, dtype=object if default == "" else type(default))
    table.loc[table["scale"] == 0, "scale"] = 1.0
    return table[[*defaults, *(name for name in table if name not in defaults)]]


def sample_table(numbers: ArrayLike, ns: ArrayLike, tsc: ArrayLike, opens: ArrayLike = False,
                 poll: ArrayLike = False, flags: ArrayLike = "") -> pd.DataFrame:
    clock = np.array(ns, np.uint64)
    table = pd.DataFrame({"time": (clock - clock[:1]).view(np.int64) / 1e9, "ns": clock,
                          "tsc": np.array(tsc, np.uint64), "opens": opens, "poll": poll,
                          "flags": flags}, index=pd.Index(np.array(numbers, np.int64),
                                                          name="sample"))
    return table.astype({"opens": bool, "poll": bool, "flags": object})


class Dump:
    """What sfkit.read() gives for a file.

    meta     the header, and `end`: complete, interrupted, failed or cut short
    columns  a row for each counter
    samples  a row for each sample, by its number; `time` is in seconds from the first
    raw      the values as they were read: a masked uint64 array of samples by columns

    Wherever they appear, `start` and `end` are sample numbers, and default to the first and last.
    """

    def __init__(self, path: Path, meta: dict[str, Any], samples: pd.DataFrame, counts: Counts,
                 trials: Optional[pd.DataFrame] = None) -> None:
        self.path, self.meta, self.samples, self.columns = path, meta, samples, counts.columns
        self.raw: Any = np.ma.MaskedArray(counts.values, counts.absent)  # type: ignore
        self._counts = counts
        self._trials = pd.DataFrame(columns=["trial"]) if trials is None else trials

    def __repr__(self) -> str:
        return (f"<{'simulated ' if self.simulated else ''}{self.meta['kind']} dump "
                f"{self.path.name!r}: {len(self.samples)} samples of {len(self.columns)} counters>")

    @property
    def simulated(self) -> bool:
        return bool(self.meta["simulated"])

    def place_cpus(self, socket_of: Callable[[int], int]) -> "Dump":
        """Says which socket each CPU is in, where the file does not, and returns this dump. For
        CPUs that alternate between two sockets: place_cpus(lambda cpu: cpu % 2)."""
        which = self.columns["unit"].isin(["core", "fixed", "msr"]) & (self.columns["box"] != NONE)
        self.columns.loc[which, "socket"] = self.columns.loc[which, "box"].map(socket_of)
        return self

    def deltas(self, start: Optional[int] = None, end: Optional[int] = None) -> pd.DataFrame:
        """What each counter counted, corrected for wraps: unit, socket, box, event, delta, the
        seconds for which it counted, and flags. A counter that was not read has no row."""
        return self._tidy(self._range(start, end)).drop(columns=["sample", "time"])

    def rates(self, start: Optional[int] = None, end: Optional[int] = None, *,
              where: str = "") -> pd.DataFrame:
        """As deltas(), for each interval, with the sample and time at its end and `per_s`. That is
        a row for each value, so `where` can choose among the columns, as in "unit == 'imc'"."""
        table = self._tidy(self._intervals(start, end), where)
        table.insert(len(table.columns) - 1, "per_s",
                     divide(table["delta"].to_numpy(), table["seconds"].to_numpy()))
        return table

    def derived(self, start: Optional[int] = None, end: Optional[int] = None, *,
                by: Sequence[str] = (), over_time: bool = False) -> pd.DataFrame:
        """IPC, GHz, memory bandwidth, evictions a second and watts, as far as their events were
        counted. `by` names columns to keep apart, such as ["socket"] or ["socket", "box"]. Counts
        flagged as wrong give NaN."""
        edges = self._intervals(start, end) if over_time else self._range(start, end)
        keys = [by] if isinstance(by, str) else list(by)
        useful = self.columns[self.columns["role"] != ""]
        groups = useful.groupby(keys if len(keys) > 1 else keys[0]) if keys else [(0, useful)]
        parts = [self._figures(edges, group, keys) for _, group in groups]
        table = pd.concat(parts or [self._figures(edges, useful, [])], ignore_index=True)
        table["flags"] = table.pop("flags")
        return table if over_time else table.drop(columns=["sample", "time"])

    def trials(self) -> pd.DataFrame:
        """A row for each trial of sftest, or each run of sfstat's COMMAND. Its `start` and `end`
        can be given to deltas()."""
        return self._trials.copy()

    def probes(self, window: str = "start") -> pd.DataFrame:
        """A probe dump's report over "1s", "5s", ... "24h" or since the "start"."""
        windows = (self.meta.get("run") or {}).get("windows")
        if not windows:
            raise ValueError(f"{self.path} is not a dump of probes")
        if window not in windows:
            raise ValueError(f"{window!r} is not a window; choose from {', '.join(windows)}")
        return pd.DataFrame(windows[window]["probes"]).drop(columns="events", errors="ignore")

    def _range(self, start: Optional[int], end: Optional[int]) -> Indices:
        numbers = self.samples.index
        for number in start, end:
            if number is not None and number not in numbers:
                have = f"samples {numbers[0]} to {numbers[-1]}" if len(numbers) else "no samples"
                raise ValueError(f"there is no sample {number}: {self.path} has {have}")
        if not len(numbers):
            return np.zeros(0, np.int64)
        first = 0 if start is None else numbers.get_loc(start)
        last = len(numbers) - 1 if end is None else numbers.get_loc(end)
        if first > last:
            raise ValueError(f"sample {start} comes after sample {end}")
        return np.array([first, last])

    def _intervals(self, start: Optional[int], end: Optional[int]) -> Indices:
        """A sample that was taken only to catch wraps ends no interval."""
        ends = self._range(start, end)
        if not len(ends):
            return ends
        rows = np.flatnonzero(~self.samples["poll"].to_numpy())
        return np.union1d(ends, rows[(rows > ends[0]) & (rows < ends[1])])

    def _stretches(self, edges: Indices) -> pd.DataFrame:
        table = self.samples[["time"]].iloc[edges[1:]].reset_index()
        return table.assign(flags=np.array(merge_flags(self.samples["flags"], edges), object))

    def _tidy(self, edges: Indices, where: str = "") -> pd.DataFrame:
        columns = self.columns.query(where, engine="python") if where else self.columns
        totals = self._counts.totals(edges, columns.index.to_numpy(np.int64))
        rows, which = np.nonzero(totals.counted)
        labels = [name for name in ("probe", "unit", "socket", "box", "event", "role", "set",
                                    "socket_wide", "unconfirmed") if name in self.columns]
        table = columns[labels].take(which).reset_index(drop=True)
        stretches = self._stretches(edges)
        for place, name in enumerate(["sample", "time"]):
            table.insert(place, name, stretches[name].to_numpy()[rows])
        # Signed where that is exact, so that a difference of two deltas can be negative.
        counts = totals.count[rows, which]
        table["delta"] = counts if (counts.view(np.int64) < 0).any() else counts.view(np.int64)
        seconds = totals.seconds[rows, which]
        table["seconds"] = np.where(seconds > 0, seconds, np.nan)
        table["flags"] = stretches["flags"].to_numpy()[rows]
        return table

    def _figures(self, edges: Indices, columns: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        totals = self._counts.totals(edges, columns.index.to_numpy(np.int64))
        table = self._stretches(edges)
        for key in keys:
            table[key] = columns[key].iloc[0]
        wrong = derived.voided(list(table["flags"]))
        for name, values in derived.figures(derived.Roles(columns, totals), self._tsc_hz()).items():
            table[name] = np.where(wrong, np.nan, values)
        if "unconfirmed" in columns:
            table["unconfirmed"] = columns["unconfirmed"].eq(True).any()
        return table[totals.counted.any(axis=1)]

    def _tsc_hz(self) -> float:
        tsc, time = self.samples["tsc"].to_numpy(), self.samples["time"].to_numpy()
        if not (len(tsc) and tsc[0] < tsc[-1] and time[-1] > 0):
            return np.nan
        return float((int(tsc[-1]) - int(tsc[0])) / time[-1])
