"""Parses sfkit's own dumps (docs/formats.md)."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, Optional

import numpy as np
import pandas as pd

from .counts import Counts, Mask, Words
from .dump import Dump, column_table, sample_table
from .source import Source, warn
from .trials import trial_table

TELLTALE = re.compile(rb'\{\s*"(sample"|format"\s*:\s*"sfkit)|\{.*"sfkit-dump"')
NEWEST_VERSION = 1

_AS_WRITTEN = re.compile(rb'\{"sample":(\d+),"ns":(\d+),"tsc":(\d+),(.*?,)??"read_ns":\[')
_CLOCKS = ("sample", "ns", "tsc")
_BATCH_BYTES = 64 << 10
_TOP = (1 << 64) - 1

Members = dict[str, Any]
Rows = tuple[Words, Mask, list[Members]]  # the numbers; which are null; the other members

_NO_MEMBERS: Members = {}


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


def _quick_numbers(text: bytes) -> Optional[tuple[Words, Mask]]:
    """Of text that starts and ends with a comma: its numbers, and which were null."""
    nulls = 0
    if strange := text.translate(None, b"0123456789,"):
        nulls = len(strange) // 4
        if not (strange == b"null" * nulls
                and text.count(b",null") == text.count(b"null,") == nulls):
            return None
        text = text.replace(b"null", b"%d" % _TOP)
    if b",," in text:
        return None
    numbers = np.fromstring(text[1:-1], np.uint64, sep=",")
    absent = numbers == np.uint64(_TOP)  # a number that is too large comes out as this too
    return (numbers, absent) if np.count_nonzero(absent) == nulls else None


def _quick_rows(texts: list[bytes], readers: int, columns: int) -> Optional[Rows]:
    """Samples laid out as sfkit writes them, with no Python object for each value. Anything that
    is at all unusual is left to _careful_row()."""
    pieces, members = [b""], []
    for text in texts:
        head = _AS_WRITTEN.match(text)
        if not head or not text.endswith(b"]}"):
            return None
        sample, ns, tsc, others = head.groups()
        read_ns, _, values = text[head.end():-2].partition(b'],"values":[')
        if read_ns.count(b",") != readers - 1 or values.count(b",") != columns - 1:
            return None
        pieces += sample, ns, tsc, read_ns, values
        members.append(_object(b"{%b}" % others[:-1]) if others else _NO_MEMBERS)
    found = _quick_numbers(b",".join([*pieces, b""]))
    return (*found, members) if found else None


def _careful_row(text: bytes, readers: int, columns: int) -> Rows:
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
    return row, np.array([number is None for number in numbers]), [members]


def _check_members(members: Members) -> None:
    _require(_list_of(members.get("flags") or [], str), "flags is not a list of names")
    _require(isinstance(members.get("trial") or {}, dict), "trial is not an object")
    _require(isinstance(members.get("end") or "", str), "end is not a word")


class _Samples:
    """Rows of sample, ns, tsc, read_ns... and values..., in buffers that grow in place."""

    def __init__(self, source: Source, header: Members) -> None:
        self.source = source
        self.shape = len(header["readers"]), len(header["columns"])
        self.numbers, self.absent = bytearray(), bytearray()
        self.members: list[Members] = []
        self.lines: list[int] = []
        self.cut = False
        self._last: Optional[int] = None

    def read(self, lines: Iterator[bytes]) -> None:
        batch: dict[int, bytes] = {}
        size = 0
        for text in lines:
            batch[self.source.line] = text
            size += len(text)
            if size > _BATCH_BYTES:
                self._add_batch(batch)
                batch, size = {}, 0
        if batch:
            self._add_batch(batch)

    def _add_batch(self, batch: dict[int, bytes]) -> None:
        with contextlib.suppress(_Malformed):  # it is found again below, with its line
            if rows := _quick_rows(list(batch.values()), *self.shape):
                self._add(rows, list(batch))
                return
        for line, text in batch.items():
            try:
                self._add(_careful_row(text, *self.shape), [line])
            except _Malformed as cause:
                unended = line == self.source.line and not self.source.ended
                self.cut = unended and isinstance(cause, _NotJson)
                if not self.cut:
                    raise self.source.error(str(cause), line) from None

    def _add(self, rows: Rows, lines: list[int]) -> None:
        """All of them, or none."""
        numbers, absent, members = rows
        for each in filter(None, members):
            _check_members(each)
        last = self._last
        for number in numbers.reshape(len(lines), -1)[:, 0].tolist():
            # Across a gap a counter may have wrapped twice, or a span may have opened.
            if last is not None and number != last + 1:
                raise _Malformed(f"sample {number} follows sample {last}")
            last = number
        self._last = last
        self.numbers += numbers.data
        self.absent += absent.data
        self.members += members
        self.lines += lines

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

    samples = _Samples(source, header)
    samples.read(lines)
    cut = f" in line {source.line}" if samples.cut else ""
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
