"""Parses the text logs of McCalpin's SnoopFilterMapper: one run, or several joined.

A log has counts and no raw values, so each run becomes a span from zero to its counts.
"""

import math
import re
from typing import Any, Callable, Optional, Union

import numpy as np
import pandas as pd

from .counts import Counts
from .dump import NONE, Dump, column_table, sample_table
from .source import FormatError, Source, UnknownFormat, quote, warn

MOST_CELLS = 1 << 26

Counter = tuple[str, int, int, int]  # unit, socket, box, counter

_ROLES = {("fixed", 0): "instructions", ("fixed", 1): "cycles", ("fixed", 2): "ref_cycles",
          ("cha", 0): "sf_evictions", ("imc", 0): "dram_reads", ("imc", 1): "dram_writes"}
_SF_EVICTION = 0x3d
_DECIMALS = 6  # of printf's %f
_BY_CORE = "core_utilization", "core_ghz", "core_ipc", "thread_seconds"


def _count(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,20}", word) or int(word) >= 1 << 64:
        raise ValueError
    return int(word)


def _index(word: str) -> int:
    return range(1 << 16).index(_count(word))


def _hexadecimal(word: str) -> int:
    return int(word, 16)


# By first word: the rest of the line, where # is the value and ... any number of them.
_FORMS: dict[str, tuple[str, Callable[[str], Union[int, float]], str]] = {
    "Bandwidth": ("# GB/s", float, "gb_per_s"),
    "Instrumented": ("code required # seconds to execute", float, "seconds"),
    "SnoopFilterEvictionRate": ("#", float, "sf_eviction_rate"),
    "PAGE_ADDRESSES": ("...", _hexadecimal, "pages"),
    "LINES_BY_CHA": ("...", _count, "lines_by_cha"),
    "CORE_UTILIZATION": ("...", float, "core_utilization"),
    "CORE_GHZ": ("...", float, "core_ghz"),
    "CORE_IPC": ("...", float, "core_ipc"),
    "THREAD_EXECUTION_TIME": ("...", float, "thread_seconds"),
    "CHA": ("PerfEvtSel0 #", _hexadecimal, "cha_control"),
}
_FORMS_BY_WORD = {word.lower(): form for word, form in _FORMS.items()}
_SKIPPED = re.compile(r"bandwidth per |cha (?!perfevtsel0 )|instrumented (?!code )")
_SUMS = re.compile(r"(core|fixed|cha|imc)_pkg_sums")
_BOXES = re.compile(r"(core|cha)_counter")


def _fields(words: list[str], form: str) -> list[str]:
    expected = form.lower().split()
    if len(words) != len(expected) or any(e not in ("#", w) for e, w in zip(expected, words)):
        raise ValueError
    return [word for word, place in zip(words, expected) if place == "#"]


def _result(line: str) -> Optional[tuple[Any, Any]]:
    """What a line tells, as a key and a value. A tuple key is (unit, socket, counter, by box)."""
    first, *words = line.split() or [""]
    if _SKIPPED.match(" ".join([first, *words[:2], ""])):
        return None
    if match := _SUMS.fullmatch(first):
        socket, counter, count = _fields(words, "pkg # counter # sum_delta #")
        return (match[1], _index(socket), _index(counter), False), _count(count)
    if match := _BOXES.fullmatch(first):
        counter, first_count, *others = words
        counts = [_count(word) for word in (first_count, *others)]
        return (match[1], 0, _index(counter), True), counts
    if first not in _FORMS_BY_WORD:
        return None
    form, convert, name = _FORMS_BY_WORD[first]
    if form == "...":
        return name, [convert(word) for word in words]
    return name, convert(*_fields(words, form))


def _is_whole(text: bytes, key: Any, value: Any, run: dict[Any, Any]) -> bool:
    """Whether the rest of the run shows that a line without a newline has lost nothing."""
    decimals = [len(word.partition(b".")[2]) for word in text.split()]
    if isinstance(key, tuple):  # the counts of the boxes add up to their socket's
        both = run | {key: value}
        boxes = both.get((*key[:3], True))
        return boxes is not None and sum(boxes) == both.get((*key[:3], False))
    if key == "sf_eviction_rate":  # printed as precisely as the bandwidth
        bandwidth = run.get("gb_per_s", math.nan)
        return decimals[-1] >= _DECIMALS or round(bandwidth, decimals[-1]) == bandwidth
    if key in _BY_CORE:
        cores = {len(run[other]) for other in _BY_CORE if other in run}
        return len(value) > 1 and cores == {len(value)} and decimals[-1] >= decimals[1]
    return key in ("gb_per_s", "seconds")  # these end in words


