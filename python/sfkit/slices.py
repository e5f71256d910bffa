"""Which L3 slice an address is in. libsfkit answers; no hash is evaluated here."""

import ctypes
import functools
import os
import re
import weakref
from pathlib import Path
from typing import Any, Optional, Union

import numpy as np
from numpy.typing import NDArray

UNKNOWN_SLICE = 255  # the data does not determine the slice
PAGE_BYTES = 2 << 20
LINE_BYTES = 64

_SONAME = "libsfkit.so.1"
_INVALID = 1


class _Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 1024)]


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    checkout = Path(__file__).resolve().parents[2]
    name = _SONAME
    if build := os.environ.get("SFKIT_BUILD"):
        name = str(Path(build) / "lib" / _SONAME)
    elif (checkout / "include" / "sfkit.h").exists() and (checkout / "build/lib" / name).exists():
        name = str(checkout / "build/lib" / name)
    try:
        library = ctypes.CDLL(name)
    except OSError as error:
        raise OSError(f"maps need libsfkit: run make in the checkout, or install it ({error})") \
            from None
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    library.sf_slices_open.argtypes = [text, text, pointer, pointer]
    library.sf_slices_open_table.argtypes = [text, pointer, pointer]
    library.sf_slices_of.argtypes = [pointer, pointer, ctypes.c_size_t, pointer]
    for function in library.sf_slices_close, library.sf_slices_count, library.sf_slices_simulated:
        function.argtypes = [pointer]
    library.sf_slices_of.restype = library.sf_slices_close.restype = None
    return library


def _as_addresses(addresses: Any) -> NDArray[np.uint64]:
    array = np.asarray(addresses)
    if array.dtype.kind not in "ui":
        # Strings, or integers of which numpy could only make floats.
        items = np.asarray(addresses, dtype=object)
        numbers = [int(item, 16) if isinstance(item, str) else item for item in items.flat]
        if not all(isinstance(n, (int, np.integer)) and 0 <= n < 1 << 64 for n in numbers):
            raise ValueError("addresses must be integers from 0 to 2^64 - 1, or hexadecimal text")
        array = np.array(numbers, np.uint64).reshape(items.shape)
    elif array.dtype.kind == "i" and array.size and array.min() < 0:
        raise ValueError(f"{array.min()} is not an address")
    return np.asarray(array, np.uint64, order="C")


class Slices:
    """What sfmap stored in a folder (None for the default store), or a published table pair named
    by its BaseSequence file. `machine` is a SPEC, for a store that holds several machines."""

    def __init__(self, path: Union[str, "os.PathLike[str]", None] = None,
                 machine: Optional[str] = None) -> None:
        library = _library()
        self.path = None if path is None else Path(path).expanduser()
        self._handle, error = ctypes.c_void_p(), _Error()
        name = None if self.path is None else os.fsencode(self.path)
        results = ctypes.byref(self._handle), ctypes.byref(error)
        if self.path and (self.path.is_file() or self.path.suffix == ".tbl"):
            status = library.sf_slices_open_table(name, *results)
        else:
            status = library.sf_slices_open(name, machine.encode() if machine else None, *results)
        if status:
            kind = ValueError if status == _INVALID else OSError
            raise kind(error.message.decode(errors="replace"))
        weakref.finalize(self, library.sf_slices_close, self._handle)
        self.count: int = library.sf_slices_count(self._handle)
        self.simulated = bool(library.sf_slices_simulated(self._handle))

    def __repr__(self) -> str:
        return f"<{self.count} {'simulated ' if self.simulated else ''}slices>"

    def of(self, addresses: Any) -> NDArray[np.uint8]:
        """The slice of each physical address, or UNKNOWN_SLICE, in an array of the same shape."""
        physical = _as_addresses(addresses)
        slices = np.empty(physical.shape, np.uint8)
        _library().sf_slices_of(self._handle, physical.ctypes.data, physical.size,
                                slices.ctypes.data)
        return slices

    def page(self, address: Union[int, str]) -> NDArray[np.uint8]:
        """The map of the 2 MiB page that holds the address: a slice for each of 32,768 lines."""
        start = np.uint64(int(_as_addresses(address)) // PAGE_BYTES * PAGE_BYTES)
        return self.of(start + np.arange(0, PAGE_BYTES, LINE_BYTES, dtype=np.uint64))

    def pages(self) -> list[int]:
        """The addresses of the pages that have a map in the folder that was named."""
        if self.path is None:
            raise ValueError("name the store's folder to list its pages")
        names = (re.fullmatch(r"PADDR_0x([0-9a-f]{12,16})", file.stem)
                 for file in self.path.rglob("PADDR_*.map"))
        found = np.array(sorted({int(name[1], 16) for name in names if name}), np.uint64)
        return [int(page) for page in found[self.of(found) != UNKNOWN_SLICE]]
