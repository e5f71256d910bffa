"""The figures that follow from counts, under the names that sfstat gives them.

counters/derived.c has the same few divisions. They are not called there, so that a dump opens on a
laptop with no libsfkit, and a million intervals take one array operation and not a million calls.
tests/python/test_agreement.py holds the two together.
"""

import numpy as np
import pandas as pd

from .counts import Reals, Totals, divide
from .slices import LINE_BYTES

VOIDING_FLAGS = "reprogrammed|implausible|moved"  # "disturbed" counts are true, if not all ours


def voided(flags: list[str]) -> "pd.Series[bool]":
    return pd.Series(flags, dtype=object).str.contains(VOIDING_FLAGS).astype(bool)


class Roles:
    """Counts by what they stand for. Every result has a value for each stretch of the totals."""

    def __init__(self, columns: pd.DataFrame, totals: Totals) -> None:
        self._totals = totals
        self._role, self._set = columns["role"].to_numpy(), columns["set"].to_numpy()
        self._mode = np.array([name[-2:] if name.endswith((":u", ":k")) else ""
                               for name in map(str, columns["event"])], dtype=object)
        self._amount = totals.count * columns["scale"].to_numpy()

    def sets_with(self, *roles: str) -> list[int]:
        """That count them all in the same modes: both if any set does, else only one."""
        for mode in "", ":u", ":k":
            sets = set.intersection(*(set(self._set[(self._role == role) & (self._mode == mode)])
                                      for role in roles))
            if sets:
                break
        return sorted(sets)

    def amount(self, role: str, beside: str = "") -> Reals:
        """Only from event sets that also count `beside`, so that a ratio covers one time."""
        which = (self._role == role) & np.isin(self._set, self.sets_with(role, beside or role))
        return np.where(self._totals.counted[:, which].any(axis=1),
                        self._amount[:, which].sum(axis=1), np.nan)

    def ratio(self, above: str, below: str) -> Reals:
        return divide(self.amount(above, below), self.amount(below, above))

    def rate(self, role: str) -> Reals:
        """Each counter over its own time, summed; sets that took turns are averaged by time."""
        weighted, time = np.zeros((2, len(self._amount)))
        for event_set in self.sets_with(role):
            which = (self._role == role) & (self._set == event_set)
            seconds = self._totals.seconds[:, which]
            longest = seconds.max(axis=1)
            weighted += np.nansum(divide(self._amount[:, which], seconds), axis=1) * longest
            time += longest
        return divide(weighted, time)


def figures(roles: Roles, tsc_hz: float) -> dict[str, Reals]:
    """Those for which the events were counted."""
    found = {}
    if roles.sets_with("instructions", "cycles"):
        found["ipc"] = roles.ratio("instructions", "cycles")
    if roles.sets_with("cycles", "ref_cycles"):
        found["ghz"] = roles.ratio("cycles", "ref_cycles") * tsc_hz / 1e9
    for name, role in ("read_gb_per_s", "dram_reads"), ("write_gb_per_s", "dram_writes"):
        if roles.sets_with(role):
            found[name] = roles.rate(role) * LINE_BYTES / 1e9
    if "read_gb_per_s" in found and "write_gb_per_s" in found:
        found["gb_per_s"] = found["read_gb_per_s"] + found["write_gb_per_s"]
    for name, role in (("sf_evictions_per_s", "sf_evictions"), ("package_watts", "package_energy"),
                       ("dram_watts", "dram_energy")):
        if roles.sets_with(role):
            found[name] = roles.rate(role)
    return found
