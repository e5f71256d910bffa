"""Reads sfkit's dumps and maps, and McCalpin's dumps and logs. Plots are in sfkit.plot.

    dump = sfkit.read("run.jsonl")
    dump.deltas()
"""

from .dump import Dump
from .folder import Folder
from .formats import read
from .slices import UNKNOWN_SLICE, Slices
from .source import DumpWarning, FormatError

__version__ = "1.0.0"
__all__ = ["Dump", "DumpWarning", "Folder", "FormatError", "Slices", "UNKNOWN_SLICE", "read"]
