"""Parses sfkit's own dumps (docs/formats.md)."""

import json
import re
from typing import Any, Optional

import numpy as np
import pandas as pd

from .counts import Counts, Words
from .dump import Dump, column_table, sample_table
from .source import Source, warn
from .trials import trial_table

TELLTALE = re.compile(rb'\{\s*"(sample"|format"\s*:\s*"sfkit)|\{.*"sfkit-dump"')
NEWEST_VERSION = 1

_AS_WRITTEN = re.compile(rb'\{"sample":(\d+),"ns":(\d+),"tsc":(\d+),(.*?)"read_ns":\[')
_CLOCKS = ("sample", "ns", "tsc")
_TOP = (1 << 64) - 1

Members = dict[str, Any]
Row = tuple[Words, Optional[bytes], Members]  # the numbers; which are null; the other members


class _Malformed(Exception):
    pass


class _NotJson(_Malformed):
    pass


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise _Malformed(cause)


def _object(text: bytes) -> Members:
    try:
        found = json.loads(text.decode())
    except json.JSONDecodeError as error:
        raise _NotJson(f"not JSON at column {error.colno}: {error.msg}") from None
    except ValueError as error:
        raise _NotJson(f"not JSON: {error}") from None
    except RecursionError:
        raise _Malformed("nested too deeply") from None
    _require(isinstance(found, dict), "not a JSON object")
    return dict(found)


def _is_whole(value: object, lowest: int = 0, highest: int = _TOP) -> bool:
    return type(value) is int and lowest <= value <= highest


def _list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _check_column(index: int, column: Members, readers: int) -> None:
    def check(member: str, sound: bool, what: str) -> None:
        _require(sound, f"column {index}: {member} is {column.get(member)!r:.40}, not {what}")

    for member in "unit", "event":
        check(member, isinstance(column.get(member), str), "a name")
    for member in "role", "probe":
        check(member, isinstance(column.get(member), (str, type(None))), "a name")
    for member in "socket", "box", "set":
        value = column.get(member)
        check(member, value is None or _is_whole(value, -1, 1 << 31), "an index")
    check("width", _is_whole(column.get("width"), 1, 64), "1 to 64 bits")
    check("reader", _is_whole(column.get("reader"), 0, readers - 1), "one of the readers")
    check("scale", isinstance(column.get("scale"), (float, type(None)))
          or _is_whole(column["scale"]), "a number")


def _header(text: bytes) -> Members:
    header = _object(text)
    _require(header.get("format") == "sfkit-dump", "not the header of an sfkit dump")
    version = header.get("format_version")
    _require(_is_whole(version, 1), f"format_version is {version!r:.40}, not a whole number")
    _require(header["format_version"] <= NEWEST_VERSION,
             f"format version {version} (from sfkit {header.get('sfkit')!r:.40}) is newer than "
             f"version {NEWEST_VERSION}, which this reader knows; upgrade sfkit")
    for member in "columns", "readers":
        _require(_list_of(header.get(member), dict), f"the header has no list of {member}")
    for member, kind in ("kind", str), ("simulated", bool):
        _require(isinstance(header.get(member), kind), f"the header has no '{member}'")
    for member in "run", "machine", "tags":
        _require(isinstance(header.get(member) or {}, dict), f"'{member}' is not an object")
    for index, column in enumerate(header["columns"]):
        _check_column(index, column, len(header["readers"]))
    return header


def _quick_row(text: bytes, readers: int, columns: int) -> Optional[Row]:
    """A sample laid out as sfkit writes it, with no Python object for each value. Anything that
    is at all unusual is left to _careful_row()."""
    head = _AS_WRITTEN.match(text)
    if not head or not text.endswith(b"]}"):
        return None
    read_ns, _, values = text[head.end():-2].partition(b'],"values":[')
    if read_ns.count(b",") != readers - 1:
        return None
    numbers = b",".join((head[1], head[2], head[3], read_ns, values, b"0"))
    nulls = 0
    if strange := numbers.translate(None, b"0123456789,"):
        nulls = len(strange) // 4
        if not (strange == b"null" * nulls
                and numbers.count(b",null") == numbers.count(b"null,") == nulls):
            return None
        numbers = numbers.replace(b"null", b"%d" % _TOP)
    if b",," in numbers or not (head[4].endswith(b",") or not head[4]):
        return None
    row = np.fromstring(numbers, np.uint64, sep=",")[:-1]
    absent = row == np.uint64(_TOP)  # a number that is too large comes out as this too
    if len(row) != len(_CLOCKS) + readers + columns or np.count_nonzero(absent) != nulls:
        return None
    try:
        members = _object(b"{%b}" % head[4][:-1]) if head[4] else {}
    except _Malformed:
        return None
    return row, absent.tobytes() if nulls else None, members


