"""Published table pairs evaluated straight from their formula, sharing nothing with the C code."""

from pathlib import Path

import numpy as np

PAGE_BYTES = 2 << 20
LINES = PAGE_BYTES // 64
NAMES = ["SKX_16", "SKX_18", "SKX_20", "SKX_24", "SKX_28", "ICX_40", "SPR_60"]


def parity(values):
    for shift in 32, 16, 8, 4, 2, 1:
        values = values ^ (values >> np.uint64(shift))
    return values & np.uint64(1)


def masks_path(path):
    return path.with_name(path.name.replace("BaseSequence", "PermSelectMasks", 1))


class Table:
    def __init__(self, base, masks, lowest, highest, path=None):
        self.base = np.array(base, dtype=np.uint8)
        self.masks, self.lowest, self.highest, self.path = list(masks), lowest, highest, path
        self._within_page = self._indices(np.arange(LINES) * 64)

    @classmethod
    def read(cls, path):
        """From the path of the BaseSequence file."""
        path = Path(path)
        lowest, highest, *masks = masks_path(path).read_text().split()
        return cls([int(word) for word in path.read_text().split()],
                   [int(word, 16) for word in masks], int(lowest), int(highest), path)

    def write(self, folder, name):
        """Writes the pair, and returns the path of its BaseSequence file."""
        self.path = Path(folder) / f"BaseSequence_{name}.tbl"
        self.path.write_text("".join(f"{entry}\n" for entry in self.base))
        masks_path(self.path).write_text(
            f"{self.lowest} {self.highest}\n{' '.join(map(hex, self.masks))}\n")
        return self.path

    def _indices(self, addresses):
        addresses = np.array(addresses, dtype=np.uint64)
        indices = (addresses >> np.uint64(6)) % np.uint64(len(self.base))
        for k, mask in enumerate(self.masks):
            indices ^= parity(addresses & np.uint64(mask)) << np.uint64(k)
        return indices

    def slices(self, addresses):
        return self.base[self._indices(addresses)]

    def slice(self, address):
        return int(self.slices([address])[0])

    def page(self, address):
        """The 32,768 bytes of the map of the 2 MiB page at this address."""
        return self.base[self._within_page ^ self._indices([address])].tobytes()


def path_of(name):
    """The BaseSequence file of one of NAMES. Skips the test if the data is not there."""
    from harness import data
    return data(f"hashes/BaseSequence_{name}-slice.tbl")


def table(name):
    return Table.read(path_of(name))


def spec(name, *keys):
    """The simulated machine that has this published hash."""
    return ",".join([f"sim:{name.replace('_', '').lower()}", f"hash={path_of(name)}", *keys])


def stored_maps(folder):
    """The path of every map under a folder, by physical address."""
    return {int(path.stem.removeprefix("PADDR_"), 16): path
            for path in Path(folder).rglob("PADDR_*.map")}


def wrong_lines(folder, truth):
    """How many lines of the maps under a folder differ from a Table."""
    return sum(int(np.count_nonzero(np.fromfile(path, dtype=np.uint8) !=
                                    np.frombuffer(truth.page(address), dtype=np.uint8)))
               for address, path in stored_maps(folder).items())
