import itertools
from functools import partial

import numpy as np
import pytest
from harness import run_json
from ordeal import (NOISES, SHAPES, as_published, map_and_compare, one_page_in_32, random_masks,
                    two_pages_long)
from published import NAMES, Table, path_of, stored_maps, table, wrong_lines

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


@pytest.mark.parametrize("part, name, sockets, access", [
    (part, name, sockets, ("direct", "perf")[(i + j) % 2])
    for i, (part, name) in enumerate([("hsx18", "SKX_18"), ("icx40", "ICX_40"),
                                      ("spr60", "SPR_60"), ("gnr28", "SKX_28")])
    for j, sockets in enumerate([1, 2, 8])])
def test_each_generation_is_mapped_on_every_socket(tmp_path, part, name, sockets, access):
    results = run_json("sfmap", "--machine", f"sim:{part},hash={path_of(name)},sockets={sockets}",
                       "--access", access, "--pages", 2 * sockets, "--dir", tmp_path)
    homes = sorted(address * sockets // (192 << 30) for address in stored_maps(tmp_path))
    assert homes == sorted([*range(sockets)] * 2) and results["pages"] == 2 * sockets
    assert wrong_lines(tmp_path, table(name)) == 0


@pytest.mark.once
@pytest.mark.parametrize("seed", [0, 3])
def test_families_that_differ_in_one_line_are_not_confused(tmp_path, seed):
    done, maps, wrong = map_and_compare(tmp_path, "SKX_24", partial(two_pages_long, unlike=1), seed,
                                        16, "noise=busy")
    assert (done.returncode, maps, wrong) == (0, 16, 0), done.stderr


def nearly_linear(published, random):
    """One page in four has a further shift, which changes 0.8% of its lines."""
    usual = np.frombuffer(published.page(0), dtype=np.uint8)
    base = np.concatenate([usual, usual, usual, usual[np.arange(len(usual)) ^ 488]])
    return Table(base, random_masks(random, 17, 23), 23, 37)


@pytest.mark.once
def test_a_shift_that_is_not_linear_is_noticed_though_a_sample_would_miss_it(tmp_path):
    done, maps, wrong = map_and_compare(tmp_path, "SKX_28", nearly_linear, 1, 32, "noise=quiet")
    assert (done.returncode, maps, wrong) == (0, 32, 0), done.stderr


@pytest.mark.once
@pytest.mark.parametrize("seed", range(4))
def test_a_rare_kind_of_page_is_noticed_on_a_quiet_socket(tmp_path, seed):
    done, maps, wrong = map_and_compare(tmp_path, "SKX_24", one_page_in_32, seed, 64, "noise=quiet")
    assert (done.returncode, maps, wrong) == (0, 64, 0), done.stderr
