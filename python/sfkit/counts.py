"""From raw counter values to counts: the one place that knows about wraps, gaps and spans."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Words = NDArray[np.uint64]
Indices = NDArray[np.int64]
Reals = NDArray[np.float64]
Mask = NDArray[np.bool_]

_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Totals:
    """Each has a row for each stretch of samples, and a column for each counter."""

    count: Words
    seconds: Reals  # for which it was counting
    counted: Mask


@dataclass(frozen=True)
class Counts:
    columns: pd.DataFrame
    values: Words  # samples by columns
    absent: Mask  # likewise
    read_ns: Words  # samples by readers
    opens: Mask  # for each sample

    def totals(self, edges: Indices, which: Indices) -> Totals:
        """What the columns `which` counted from each of the ascending rows `edges` to the next."""
        shape = max(len(edges) - 1, 0), len(which)
        totals = Totals(np.zeros(shape, np.uint64), np.zeros(shape), np.zeros(shape, np.bool_))
        if not all(shape):
            return totals
        unused_bits = 64 - self.columns["width"].to_numpy()[which]
        masks = ~np.uint64(0) >> unused_bits.astype(np.uint64)
        readers = self.columns["reader"].to_numpy()[which]

        # Every step is corrected on its own, so a counter may wrap any number of times in all.
        size = 1 + _BLOCK_CELLS // len(which)
        for first in range(edges[0], edges[-1], size):
            last = min(first + size, edges[-1])
            rows = slice(first, last + 1)
            stretches, starts = np.unique(edges.searchsorted(np.arange(first, last), "right") - 1,
                                          return_index=True)
            absent = self.absent[rows, which]
            sound = ~(self.opens[rows][1:, None] | absent[1:] | absent[:-1])
            steps = np.diff(self.values[rows, which], axis=0) & masks
            elapsed = np.diff(self.read_ns[rows], axis=0).view(np.int64)[:, readers]
            totals.count[stretches] += np.add.reduceat(steps * sound, starts)
            totals.seconds[stretches] += np.add.reduceat(elapsed * sound, starts)
            totals.counted[stretches] |= np.logical_or.reduceat(sound, starts)
        np.divide(totals.seconds, 1e9, out=totals.seconds)
        return totals


def divide(above: NDArray[np.generic], below: NDArray[np.generic]) -> Reals:
    """NaN where there is nothing to divide by."""
    divisor = below.astype(np.float64)
    quotient: Reals = above.astype(np.float64) / np.where(divisor > 0, divisor, np.nan)
    return quotient


def merge_flags(flags: "pd.Series[str]", edges: Indices) -> list[str]:
    """For each stretch between edges, every flag of its samples but the first."""
    merged = [""] * max(len(edges) - 1, 0)
    texts = flags.to_numpy()
    for row in np.flatnonzero(texts != ""):
        stretch = int(np.searchsorted(edges, row)) - 1
        if 0 <= stretch < len(merged):
            names = f"{merged[stretch]},{texts[row]}".split(",")
            merged[stretch] = ",".join(sorted(set(names) - {""}))
    return merged
