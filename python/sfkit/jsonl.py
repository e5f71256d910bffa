"""Parses sfkit's own dumps (docs/formats.md)."""

import contextlib
import json
import re
from typing import Any, Optional

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .counts import Counts, Indices, Mask, Words
from .dump import Dump, column_table, sample_table
from .source import Source, warn
from .trials import trial_table

TELLTALE = re.compile(rb'\{\s*"(sample"|format"\s*:\s*"sfkit-d)|\{.*"sfkit-dump"')
NEWEST_VERSION = 1

_CLOCKS = ("sample", "ns", "tsc")
_OTHERS = re.compile(rb'(\{"sample":\d+,"ns":\d+,"tsc":\d+,)(?!"read_ns")(.*?),(?="read_ns")')
_TOP = (1 << 64) - 1

Members = dict[str, Any]
Rows = tuple[Words, Mask, dict[int, Members]]  # the numbers; which are null; other members by row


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


class _Mould:
    """Samples laid out as sfkit writes them are read a block at a time, with no Python object for
    each line or value. Anything that is at all unusual is left to _careful_row()."""

    _COMMAS = bytes.maketrans(b"\n", b",")

    def __init__(self, readers: int, columns: int) -> None:
        line = (b'{"sample":0,"ns":0,"tsc":0,"read_ns":[%b],"values":[%b]}\n'
                % (b",".join([b"0"] * readers), b",".join([b"0"] * columns)))
        self._marks, digits = self._shape(line)
        self._has_number = digits > 0
        self._noise = bytes(set(line) - set(b"0,\n"))

    @staticmethod
    def _shape(text: bytes) -> tuple[NDArray[np.uint8], Indices]:
        """Each byte that is not a digit, and how many digits come before it."""
        codes = np.frombuffer(text, np.uint8)
        places = np.flatnonzero(codes - np.uint8(ord("0")) > 9)
        return codes[places], np.diff(places, prepend=-1) - 1

    def _numbers(self, text: bytes) -> Optional[tuple[Words, Mask]]:
        filled = text.replace(b"null", b"%d" % _TOP)
        nulls = (len(filled) - len(text)) // (len(str(_TOP)) - len("null"))
        marks, digits = self._shape(filled)
        shape = -1, len(self._marks)
        if (len(marks) % len(self._marks) or (marks.reshape(shape) != self._marks).any()
                or ((digits.reshape(shape) > 0) != self._has_number).any()
                or digits.max() > len(str(_TOP))):
            return None
        numbers = np.fromstring(filled.translate(self._COMMAS, self._noise), np.uint64, sep=",")
        absent = numbers == np.uint64(_TOP)  # a number that is too large comes out as this too
        return (numbers, absent) if np.count_nonzero(absent) == nulls else None

    def rows(self, block: bytes) -> Optional[Rows]:
        if not block.endswith(b"\n"):
            return None
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
        members: dict[int, Members] = {}
        # The first line tells whether a look at each can probably be saved.
        if not _OTHERS.match(block) and (found := self._numbers(block)):
            return (*found, members)
        lines = block.split(b"\n")
        for row, text in enumerate(lines):
            if head := _OTHERS.match(text):
                members[row] = _object(b"{%b}" % head[2])
                lines[row] = head[1] + text[head.end():]
        found = self._numbers(b"\n".join(lines))
        return (*found, members) if found else None


def _careful_row(text: bytes, readers: int, columns: int) -> Rows:
    members = _object(text)
    _require("format" not in members, "a second header: were two dumps joined?")
    numbers = [members.pop(clock, None) for clock in _CLOCKS]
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
    return row, np.array([number is None for number in numbers]), {0: members}


def _check_members(members: Members) -> None:
    _require(_list_of(members.get("flags") or [], str), "flags is not a list of names")
    _require(isinstance(members.get("trial") or {}, dict), "trial is not an object")
    _require(isinstance(members.get("end") or "", str), "end is not a word")


