"""The lines of a file that may be gzipped or cut short, and what to say when they are wrong."""

import codecs
import gzip
import io
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

import numpy as np

LONGEST_LINE = 256 << 20
MOST_VALUES = 10_000_000  # in a line
_BLOCK_BYTES = 128 << 10


class FormatError(ValueError):
    """A file that cannot be read. `line` counts from 1."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        return f"{self.path}: line {self.line}: {self.cause}"


class UnknownFormat(FormatError):
    """A file that is not a damaged dump but something else altogether."""


class DumpWarning(UserWarning):
    """The result is sound, but not all that was hoped for."""


def warn(path: Path, message: str) -> None:
    """Each time that the file is read, and without a line of our source."""
    warnings.warn_explicit(f"{path}: {message}", DumpWarning, "sfkit", 0)


def visible(text: object) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def quote(text: bytes) -> str:
    """The start of something from a file, fit for a message."""
    return repr(text[:60].decode(errors="replace") + ("..." if len(text) > 60 else ""))


class Source:
    """Iterates once over the lines that are not blank, stripped of white space."""

    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self.path = path
        self.line = 0  # the number of the one last given
        self.ended = True  # whether that one had its newline
        self.truncated = False  # the compressed stream stopped short
        gzipped = file.peek(2).startswith(b"\x1f\x8b")
        self._file: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if gzipped else file
        self._lines_read = 0
        self._lines = self._split()
        self._ahead: list[tuple[int, bytes, bool]] = []

    def error(self, cause: str, line: Optional[int] = None) -> FormatError:
        return FormatError(self.path, line or self.line or 1, cause)

    def peek(self, count: int) -> list[bytes]:
        """Up to `count` first lines, which iterating will still give."""
        self._ahead += (line for _, line in zip(range(count - len(self._ahead)), self._lines))
        return [text for _, text, _ in self._ahead]

    def __iter__(self) -> Iterator[bytes]:
        while self._ahead:
            self.line, text, self.ended = self._ahead.pop(0)
            yield text
        for self.line, text, self.ended in self._lines:
            yield text

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """The rest of the file as it is, many lines at a time, with the number of the first."""
        for number, text, ended in self._ahead:
            yield number, text + b"\n" * ended
        while block := self._read(_BLOCK_BYTES):
            yield self._lines_read + 1, block
            self._lines_read += np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))

    def _read(self, skip: int = 0) -> bytes:
        """Up to `skip` bytes, and on to the end of the line."""
        start, rest, number = b"", b"", self._lines_read + 1
        try:
            start = self._file.read1(skip)
            rest = self._file.readline(LONGEST_LINE + 1)
        except EOFError:
            self.truncated = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.error(f"the compressed data is damaged: {error}", number) from None
        if len(rest) > LONGEST_LINE:
            raise self.error(f"the line is longer than {LONGEST_LINE >> 20} MiB",
                             number + start.count(b"\n"))
        if len(rest) > MOST_VALUES and sum(map(rest.count, b",[{")) > MOST_VALUES:
            raise self.error(f"the line has more than {MOST_VALUES:,} values",
                             number + start.count(b"\n"))
        return start + rest

    def _split(self) -> Iterator[tuple[int, bytes, bool]]:
        text = self._read().removeprefix(codecs.BOM_UTF8)
        if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self.error("the file is UTF-16; save it as UTF-8")
        if b"\r" in text.strip() and not text.endswith(b"\n"):
            raise UnknownFormat(self.path, 1, "its lines end in CR alone; save it with LF or CRLF")
        while text:
            self._lines_read += 1
            if stripped := text.strip():
                yield self._lines_read, stripped, text.endswith((b"\n", b"\r"))
            text = self._read()
