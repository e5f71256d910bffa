"""The dumps of many nodes, as one."""

from collections import Counter
from pathlib import Path
from typing import Any, Callable, Optional

import pandas as pd

from . import nodes
from .dump import Dump
from .source import FormatError, UnknownFormat, warn


def _ending(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix


def _stem(name: str) -> str:
    return name.removesuffix(".gz").removesuffix(".jsonl")


class Folder:
    """What sfkit.read() gives for a folder. Its tables are those of its dumps, one after another,
    with the `node` and `file` of each row. A node is named by its `node` tag, or else its host; by
    its file if that name is not its alone.

    dumps       each Dump, by its path within the folder
    meta, raw   those of each dump, likewise
    unread      for each file that should have been a dump, why it could not be read
    """

    def __init__(self, path: Path, read_file: Callable[[Path], Dump]) -> None:
        self.path = path
        self.dumps: dict[str, Dump] = {}
        self.unread: dict[str, str] = {}
        strangers: dict[str, UnknownFormat] = {}
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path).as_posix()
            if "/." in f"/{name}" or not file.is_file():
                continue
            try:
                self.dumps[name] = read_file(file)
            except UnknownFormat as error:
                strangers[name] = error
            except FormatError as error:
                self.unread[name] = f"line {error.line}: {error.cause}"
            except OSError as error:
                self.unread[name] = str(error.strerror)

        # A job that died at once leaves an empty file, which only its name tells from other files.
        endings = {".jsonl", *(_ending(dump.path) for dump in self.dumps.values())}
        self.unread |= {name: stranger.cause for name, stranger in strangers.items()
                        if _ending(stranger.path) in endings}
        if not self.dumps:
            causes = "".join(f"; {name}: {cause}" for name, cause in list(self.unread.items())[:3])
            raise ValueError(f"{path} has no dump that can be read{causes}")
        for name, cause in self.unread.items():
            warn(path / name, f"left out: {cause}")

        self.meta = {name: dump.meta for name, dump in self.dumps.items()}
        self.raw = {name: dump.raw for name, dump in self.dumps.items()}
        hosts = {name: str((meta.get("tags") or {}).get("node") or meta.get("host") or "")
                 for name, meta in self.meta.items()}
        uses = Counter(hosts.values())
        self._nodes = {name: host if host and uses[host] == 1 else _stem(name)
                       for name, host in hosts.items()}

    def __repr__(self) -> str:
        return f"<{len(self.dumps)} {'simulated ' if self.simulated else ''}dumps in {self.path}>"

    @property
    def simulated(self) -> bool:
        """Whether any of them is."""
        return any(dump.simulated for dump in self.dumps.values())

    def deltas(self, start: Optional[int] = None, end: Optional[int] = None) -> pd.DataFrame:
        return self._joined(lambda dump: dump.deltas(start, end))

    def rates(self, start: Optional[int] = None, end: Optional[int] = None, *,
              where: str = "") -> pd.DataFrame:
        return self._joined(lambda dump: dump.rates(start, end, where=where))

    def derived(self, start: Optional[int] = None, end: Optional[int] = None,
                **options: Any) -> pd.DataFrame:
        return self._joined(lambda dump: dump.derived(start, end, **options))

    def trials(self) -> pd.DataFrame:
        return self._joined(Dump.trials)

    def probes(self, window: str = "start") -> pd.DataFrame:
        return self._joined(lambda dump: dump.probes(window))

    def nodes(self) -> pd.DataFrame:
        """A row for each node, slowest first, with the outliers marked. Nodes that left no trial
        come last."""
        rows = [{"node": self._nodes[name], "file": name, **nodes.summary(dump)}
                for name, dump in self.dumps.items()]
        rows += [{"node": _stem(name), "file": name, "status": f"unreadable: {cause}"}
                 for name, cause in self.unread.items()]
        return nodes.rank(rows)

    def _joined(self, table_of: Callable[[Dump], pd.DataFrame]) -> pd.DataFrame:
        tables = [table_of(dump) for dump in self.dumps.values()]
        for table, name in zip(tables, self.dumps):
            table.insert(0, "node", self._nodes[name])
            table.insert(1, "file", name)
        filled = [table for table in tables if len(table)] or tables
        if any("delta" in table and table["delta"].dtype == "uint64" for table in filled):
            filled = [table.astype({"delta": "uint64"}) for table in filled]  # or they turn float
        return pd.concat(filled, ignore_index=True)
