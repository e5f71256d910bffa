"""Maps through libsfkit, against the published formula."""

import numpy as np
import pytest
import sfkit
from harness import data, run
from published import Table

pytestmark = pytest.mark.once  # Python cannot load a library that was built with ASan


def table(name):
    return data(f"hashes/BaseSequence_{name}-slice.tbl")


def test_the_published_examples_hold_in_any_form():
    slices = sfkit.Slices(table("SKX_24"))
    assert slices.count == 24 and not slices.simulated
    assert slices.of([0x40, "0x1000000", "2345678C0", 0x2fffffffc0]).tolist() == [3, 18, 7, 10]
    assert slices.of(0x40) == 3 and slices.of([]).shape == (0,)
    assert slices.of([0x40, 2**63 + 1]).tolist() == [3, sfkit.UNKNOWN_SLICE]


def test_an_array_keeps_its_shape_whatever_its_layout():
    addresses = np.random.default_rng(5).integers(0, 2**37, (300, 40)).T[::2]
    expected = Table.read(table("SPR_60")).slices(addresses.astype(np.uint64))
    assert np.array_equal(sfkit.Slices(table("SPR_60")).of(addresses), expected)


@pytest.mark.parametrize("addresses", [[-1], [64.0], [2**64], ["zz"], [None]])
def test_what_is_not_an_address_is_refused(addresses):
    with pytest.raises(ValueError):
        sfkit.Slices(table("SKX_24")).of(addresses)


def test_a_stores_maps_are_those_in_its_files(tmp_path):
    run("sfmap", "--machine", "sim:skx24", "--pages", 3, "--dir", tmp_path)
    files = {int(file.stem[6:], 16): file.read_bytes() for file in tmp_path.rglob("PADDR_*.map")}
    slices = sfkit.Slices(tmp_path)
    assert slices.simulated and len(files) == 3
    assert {page: slices.page(page + 4096).tobytes() for page in slices.pages()} == files


def test_the_librarys_message_comes_through(tmp_path):
    with pytest.raises((OSError, ValueError), match="BaseSequence_absent"):
        sfkit.Slices(tmp_path / "BaseSequence_absent.tbl")
