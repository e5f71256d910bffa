"""Tells the kinds of file apart by what is in them."""

import io
import os
from pathlib import Path
from typing import Union

from . import jsonl, lua, mapper_log
from .dump import Dump
from .folder import Folder
from .source import Source, UnknownFormat


def read(path: Union[str, "os.PathLike[str]"]) -> Union[Dump, Folder]:
    """Opens a dump of sftest, sfstat or the probes, a Lua dump of McCalpin's periodic sampler, a
    log of his SnoopFilterMapper, or a folder of them. Any file may be gzipped.

    Raises FormatError for a malformed file. One that was cut short gives its whole samples and a
    DumpWarning.
    """
    path = Path(path).expanduser()
    return Folder(path, read_file) if path.is_dir() else read_file(path)


def read_file(path: Path) -> Dump:
    with io.BufferedReader(io.FileIO(str(path)), 1 << 20) as file:
        source = Source(path, file)
        first_lines = source.peek(4)
        if not first_lines:
            raise UnknownFormat(path, 1, "the file is empty")
        for parser in jsonl, lua:
            if any(parser.TELLTALE.match(line) for line in first_lines):
                dump: Dump = parser.parse(source)
                return dump
        return mapper_log.parse(source)
