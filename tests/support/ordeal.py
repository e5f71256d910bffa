"""sfmap against the published hashes and against ones that nobody has seen.

Run as a program it is the long form, `make ordeal`, which reports how many lines it checked.
"""

import itertools
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import published
from harness import run

NOISES = ["quiet", "busy", "hostile"]


def random_masks(random, count, lowest):
    return [int(bits) << lowest for bits in random.integers(1 << (38 - lowest), size=count)]


def as_published(table, random):
    return table


def scrambled(table, random):
    """The same base sequence with random masks and renumbered slices."""
    bits = len(table.base).bit_length() - 1
    numbers = random.permutation(int(table.base.max()) + 1)
    return published.Table(numbers[table.base], random_masks(random, bits, bits + 6), bits + 6, 37)


def two_pages_long(table, random, unlike=131):
    """Two families of pages, which by default differ in 0.4% of their lines."""
    slices = int(table.base.max()) + 1
    first = np.frombuffer(table.page(0), dtype=np.uint8)
    second = first.copy()
    changed = random.choice(published.LINES, size=unlike, replace=False)
    second[changed] = (second[changed] + random.integers(1, slices, size=len(changed))) % slices
    return published.Table(np.concatenate([first, second]), random_masks(random, 16, 22), 22, 37)


def one_page_in_32(table, random):
    """A base sequence of 32 pages, of which one differs from the rest in 0.4% of its lines."""
    usual, rare = np.split(two_pages_long(table, random).base, 2)
    base = np.concatenate([usual] * 31 + [rare])
    return published.Table(base, random_masks(random, 20, 26), 26, 37)


SHAPES = [as_published, scrambled, two_pages_long]


def map_and_compare(folder, name, shape, seed, pages, keys, options=()):
    """Gives the run, the number of maps that it wrote, and how many of their lines are wrong."""
    truth = shape(published.table(name), np.random.default_rng(seed))
    path = truth.path or truth.write(folder, name)
    spec = f"sim:{name.replace('_', '').lower()},hash={path},seed={seed},{keys}"
    store = Path(folder) / "store"
    done = run("sfmap", "--machine", spec, "--pages", pages, "--dir", store, "--json", *options,
               status=None)
    return done, len(published.stored_maps(store)), published.wrong_lines(store, truth)


def one_case(case):
    seed, name, shape, noise = case
    with tempfile.TemporaryDirectory() as folder:
        done, maps, wrong = map_and_compare(folder, name, shape, seed, 96, f"noise={noise}")
    if wrong or done.returncode:
        print(f"{name} {shape.__name__} {noise} seed {seed}: {wrong} wrong; {done.stderr}")
    else:
        assert json.loads(done.stdout)["pages"] == maps
    return maps, wrong


def main(seeds):
    cases = list(itertools.product(range(100, 100 + seeds), published.NAMES, SHAPES, NOISES))
    with ProcessPoolExecutor() as pool:
        maps, wrong = map(sum, zip(*pool.map(one_case, cases)))
    print(f"{len(cases):,} simulated runs: {maps * published.LINES:,} lines checked, {wrong} wrong;"
          f" {len(cases) * 96 - maps} pages refused")
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
