"""A row for each trial of an sftest dump, or for each run of an sfstat COMMAND."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .counts import Counts, divide, merge_flags
from .derived import Roles, voided
from .slices import LINE_BYTES
from .source import Source

Members = dict[str, Any]

_QUIET_L2 = 0.001  # misses for each line loaded
_SFTEST_COLUMNS = ["trial", "start", "end", "picked", "seconds", "bytes", "offset", "pages"]
_SFSTAT_COLUMNS = ["trial", "start", "end", "seconds", "exit_status", "pages"]


def _pages(trial: Members) -> list[int]:
    return [int(page, 16) for page in trial.get("pages") or ()]


def _sftest_row(run: Members, legs: list[Members]) -> Members:
    """A trial so long that a counter could wrap twice comes in several legs, which add up."""
    ns = sum(max(stop for _, stop in leg["threads"]) - min(start for start, _ in leg["threads"])
             for leg in legs)
    passes = sum(int(leg.get("passes") or run["passes"]) for leg in legs)
    return {"picked": bool(legs[-1].get("picked")), "seconds": ns / 1e9 if ns > 0 else math.nan,
            "bytes": float(int(run["threads"]) * int(run["bytes_per_thread"]) * passes),
            "offset": int(legs[-1].get("offset") or 0)}


def _sfstat_row(run: Members, legs: list[Members]) -> Members:
    return {"seconds": float(legs[-1]["seconds"]), "exit_status": legs[-1].get("exit_status")}


def _rows(source: Source, header: Members, members: dict[int, Members],
          lines: dict[int, int]) -> list[Members]:
    """Here `start` and `end` count from the first sample."""
    describe = _sftest_row if header["kind"] == "sftest" else _sfstat_row
    rows, legs, start = [], [], 0
    for index, sample in members.items():
        if trial := sample.get("trial"):
            legs.append(trial)
        if trial and not trial.get("continues"):
            while start < index and not members.get(start, {}).get("opens"):
                start += 1
            try:
                rows.append({"trial": int(trial["index"]), "start": start, "end": index,
                             "pages": _pages(trial), **describe(header.get("run") or {}, legs)})
            except KeyError as error:
                raise source.error(f"the trial or the header's run lacks {error}",
                                   lines[index]) from None
            except (TypeError, ValueError, OverflowError) as error:
                raise source.error(f"the trial is malformed: {error}", lines[index]) from None
            legs, start = [], index + 1
    return rows


def trial_table(source: Source, header: Members, members: dict[int, Members], lines: dict[int, int],
                samples: pd.DataFrame, counts: Counts) -> pd.DataFrame:
    is_sftest = header["kind"] == "sftest"
    table = pd.DataFrame(_rows(source, header, members, lines),
                         columns=_SFTEST_COLUMNS if is_sftest else _SFSTAT_COLUMNS)
    # Every other stretch lies between two trials.
    edges = table[["start", "end"]].to_numpy(np.int64).ravel()
    flags = merge_flags(samples["flags"], edges)[::2]
    columns = counts.columns[counts.columns["role"].isin(["sf_evictions", "l2_misses"])]
    roles = Roles(columns, counts.totals(edges, columns.index.to_numpy(np.int64)))
    # A leg that outlasted a wrap has no values, and the other legs are not the whole trial.
    unread = counts.absent.all(axis=1) & is_sftest
    void = voided(flags) | np.array([unread[start:end + 1].any()
                                     for start, end in edges.reshape(-1, 2)], np.bool_)
    evictions, l2_misses = (np.where(void, np.nan, roles.amount(role)[::2])
                            for role in ("sf_evictions", "l2_misses"))

    size = table.pop("bytes").to_numpy(np.float64) if is_sftest else np.full(len(table), np.nan)
    l2_miss_rate = divide(l2_misses, size / LINE_BYTES)
    if any(column.get("unconfirmed") and column.get("role") == "sf_evictions"
           for column in header["columns"]):
        # The event may count nothing on this generation. A zero stands only if it counted in
        # another trial, and the L2s were quiet.
        borne_out = (evictions > 0).any() & (l2_miss_rate <= _QUIET_L2)
        evictions[(evictions == 0) & ~borne_out] = np.nan
    if is_sftest:
        table.loc[["moved" in text for text in flags], "seconds"] = math.nan
        table["gb_per_s"] = divide(size, table["seconds"].to_numpy()) / 1e9
        table["sf_eviction_rate"] = divide(evictions, size / LINE_BYTES)
        table["l2_miss_rate"] = l2_miss_rate
    table["sf_evictions"], table["flags"] = evictions, np.array(flags, object)
    table["pages"] = table.pop("pages")
    table[["start", "end"]] = samples.index.to_numpy()[edges].reshape(-1, 2)
    return table