def _runs(source: Source) -> list[dict[Any, Any]]:
    """A result that comes again starts the next run."""
    runs: list[dict[Any, Any]] = [{}]
    for text in source:
        try:
            result = _result(text.decode(errors="replace").lower())
        except ValueError:
            if source.ended or not runs[0]:
                # Until a result has been seen, this may be any text that starts with such a word.
                kind = FormatError if runs[0] else UnknownFormat
                raise kind(source.path, source.line,
                           f"cannot read the result in {quote(text)}") from None
            result = "unreadable", None
        if not result:
            continue
        key, value = result
        if key in runs[-1]:
            runs.append({})
        if source.ended or _is_whole(text, key, value, runs[-1]):
            runs[-1][key] = value
        else:
            warn(source.path, f"line {source.line} has no newline and may be cut short, so it was "
                              "left out; add one if it is whole")
    return [run for run in runs if run]


def _counts(source: Source, run: dict[Any, Any]) -> dict[Counter, int]:
    """A socket's sum stands in only where there is no count for each box, so nothing adds twice."""
    counts = {}
    for key, value in run.items():
        if isinstance(key, str):
            continue
        unit, socket, counter, by_box = key
        boxes = run.get((unit, socket, counter, True))
        if by_box:
            counts.update({(unit, socket, box, counter): count for box, count in enumerate(value)})
        elif boxes is None:
            counts[unit, socket, NONE, counter] = value
        elif sum(boxes) != value:
            warn(source.path, f"{unit.upper()}_counter {counter} adds up to {sum(boxes)}, but "
                              f"its sum_delta is {value}")
    return counts


def _counts_evictions(run: dict[Any, Any]) -> bool:
    """A build that counts mesh traffic on CHA counter 0 still prints that as an eviction rate."""
    return bool(run.get("cha_control", _SF_EVICTION) & 0xff == _SF_EVICTION)


def _trial(index: int, run: dict[Any, Any]) -> dict[str, Any]:
    row = {"trial": index, "start": 2 * index, "end": 2 * index + 1,
           "seconds": max(run.get("thread_seconds") or [math.nan]), "gb_per_s": math.nan,
           "sf_eviction_rate": math.nan, "picked": False, "flags": ""}
    for key, value in run.items():
        if isinstance(key, str):
            row[key] = value
        elif not key[3]:
            row["{}_pkg{}_counter{}".format(*key)] = value
    return row if _counts_evictions(run) else row | {"sf_eviction_rate": math.nan}


def _columns(counters: list[Counter], runs: list[dict[Any, Any]]) -> pd.DataFrame:
    evictions = all(map(_counts_evictions, runs))
    return column_table([
        {"unit": unit, "socket": socket, "box": box, "event": f"counter{counter}",
         "counter": counter, "role": _ROLES.get((unit, counter)) if unit != "cha" or evictions
         else None} for unit, socket, box, counter in counters])


def parse(source: Source) -> Dump:
    runs = _runs(source)
    if not runs:
        raise UnknownFormat(source.path, 1, "this is not an sfkit dump, a Lua dump or a "
                                            "SnoopFilterMapper log with a result in it")
    if source.truncated:
        warn(source.path, f"cut short after line {source.line}")
    counts = [_counts(source, run) for run in runs]
    counters = sorted({counter for run in counts for counter in run})
    if 2 * len(runs) * len(counters) > MOST_CELLS:
        raise source.error(f"the runs and counters make more than {MOST_CELLS:,} values")
    values = np.zeros((2 * len(runs), len(counters)), np.uint64)
    absent = np.zeros(values.shape, np.bool_)
    for index, run in enumerate(counts):
        values[2 * index + 1] = [run.get(counter, 0) for counter in counters]
        absent[2 * index:2 * index + 2] = [counter not in run for counter in counters]

    trials = pd.DataFrame([_trial(index, run) for index, run in enumerate(runs)])
    steps = np.zeros(len(values))
    steps[1::2] = trials["seconds"].where(trials["seconds"].between(0, 1e6), 0) * 1e9
    ns = steps.round().cumsum().astype(np.uint64)
    numbers = np.arange(len(values))
    samples = sample_table(numbers, ns, np.zeros_like(ns), opens=numbers % 2 == 0)
    whole = not source.truncated and "gb_per_s" in runs[-1]
    meta = {"kind": "SnoopFilterMapper", "simulated": False,
            "end": "complete" if whole else "cut short"}
    return Dump(source.path, meta, samples,
                Counts(_columns(counters, runs), values, absent, ns[:, None], numbers % 2 == 0),
                trials.drop(columns="cha_control", errors="ignore"))
