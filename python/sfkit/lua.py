"""Parses the Lua dumps of McCalpin's periodic sampler as data. Nothing in them is ever run."""

import re
from typing import Any, NamedTuple, Optional, Union

import numpy as np
import pandas as pd

from .counts import Counts
from .dump import NONE, Dump, column_table, sample_table
from .source import Source, quote, warn

TELLTALE = re.compile(rb"TSC_ratio\s*=|nr_cpus\s*=|(tsc|walltime|\w+_counts)\s*\[\s*\d+\s*\]")

_ASSIGNMENT = re.compile(rb'([A-Za-z_]\w*)((?:\s*\[\s*(?:\d{1,9}|"[^"]*")\s*\])*)\s*=\s*'
                         rb'(?:0[xX]([0-9a-fA-F]{1,32})|(-?\d{1,32})|(-?\d+\.\d*(?:[eE][-+]?\d+)?))'
                         rb'\s*;?\s*(?:--.*)?')
_SUBSCRIPT = re.compile(rb'(\d+)|"([^"]*)"')

Number = Union[int, float]
Key = tuple[Union[int, str], ...]  # a name, and every subscript but the sample's


class Layout(NamedTuple):
    unit: str
    subscripts: tuple[str, ...]  # without an event, the name is the event
    width: int


_LAYOUTS = {
    "core_fixed_counts": Layout("fixed", ("box", "event"), 48),
    "core_counts": Layout("core", ("box", "event"), 48),
    "cha_counts": Layout("cha", ("socket", "box", "event"), 48),
    "imc_counts": Layout("imc", ("socket", "box", "event"), 48),
    "ha_counts": Layout("ha", ("socket", "box", "event"), 48),
    "pcu_counts": Layout("pcu", ("socket", "event"), 48),
    "ubox_uclk": Layout("ubox", ("socket",), 48),
    "rapl_pkg_energy": Layout("rapl", ("socket",), 32),
    "rapl_dram_energy": Layout("rapl", ("socket",), 32),
    "rapl_pkg_throttled": Layout("rapl", ("socket",), 32),
    "smi_count": Layout("msr", ("socket",), 32),
    "aperf": Layout("msr", ("box",), 64),
    "mperf": Layout("msr", ("box",), 64),
    "ib_recv_bytes": Layout("ib", (), 64),
    "ib_xmit_bytes": Layout("ib", (), 64),
}
_IIO = Layout("iio", ("socket",), 38)  # 36-bit counters, which the sampler multiplies by 4
_ROLES = {
    ("fixed", "inst_retired.any"): "instructions",
    ("fixed", "cpu_clk_unhalted.core"): "cycles",
    ("fixed", "cpu_clk_unhalted.ref"): "ref_cycles",
    ("imc", "cas_count.reads"): "dram_reads",
    ("imc", "cas_count.writes"): "dram_writes",
    ("rapl", "rapl_pkg_energy"): "package_energy",
    ("rapl", "rapl_dram_energy"): "dram_energy",
}
_ENERGY_UNITS = {"package_energy": "RAPL_PKG_ENERGY_UNIT", "dram_energy": "RAPL_DRAM_ENERGY_UNIT"}
_EVICTION_STATES = {f"sf_eviction.{state}_state" for state in "mes"}
_SETTINGS_BY_CPU = "IA32_FIXED_CTR_CTRL"
_MOST_PER_NS, _SLACK_NS = 512, 10**8  # as in counters/counters.c


def _layout(name: object) -> Optional[Layout]:
    return _IIO if str(name).startswith("iio_") else _LAYOUTS.get(str(name))


def _label(key: Key) -> str:
    return f"{key[0]}" + "".join(f"[{subscript!r}]" for subscript in key[1:])