class _Samples:
    """Rows of sample, ns, tsc, read_ns... and values..., in buffers that grow in place."""

    def __init__(self, source: Source, header: Members) -> None:
        self.source = source
        self.shape = len(header["readers"]), len(header["columns"])
        self.width = len(_CLOCKS) + sum(self.shape)
        self.numbers, self.absent = bytearray(), bytearray()
        self.members: dict[int, Members] = {}  # of the rows that have others
        self.lines: dict[int, int] = {}  # of the same rows
        self.cut_line = 0
        self._mould = _Mould(*self.shape)

    def __len__(self) -> int:
        return len(self.absent) // self.width

    def add_block(self, first_line: int, block: bytes) -> None:
        with contextlib.suppress(_Malformed):  # it is found again below, with its line
            if all(self.shape) and (rows := self._mould.rows(block)):
                self._add(rows, first_line)
                return
        texts = block.split(b"\n")
        for line, text in enumerate(texts, first_line):
            try:
                if text.strip():
                    self._add(_careful_row(text, *self.shape), line)
            except _Malformed as cause:
                if not (isinstance(cause, _NotJson) and line == first_line + len(texts) - 1):
                    raise self.source.error(str(cause), line) from None
                self.cut_line = line

    def _add(self, rows: Rows, first_line: int) -> None:
        """All of them, or none."""
        numbers, absent, members = rows
        for each in members.values():
            _check_members(each)
        _require(not absent.reshape(-1, self.width)[:, :2].any(), "the sample lacks sample or ns")
        # Across a gap a counter may have wrapped twice, or a span may have opened.
        last = np.frombuffer(self.numbers[-8 * self.width:], np.uint64)[:1]
        order = np.concatenate([last, numbers[::self.width]])
        for gap in np.flatnonzero(np.diff(order) != 1):
            raise _Malformed(f"sample {order[gap + 1]} follows sample {order[gap]}")
        before = len(self)
        for row in filter(members.get, members):
            self.members[before + row], self.lines[before + row] = members[row], first_line + row
        self.numbers += numbers.data
        self.absent += absent.data

    def counts(self, columns: pd.DataFrame) -> tuple[pd.DataFrame, Counts]:
        first = len(_CLOCKS) + self.shape[0]
        numbers = np.frombuffer(self.numbers, np.uint64).reshape(-1, self.width)
        absent = np.frombuffer(self.absent, np.bool_).reshape(numbers.shape)
        numbers[absent] = 0
        opens, poll = np.zeros((2, len(self)), np.bool_)
        flags = np.full(len(self), "", object)
        for row, members in self.members.items():
            opens[row], poll[row] = bool(members.get("opens")), bool(members.get("poll"))
            flags[row] = ",".join(members.get("flags") or ())
        table = sample_table(numbers[:, 0], numbers[:, 1], numbers[:, 2], opens, poll, flags)
        readers = slice(len(_CLOCKS), first)
        read_ns = np.where(absent[:, readers], numbers[:, 1:2], numbers[:, readers])
        return table, Counts(columns, numbers[:, first:], absent[:, first:], read_ns, opens)


def parse(source: Source) -> Dump:
    try:
        header = _header(next(iter(source)))
    except _Malformed as cause:
        raise source.error(str(cause) if source.ended else f"{cause} (cut off?)") from None

    samples = _Samples(source, header)
    for first_line, block in source.blocks():
        samples.add_block(first_line, block)
    cut = f" in line {samples.cut_line}" if samples.cut_line else ""
    ending = samples.members.get(len(samples) - 1, {}).get("end")
    if cut or source.truncated or not ending:
        ending = "cut short"
        warn(source.path, f"cut short{cut}; its {len(samples)} whole samples were read")
    elif ending != "complete":
        warn(source.path, f"the run ended as {ending!r}")

    columns = column_table(header["columns"])
    table, counts = samples.counts(columns)
    trials = trial_table(source, header, samples.members, samples.lines, table, counts)
    return Dump(source.path, header | {"end": ending}, table, counts, trials)
