"""Plots. Each returns its matplotlib figure; figure.savefig("name.pdf") or .svg suits a paper.

Each also takes `ax`, to draw into a figure of your own.
"""

import io
from collections.abc import Sequence
from typing import Any, Optional, Union

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from .derived import voided
from .dump import NONE, Dump
from .folder import Folder
from .slices import LINE_BYTES, PAGE_BYTES, UNKNOWN_SLICE, Slices
from .source import visible

Results = Union[Dump, Folder]

# Okabe and Ito's, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#999999"
_KINDS = {False: ("pages as they came", RED, "o", 60), True: ("picked pages", BLUE, "D", 14)}
_MOST_BARS = 30


class NothingToPlot(ValueError):
    """The data lacks what this plot shows."""


class Sheet(Figure):  # type: ignore[misc]
    """A figure that shows itself in a notebook without pyplot, which would keep it alive."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def _label(name: object) -> str:
    text = visible(name)
    return (text if len(text) <= 32 else text[:31] + "…").replace("$", r"\$")


def _axes(ax: Optional[Axes], title: str, simulated: bool, x: str, y: str,
          height: float = 4) -> Axes:
    if ax is None:
        ax = Sheet(figsize=(7, height), layout="constrained").add_subplot()
    ax.set(title=title + (" (simulated)" if simulated else ""), xlabel=x, ylabel=y, axisbelow=True)
    return ax


def _whole_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1))


def _trials(results: Results, *needed: str) -> pd.DataFrame:
    trials = results.trials().reindex(columns=["picked", "flags", *needed]).dropna(subset=needed)
    if trials.empty:
        raise NothingToPlot(f"{results.path} has no trial with {' and '.join(needed)}")
    return trials.assign(picked=trials["picked"].fillna(False).astype(bool))


def _doubt(results: Results) -> str:
    """An event that may not exist on this generation counts 0 as readily as one that does."""
    dumps = results.dumps.values() if isinstance(results, Folder) else [results]
    doubted = any(column.get("unconfirmed") and column.get("role") == "sf_evictions"
                  for dump in dumps for column in dump.meta.get("columns", ()))
    return ", unconfirmed event" if doubted else ""


def _scatter(ax: Axes, trials: pd.DataFrame, x: str, y: str) -> None:
    """Flagged trials are hollow."""
    for (picked, flagged), part in trials.groupby(["picked", trials["flags"] != ""]):
        name, colour, marker, size = _KINDS[picked]
        ax.scatter(part[x], part[y], s=size, marker=marker, alpha=0.8, edgecolors=colour,
                   facecolors="none" if flagged else colour,
                   label=f"{name}, flagged" if flagged else name)


def page_map(slices: Slices, page: Union[int, str], ax: Optional[Axes] = None,
             kib: int = 256) -> Figure:
    """The slice of each line in the first `kib` KiB of a 2 MiB page, with 4 KiB to a row."""
    if not (4 <= kib <= PAGE_BYTES // 1024 and kib % 4 == 0):
        raise ValueError("kib must be a multiple of 4, from 4 to 2048")
    lines = np.ma.masked_equal(slices.page(page)[:kib * 1024 // LINE_BYTES],  # type: ignore
                               UNKNOWN_SLICE)
    start = (int(page, 16) if isinstance(page, str) else int(page)) // PAGE_BYTES * PAGE_BYTES
    if not lines.count():
        raise NothingToPlot(f"the slices of page {start:#x} are not known")
    ax = _axes(ax, f"L3 slices of page {start:#x}", slices.simulated,
               "cache line within 4 KiB", "offset in the page (KiB)", height=5)
    colours = ListedColormap(matplotlib.colormaps["turbo"](np.linspace(0, 1, slices.count)))
    image = ax.imshow(lines.reshape(-1, 64), cmap=colours, vmin=-0.5, vmax=slices.count - 0.5,
                      extent=(-0.5, 63.5, kib, 0), aspect="auto", interpolation="none")
    ax.set(xticks=range(0, 64, 8), yticks=np.linspace(0, kib, 5))
    ax.figure.colorbar(image, ax=ax, label="slice", ticks=MaxNLocator(integer=True))
    return ax.figure


def lines_per_slice(source: Union[Slices, Dump], pages: Sequence[Union[int, str]] = (),
                    ax: Optional[Axes] = None) -> Figure:
    """How the lines of some 2 MiB pages, or of a SnoopFilterMapper run, fall among the slices."""
    if isinstance(source, Dump):
        counts = np.array(_trials(source, "lines_by_cha")["lines_by_cha"].iloc[0])
        what = "the array"
    else:
        counts = np.zeros(UNKNOWN_SLICE + 1, np.int64)
        for page in pages:
            counts += np.bincount(source.page(page), minlength=len(counts))
        what = f"{len(pages)} page{'s' * (len(pages) != 1)}"
        what += f", {counts[-1]:,} lines unknown" if counts[-1] else ""
        counts = counts[:source.count]
    if not counts.any():
        raise NothingToPlot("no line's slice is known")
    ax = _axes(ax, f"Lines in each slice: {what}", source.simulated, "slice", "cache lines")
    ax.bar(range(len(counts)), counts, color=BLUE)
    ax.axhline(counts.mean(), color=ORANGE,
               label=f"even share; the slices have {counts.min():,} to {counts.max():,}")
    ax.set(xlim=(-0.8, len(counts) - 0.2), ylim=(0, counts.max() * 1.2))
    ax.legend(loc="upper right", frameon=False)
    _whole_ticks(ax.xaxis)
    return ax.figure


def evictions_by_cha(results: Results, ax: Optional[Axes] = None) -> Figure:
    """Snoop-filter evictions of each CHA in each trial, or in each interval if there are none.
    Counts that are flagged as wrong are left blank."""
    counts = results.rates(where="role == 'sf_evictions'")
    counts["delta"] = counts["delta"].mask(voided(list(counts["flags"])))
    if counts["delta"].isna().all() or (counts["box"] == NONE).any():
        raise NothingToPlot(f"{results.path} has no snoop-filter evictions for each CHA")
    trials = results.trials()
    files = ["file"] if isinstance(results, Folder) else []
    if len(trials):
        ends = trials[[*files, "start", "end"]].assign(row=range(len(trials))).astype({"end": int})
        counts = pd.merge_asof(counts.sort_values("sample"), ends.sort_values("end"),
                               left_on="sample", right_on="end", by=files or None,
                               direction="forward").query("sample > start")
    else:
        counts = counts.assign(row=counts.groupby([*files, "sample"]).ngroup())
    grid = counts.groupby(["socket", "box", "row"])["delta"].sum(min_count=1).unstack()
    grid = grid.reindex(columns=range(int(counts["row"].max()) + 1))
    sockets = grid.index.get_level_values("socket")

    what = "trial" if len(trials) else "interval"
    ax = _axes(ax, "Snoop-filter evictions by CHA" + _doubt(results), results.simulated, what,
               "CHA", height=4.5)
    image = ax.imshow(grid.to_numpy(float), cmap="magma_r", vmin=0, vmax=max(grid.max().max(), 1),
                      aspect="auto", origin="lower", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=f"evictions in the {what}", format=EngFormatter(),
                       ticks=MaxNLocator(5, integer=True))
    if not grid.any(axis=None):
        ax.text(0.5, 0.5, "none was counted", ha="center", transform=ax.transAxes)
    _whole_ticks(ax.xaxis, ax.yaxis)
    if sockets.nunique() > 1:
        step = 4 * (1 + len(grid) // 64)
        rows = [row for row, (_, box) in enumerate(grid.index) if box % step == 0]
        ax.set_yticks(rows, ["{}:{}".format(*grid.index[row]) for row in rows])
        ax.set_ylabel("socket:CHA")
    if "picked" in trials and trials["picked"].nunique() > 1:
        picked = np.flatnonzero(trials["picked"].fillna(False))
        ax.plot(picked, np.zeros(len(picked)), "^", color=BLUE, markersize=4, clip_on=False,
                transform=ax.get_xaxis_transform(), scalex=False, scaley=False)
        ax.set_xlabel("trial, in the order run (▲ on picked pages)")
    return ax.figure


def evictions_against_time(results: Results, ax: Optional[Axes] = None) -> Figure:
    """A point for each trial."""
    as_rate = "sf_eviction_rate" in results.trials()
    x, label = (("sf_eviction_rate", "snoop-filter evictions per 100 lines loaded") if as_rate else
                ("sf_evictions", "snoop-filter evictions"))
    trials = _trials(results, x, "seconds")
    unit, factor = ("ms", 1e3) if trials["seconds"].max() < 1 else ("s", 1)
    ax = _axes(ax, "Evictions against run time" + _doubt(results), results.simulated, label,
               f"run time ({unit})")
    _scatter(ax, trials.assign(x=trials[x] * (100 if as_rate else 1),
                               y=trials["seconds"] * factor), "x", "y")
    ax.set_ylim(0, trials["seconds"].max() * factor * 1.1)
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return ax.figure


def spread(*results: Results, ax: Optional[Axes] = None) -> Figure:
    """Every trial's bandwidth, slowest first, without and with picking. They may come from one
    dump or from several."""
    trials = pd.concat([_trials(each, "gb_per_s") for each in results], ignore_index=True)
    ranks = trials.groupby("picked")["gb_per_s"]
    trials["x"] = 100 * (ranks.rank(method="first") - 0.5) / ranks.transform("size")
    ax = _axes(ax, "Spread of bandwidth", any(each.simulated for each in results),
               "trials, slowest first (%)", "bandwidth of all threads (GB/s)")
    _scatter(ax, trials, "x", "gb_per_s")
    ax.set(xlim=(0, 100), ylim=(0, trials["gb_per_s"].max() * 1.1))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return ax.figure


def bandwidth(dump: Dump, ax: Optional[Axes] = None) -> Figure:
    """Memory reads and writes of each socket over time."""
    table = dump.derived(by=["socket"], over_time=True)
    directions = [(name, style) for name, style in (("read", "-"), ("write", "--"))
                  if f"{name}_gb_per_s" in table and table[f"{name}_gb_per_s"].notna().any()]
    if not directions:
        raise NothingToPlot(f"{dump.path} has no counts of memory reads or writes")
    ax = _axes(ax, "Memory bandwidth", dump.simulated, "time (s)", "GB/s")
    # What other event sets counted meanwhile is no gap in the line, but a flagged count is.
    known = table[[f"{name}_gb_per_s" for name, _ in directions]].notna().any(axis=1)
    table = table[(known | (table["flags"] != "")) & table["socket"].isin(table["socket"][known])]
    for number, (socket, part) in enumerate(table.groupby("socket")):
        for name, style in directions:
            ax.plot(part["time"], part[f"{name}_gb_per_s"], style, color=f"C{number}",
                    marker="." if len(part) < 100 else "", label=f"socket {socket} {name}s")
    flagged = table.loc[table["flags"] != "", "time"].unique()
    if len(flagged):
        ax.plot(flagged, np.zeros(len(flagged)), "x", color=RED, clip_on=False, label="flagged")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.grid(alpha=0.3)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax.figure


def nodes(folder: Folder, ax: Optional[Axes] = None) -> Figure:
    """The slowest nodes, against the typical one. Outliers are red."""
    ranked = folder.nodes().dropna(subset=["relative"]).sort_values("relative")
    if ranked.empty:
        raise NothingToPlot(f"{folder.path} has no trials")
    shown = ranked.head(_MOST_BARS)
    title = "Nodes" if len(shown) == len(ranked) else f"The slowest {len(shown)} of {len(ranked)}"
    ax = _axes(ax, title, folder.simulated, "speed, as % of the typical node's median", "",
               height=1.8 + 0.2 * len(shown))
    places, scale = np.arange(len(shown)), 100 * shown["relative"] / shown["gb_per_s"]
    ax.axvline(100, color="black", linewidth=0.6)
    ax.hlines(places, shown["worst_gb_per_s"] * scale, shown["best_gb_per_s"] * scale, color=GREY,
              label="worst to best")
    for outlier, colour, name in (False, BLUE, "median"), (True, RED, "outlier"):
        which = (shown["outlier"] == outlier).to_numpy()
        if which.any():
            ax.plot(100 * shown["relative"][which], places[which], "o", color=colour, label=name)
    ax.set_yticks(places, [_label(name) for name in shown["node"]])
    ax.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax.figure


def probes(dump: Dump, window: str = "start", ax: Optional[Axes] = None) -> Figure:
    """Total and self time of the probes that took longest."""
    if "probe" not in dump.columns:
        raise NothingToPlot(f"{dump.path} has no probes")
    table = dump.probes(window).head(_MOST_BARS)
    title = "Probes since the start" if window == "start" else f"Probes over the last {window}"
    ax = _axes(ax, title, dump.simulated, "time on all threads", "", height=1.8 + 0.2 * len(table))
    ax.barh(range(len(table)), table["total_s"], color=GREY, label="total")
    ax.barh(range(len(table)), table["self_s"], color=BLUE, label="self")
    ax.set_yticks(range(len(table)), [_label(name) for name in table["name"]])
    ax.xaxis.set_major_formatter(EngFormatter(unit="s"))
    ax.invert_yaxis()
    ax.legend(loc="lower right")
    return ax.figure