class _Assignments:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.settings: dict[str, Any] = {}
        self.series: dict[Key, dict[int, Number]] = {}
        self.sample_lines: dict[int, int] = {}
        self.cut = False

    def add(self, text: bytes) -> None:
        match = _ASSIGNMENT.fullmatch(text)
        if not match and not self.source.ended:
            self.cut = True
            return
        if not match:
            raise self.source.error(f"{quote(text)} is not the assignment of a number")
        name, subscripts, hexadecimal, whole, real = match.groups()
        value = int(hexadecimal, 16) if hexadecimal else int(whole) if whole else float(real)
        key = (name.decode(), *(int(index) if index else event.decode(errors="replace")
                                for index, event in _SUBSCRIPT.findall(subscripts)))
        if not self.source.ended and text[-1:].isalnum() and self._may_lack_digits(key, value):
            self.cut = True
        elif len(key) == 1 or key[0] == _SETTINGS_BY_CPU:
            self.settings[_label(key)] = value
        elif isinstance(key[-1], int):
            self._add_reading(key[:-1], key[-1], value)
        else:
            raise self.source.error(f"{quote(text)} has no sample number")

    def _may_lack_digits(self, key: Key, value: Number) -> bool:
        """A cut leaves a tenth or less, which is below the reading before it unless that counter
        grew tenfold in one interval."""
        earlier = self.series.get(key[:-1], {})
        before = earlier[max(earlier)] if earlier else None
        return before is None or not (0 < before <= value or before == value == 0)

    def _add_reading(self, key: Key, sample: int, value: Number) -> None:
        layout = _layout(key[0])
        if (layout or key == ("tsc",)) and not (isinstance(value, int) and 0 <= value < 1 << 64):
            raise self.source.error(f"{value} is not a whole number from 0 to 2^64 - 1")
        if layout and key not in self.series:
            kinds = [str if name == "event" else int for name in layout.subscripts]
            if [type(subscript) for subscript in key[1:]] != kinds:
                form = "".join(f"[{name}]" for name in (*layout.subscripts, "sample"))
                raise self.source.error(f"the subscripts of {key[0]} should be {form}")
        if key == ("tsc",):
            if sample in self.sample_lines:
                raise self.source.error(f"sample {sample} comes twice: were two dumps joined?")
            self.sample_lines[sample] = self.source.line
        self.series.setdefault(key, {})[sample] = value

    def whole_samples(self) -> list[int]:
        """Only the last may lack a value, and it is then left out."""
        numbers = sorted(self.sample_lines)
        if not numbers:
            raise self.source.error("there is no sample: no tsc[...] is assigned")
        whole = numbers
        for key, values in self.series.items():
            missing = next((number for number in numbers if number not in values), None)
            if missing == numbers[-1]:
                whole = numbers[:-1]
            elif missing is not None:
                raise self.source.error(f"sample {missing} has no {_label(key)}",
                                        self.sample_lines[missing])
            if len(values) > len(numbers):
                raise self.source.error(f"sample {min(values.keys() - set(numbers))} has no tsc")
        return whole


def _column(key: Key, layout: Layout, settings: dict[str, Any]) -> dict[str, Any]:
    """A dump does not say which socket a CPU is in: see Dump.place_cpus()."""
    column: dict[str, Any] = {"unit": layout.unit, "socket": NONE, "box": NONE, "event": key[0],
                              "width": layout.width, **dict(zip(layout.subscripts, key[1:]))}
    role = _ROLES.get((layout.unit, column["event"].lower()))
    if role in _ENERGY_UNITS:
        column["scale"] = settings.get(_ENERGY_UNITS[role], np.nan)
    return column | {"role": role}


def _mark_evictions(columns: list[dict[str, Any]]) -> None:
    """Their sum is the number of evictions only if each state is counted, and counted once."""
    found = [column for column in columns if column["event"].lower().startswith("sf_eviction")]
    names = {column["event"].lower() for column in found}
    for column in found:
        if names in (_EVICTION_STATES, {"sf_eviction"}, {"sf_eviction.all"}):
            column["role"] = "sf_evictions"


def _flags(counts: Counts) -> list[str]:
    """The sampler does not notice another program setting a counter back, which looks like a wrap
    after more events than any counter can count."""
    steps = counts.totals(np.arange(len(counts.values)), np.arange(len(counts.columns)))
    wrong = (steps.count > _MOST_PER_NS * (steps.seconds * 1e9 + _SLACK_NS)).any(axis=1)
    return ["implausible" * bool(each) for each in [False, *wrong]]


def parse(source: Source) -> Dump:
    found = _Assignments(source)
    for text in source:
        if not text.startswith(b"--"):
            found.add(text)
    numbers = found.whole_samples()
    cut = source.truncated or found.cut or len(numbers) < len(found.sample_lines)
    if cut:
        warn(source.path, f"cut short in line {source.line}; its {len(numbers)} whole samples "
                          "were read")
    ratio = found.settings.get("TSC_ratio")
    if not isinstance(ratio, int) or ratio <= 0:
        raise source.error("TSC_ratio, which gives the samples their times, is missing", 1)

    series = {key: [values[number] for number in numbers] for key, values in found.series.items()}
    tsc = series.pop(("tsc",))
    ns = np.array([ticks * 10 // ratio % (1 << 64) for ticks in tsc], np.uint64)  # of 100 MHz
    counters = {key: layout for key in series if (layout := _layout(key[0]))}
    columns = [_column(key, layout, found.settings) for key, layout in counters.items()]
    _mark_evictions(columns)
    values = np.array([series.pop(key) for key in counters], np.uint64)
    values = values.reshape(len(counters), len(numbers)).T

    counts = Counts(column_table(columns), values, np.zeros(values.shape, np.bool_), ns[:, None],
                    np.zeros(len(numbers), np.bool_))
    samples = sample_table(numbers, ns, tsc, flags=_flags(counts)[:len(numbers)])
    gauges = pd.DataFrame({_label(key): readings for key, readings in series.items()},
                          samples.index)
    meta = found.settings | {"kind": "periodic", "simulated": False,
                             "end": "cut short" if cut else "complete"}
    return Dump(source.path, meta, samples.join(gauges), counts)
