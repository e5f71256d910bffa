"""Ranks the nodes of a cluster by their trials, and picks out those that are slow."""

from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from .dump import Dump

# A node is an outlier if it is below the typical node by both of these.
LEAST_SHORTFALL = 0.05
DEVIATIONS = 3.5  # Iglewicz and Hoaglin's limit for the modified z-score
MANY_EVICTIONS = 0.01  # for each line loaded
SLOW_TRIAL = 0.9  # of the typical node's best

_COLUMNS = ["node", "group", "trials", "relative", "gb_per_s", "worst_gb_per_s", "best_gb_per_s",
            "seconds", "sf_eviction_rate", "slow_trials", "flagged", "outlier", "verdict", "status",
            "simulated", "file"]
_SETTINGS = ("kernel", "threads", "bytes_per_thread", "page_size", "pick", "command")


def _median(trials: pd.DataFrame, name: str) -> float:
    """As in sftest, it is a trial's own figure: a mean of two could fall between two modes."""
    values = trials[name].dropna() if name in trials else []
    return float(median_low(values)) if len(values) else np.nan


def summary(dump: Dump) -> dict[str, Any]:
    """With picking, only the picked trials stand for the node; a COMMAND that failed never does."""
    trials = dump.trials()
    run = dump.meta.get("run") or {}
    if run.get("pick") and "picked" in trials:
        trials = trials[trials["picked"].astype(bool)]
    if "exit_status" in trials:
        trials = trials[trials["exit_status"] == 0]
    row = {"status": dump.meta["end"], "simulated": dump.simulated,
           "workload": repr([dump.meta["kind"], dump.simulated, *map(run.get, _SETTINGS)])}
    if "seconds" not in trials:
        return row
    has_bandwidth = "gb_per_s" in trials
    speeds = (trials["gb_per_s"] if has_bandwidth else 1 / trials["seconds"]).dropna().to_numpy()
    if has_bandwidth and len(speeds):
        row |= {"worst_gb_per_s": speeds.min(), "best_gb_per_s": speeds.max()}
        rates = trials["sf_eviction_rate"].dropna()
        row["always_evicts"] = len(rates) and rates.min() > MANY_EVICTIONS
    return row | {"speeds": speeds, "flagged": int((trials["flags"] != "").sum()),
                  **{name: _median(trials, name)
                     for name in ("gb_per_s", "seconds", "sf_eviction_rate")}}


def _low_outliers(values: list[float]) -> list[bool]:
    typical = np.median(values)
    spread = 1.4826 * np.median(np.abs(np.array(values) - typical))  # sigma, were they normal
    return [bool(typical - value > max(LEAST_SHORTFALL * typical, DEVIATIONS * spread))
            for value in values]


def _judge(peers: list[dict[str, Any]]) -> None:
    """Unlucky pages spoil some of a node's trials. If even its best is slow, it is the node,
    unless that trial had evictions too."""
    medians = [float(median_low(row["speeds"])) for row in peers]
    bests = [float(row["speeds"].max()) for row in peers]
    typical, typical_best = np.median(medians), np.median(bests)
    for row, median, mostly, always in zip(peers, medians, _low_outliers(medians),
                                           _low_outliers(bests)):
        row["relative"] = median / typical
        row["slow_trials"] = int((row["speeds"] < SLOW_TRIAL * typical_best).sum())
        row["verdict"] = "slow in every trial" if always else "slow in most trials" * mostly
        if always and row.get("always_evicts"):
            row["verdict"] = "evictions in every trial"


def rank(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Only nodes that ran the same workload are compared; `group` numbers the workloads."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        row["trials"] = len(row.get("speeds", ()))
        row["verdict"] = ""
        if row["trials"]:
            groups.setdefault(row["workload"], []).append(row)
    for number, peers in enumerate(groups.values()):
        _judge(peers)
        for row in peers:
            row["group"] = number
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["outlier"] = table["verdict"] != ""
    table = table.astype(dict.fromkeys(["group", "slow_trials", "flagged"], "Int64"))
    return table.sort_values(["group", "relative", "node"], ignore_index=True)
