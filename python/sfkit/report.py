"""A dump or a folder as one self-contained HTML page."""

import base64
import html
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Callable, Optional

import numpy as np
import pandas as pd

from . import plot
from .derived import voided
from .dump import Dump
from .folder import Folder
from .slices import PAGE_BYTES, Slices
from .source import visible

OPENING = "<!DOCTYPE html>\n<!-- sfkit report -->\n"

_MOST_ROWS = 500
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
div { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 2px 10px; text-align: right; border-bottom: 1px solid #ddd }
.facts th, .facts td { text-align: left; overflow-wrap: anywhere; min-width: 9em }
.note { background: #fff3cd; padding: .5em 1em }
"""


def _text(value: object) -> str:
    return html.escape(visible(value))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else _text(value)


def _table(title: str, table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    shown = table.head(_MOST_ROWS).dropna(axis="columns", how="all")
    shown = shown[[name for name in shown if not any(isinstance(v, list) for v in shown[name])]]
    rows = ["".join(f"<th>{_text(name)}</th>" for name in shown)]
    rows += ["".join(f"<td>{_cell(value)}</td>" for value in row)
             for row in shown.astype(object).itertuples(index=False)]
    more = f"<p>The first {len(shown)} of {len(table):,} rows.</p>" * (len(shown) < len(table))
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    return f"<h2>{title}</h2>\n{more}<div><table>\n{body}</table></div>\n"


def _facts(dump: Dump) -> str:
    facts = {name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
             for name, value in dump.meta.items()
             if name not in ("columns", "readers") and "[" not in name and value is not None}
    rows = "".join(f"<tr><th>{_text(name)}</th><td>{_text(text[:600])}{'…' * (len(text) > 600)}"
                   "</td></tr>\n" for name, text in facts.items())
    return f'<h2>The run</h2>\n<table class="facts">\n{rows}</table>\n'


def _pages(results: plot.Results, slices: Slices) -> list[int]:
    """The 2 MiB pages of the first trial, or else one that the store has."""
    trials = results.trials()
    listed = trials["pages"].dropna() if "pages" in trials else []
    if len(listed) and listed.iloc[0]:
        return sorted({page // PAGE_BYTES * PAGE_BYTES for page in listed.iloc[0]})
    return slices.pages()[:1] or [0]


def _plots(results: plot.Results, slices: Optional[Slices]) -> Iterator[Callable[[], Any]]:
    if isinstance(results, Folder):
        yield partial(plot.nodes, results)
    yield partial(plot.spread, results)
    yield partial(plot.evictions_against_time, results)
    yield partial(plot.evictions_by_cha, results)
    if isinstance(results, Dump):
        yield partial(plot.bandwidth, results)
        yield partial(plot.probes, results)
        yield partial(plot.lines_per_slice, results)
    if slices:
        pages = _pages(results, slices)
        yield partial(plot.page_map, slices, pages[0])
        yield partial(plot.lines_per_slice, slices, pages)


def _image(draw: Callable[[], Any]) -> str:
    try:
        figure = draw()
    except plot.NothingToPlot:
        return ""
    data = base64.b64encode(figure._repr_png_()).decode()
    title = _text(figure.axes[0].get_title())
    return f'<p><img alt="{title}" src="data:image/png;base64,{data}"></p>\n'


def _sound_range(dump: Dump) -> tuple[tuple[int, ...], str]:
    """The longest run of samples with no void count, and what to add to a title."""
    void = voided(list(dump.samples["flags"])).to_numpy()
    if not void.any():
        return (), ""
    runs = np.split(dump.samples.index.to_numpy(), np.flatnonzero(void))
    start, end = max(runs, key=len)[[0, -1]]
    return (start, end), f", samples {start} to {end} (the longest run without void counts)"


def _tables(results: plot.Results) -> Iterator[str]:
    if isinstance(results, Folder):
        yield _table("Nodes, slowest first", results.nodes())
        return
    if results.meta["kind"] == "probe":
        yield _table("Probes", results.probes())
    yield _table("Trials", results.trials())
    span, which = _sound_range(results)
    yield _table(f"Derived figures{which}", results.derived(*span, by=["socket"]))
    deltas = results.deltas(*span)
    keys = [key for key in ("probe", "unit", "socket", "event", "flags") if key in deltas]
    yield _table(f"Totals{which}", deltas.groupby(keys, sort=False)["delta"].sum().reset_index())
    yield _facts(results)


def page(results: plot.Results, slices: Optional[Slices] = None, notes: Sequence[str] = ()) -> str:
    """Every plot that the data allows, then the tables. `notes` go at the top."""
    title = _text(results.path.resolve().name) + (" (simulated)" if results.simulated else "")
    if results.simulated:
        notes = ["These figures come from a simulated machine. They are not measurements.", *notes]
    return "".join([
        OPENING, f'<html lang="en"><head><meta charset="utf-8"><title>{title}</title>\n',
        f"<style>{_STYLE}</style></head><body>\n<h1>{title}</h1>\n",
        *(f'<p class="note">{_text(note)}</p>\n' for note in notes),
        *map(_image, _plots(results, slices)), *_tables(results), "</body></html>\n"])