def _careful_row(text: bytes, readers: int, columns: int) -> Row:
    members = _object(text)
    _require("format" not in members, "a second header: were two dumps joined?")
    numbers = [members.pop(clock, None) for clock in _CLOCKS]
    _require(None not in numbers[:2], "a sample needs 'sample' and 'ns'")
    for name, count in ("read_ns", readers), ("values", columns):
        found = members.pop(name, None)
        _require(isinstance(found, list), f"the sample has no list of {name}")
        if name == "read_ns" and not found:  # nothing was read
            found = [None] * count
        _require(len(found) == count, f"{len(found)} {name} where the header calls for {count}")
        numbers += found
    for number in numbers:
        if number is not None and not _is_whole(number):
            raise _Malformed(f"{number!r:.40} is not a whole number from 0 to 2^64 - 1")
    row = np.array([number or 0 for number in numbers], np.uint64)
    return row, bytes(number is None for number in numbers), members


def _check_members(members: Members) -> None:
    _require(_list_of(members.get("flags") or [], str), "flags is not a list of names")
    _require(isinstance(members.get("trial") or {}, dict), "trial is not an object")
    _require(isinstance(members.get("end") or "", str), "end is not a word")


class _Samples:
    """Rows of sample, ns, tsc, read_ns... and values..., in buffers that grow in place."""

    def __init__(self, header: Members) -> None:
        self.shape = len(header["readers"]), len(header["columns"])
        self.numbers, self.absent = bytearray(), bytearray()
        self.members: list[Members] = []
        self.lines: list[int] = []
        self._last = -1

    def add(self, text: bytes, line: int) -> None:
        row, absent, members = _quick_row(text, *self.shape) or _careful_row(text, *self.shape)
        if members:
            _check_members(members)
        number = int(row[0])
        # Across a gap a counter may have wrapped twice, or a span may have opened.
        if self.lines and number != self._last + 1:
            raise _Malformed(f"sample {number} follows sample {self._last}")
        self._last = number
        self.numbers += row.data
        self.absent += absent or bytes(len(row))
        self.members.append(members)
        self.lines.append(line)

    def counts(self, columns: pd.DataFrame) -> tuple[pd.DataFrame, Counts]:
        first = len(_CLOCKS) + self.shape[0]
        numbers = np.frombuffer(self.numbers, np.uint64).reshape(-1, first + self.shape[1])
        absent = np.frombuffer(self.absent, np.bool_).reshape(numbers.shape)
        numbers[absent] = 0
        table = sample_table(
            numbers[:, 0], numbers[:, 1], numbers[:, 2],
            opens=[bool(members.get("opens")) for members in self.members],
            poll=[bool(members.get("poll")) for members in self.members],
            flags=[",".join(members.get("flags") or ()) for members in self.members])
        readers = slice(len(_CLOCKS), first)
        read_ns = np.where(absent[:, readers], numbers[:, 1:2], numbers[:, readers])
        return table, Counts(columns, numbers[:, first:], absent[:, first:], read_ns,
                             table["opens"].to_numpy())


def parse(source: Source) -> Dump:
    lines = iter(source)
    try:
        header = _header(next(lines))
    except _Malformed as cause:
        raise source.error(str(cause) if source.ended else f"{cause} (cut off?)") from None

    samples, cut = _Samples(header), ""
    try:
        for text in lines:
            samples.add(text, source.line)
    except _Malformed as cause:
        if source.ended or not isinstance(cause, _NotJson):
            raise source.error(str(cause)) from None
        cut = f" in line {source.line}"

    ending = samples.members[-1].get("end") if samples.members else None
    if cut or source.truncated or not ending:
        ending = "cut short"
        warn(source.path, f"cut short{cut}; its {len(samples.lines)} whole samples were read")
    elif ending != "complete":
        warn(source.path, f"the run ended as {ending!r}")

    columns = column_table(header["columns"])
    table, counts = samples.counts(columns)
    trials = trial_table(source, header, samples.members, samples.lines, table, counts)
    return Dump(source.path, header | {"end": ending}, table, counts, trials)
