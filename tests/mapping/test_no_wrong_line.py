import itertools

import pytest
from ordeal import NOISES, SHAPES, as_published, map_and_compare, two_pages_long
from published import NAMES

PAGES = 48  # well past the 17 or so that span the address bits

# Every table meets every shape and every noise; `make ordeal` runs the whole product.
CASES = [(name, shape, NOISES[(i + j) % 3], 1 + 3 * i + j)
         for (i, name), (j, shape) in itertools.product(enumerate(NAMES), enumerate(SHAPES))]


@pytest.mark.once
@pytest.mark.parametrize("name, shape, noise, seed", CASES)
def test_every_line_is_right_or_its_page_is_refused(tmp_path, name, shape, noise, seed):
    done, maps, wrong = map_and_compare(tmp_path, name, shape, seed, PAGES, f"noise={noise}")
    assert wrong == 0
    assert maps > 0 if noise == "hostile" else maps == PAGES, done.stderr
    assert done.returncode == (0 if maps == PAGES else 1)


@pytest.mark.parametrize("name, shape, keys, options", [
    ("SKX_24", two_pages_long, "noise=quiet", ()),
    ("SKX_28", as_published, "gain=2,noise=busy", ()),
    ("SKX_24", as_published, "noise=quiet", ("--access", "perf")),
    ("SPR_60", as_published, "gain=2", ("--access", "perf")),
])
def test_gain_and_prefetchers_do_not_bend_a_map(tmp_path, name, shape, keys, options):
    done, maps, wrong = map_and_compare(tmp_path, name, shape, 7, 24, keys, options)
    assert (done.returncode, maps, wrong) == (0, 24, 0), done.stderr
    assert "classic" not in done.stderr
