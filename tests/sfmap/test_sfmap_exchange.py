"""sfmap query, import and export."""

import json
import subprocess

import numpy as np
import ordeal
import published
import pytest
from harness import run, run_json, tool
from stores import (GIB, addresses, alter_one_line, build, query, record_of, renumbered, sfmap,
                    spec_of)

SKX = "sim:skx24"


@pytest.fixture
def truth():
    return published.table("SKX_24")


@pytest.mark.parametrize("name", published.NAMES)
def test_a_table_is_queried_by_its_formula_and_not_above_its_highest_bit(name):
    table, sample = published.table(name), addresses(5000, end=1 << 38)
    assert np.array_equal(query(sample, "--hash", table.path), table.slices(sample))
    assert list(query([1 << 38, 2 ** 64 - 1], "--hash", table.path)) == [-1, -1]


def test_a_table_may_have_128_slices_and_masks_over_any_bits(tmp_path):
    random = np.random.default_rng(2)
    table = published.Table(random.integers(128, size=1 << 17),
                            [int(bits) << 6 for bits in random.integers(1 << 58, size=17)], 6, 63)
    sample = addresses(5000, end=2 ** 64) >> addresses(5000, end=40)
    assert np.array_equal(query(sample, "--hash", table.write(tmp_path, "wide")),
                          table.slices(sample))


def test_a_store_answers_exactly_within_the_span_of_its_pages(tmp_path, truth):
    build(SKX, tmp_path, 3)
    a, b, c = published.stored_maps(tmp_path)
    inside = [page + 0x12340 for page in (a, b, c, a ^ b ^ c) if page < 192 * GIB]
    assert np.array_equal(query(inside, "--dir", tmp_path), truth.slices(inside))
    assert set(query([a ^ b, a ^ 1 << 21, 2 ** 64 - 1], "--dir", tmp_path)) == {-1}
    assert "simulated" in run("sfmap", "query", "--dir", tmp_path, "0").stderr


@pytest.mark.once
def test_one_sockets_hash_says_nothing_of_the_others_memory(tmp_path, truth):
    sfmap("solve", SKX + ",sockets=2", tmp_path, "--socket", 0)
    edge = 96 * GIB
    assert list(query([edge - 1, edge], "--dir", tmp_path)) == [truth.slice(edge - 1), -1]


@pytest.mark.parametrize("text", [
    "0x40\n0x2345678c0\n", "0x40\r\n0x2345678c0\r\n", "0x40\r0x2345678c0", "\ufeff40\n2345678c0",
    "\ufeff\n\n  0X40\t\n\n0x00002345678C0  \n\n", "40 2345678c0",
    "# " + "a long comment " * 9 + "\n40# first\n2345678c0 # 80",
], ids=range(7))
def test_an_address_list_may_be_saved_in_any_usual_way(truth, text):
    done = run("sfmap", "query", "--hash", truth.path, "-", input=text, encoding="utf-8")
    assert done.stdout == "0x40 3\n0x2345678c0 7\n"


@pytest.mark.parametrize("word, cause", [
    ("address", "'address'"), ("-40", "'-40'"), ("1,024", "'1,024'"), ("0x", "'0x'"),
    ("1" + "0" * 16, "10000"), ("f" * 100_000, "too long"), ("4\0000", "plain text"),
], ids=range(7))
def test_a_bad_address_is_named_with_its_line(truth, word, cause):
    done = run("sfmap", "query", "--hash", truth.path, "-", input=f"40\r\n\r\n{word}\n80\n",
               status=2)
    assert "line 3" in done.stderr and cause in done.stderr
    assert done.stdout == "0x40 3\n"


def test_json_has_null_for_an_unknown_slice(truth):
    assert run_json("sfmap", "query", "--hash", truth.path, "40", "-", input="0x4000000000") == {
        "simulated": False,
        "slices": [{"address": "0x40", "slice": 3}, {"address": "0x4000000000", "slice": None}]}


def test_an_answer_comes_before_stdin_ends(truth):
    with subprocess.Popen([tool("sfmap"), "query", "--hash", truth.path, "-"], bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"40\n")
        assert process.stdout.readline() == b"0x40 3\n"
    assert process.returncode == 0


def exported(store, to):
    tables = run_json("sfmap", "export", "--dir", store, "--to", to)["tables"]
    return [(published.Table.read(table["path"]), table) for table in tables]


@pytest.mark.parametrize("name, shape, keys", [
    *(pytest.param(name, ordeal.as_published, "seed=3", marks=pytest.mark.once)
      for name in published.NAMES),
    ("SKX_28", ordeal.scrambled, "sockets=2"),
    ("SKX_24", ordeal.two_pages_long, "seed=3"),
])
def test_the_exported_hash_is_the_machines_on_a_million_addresses(tmp_path, name, shape, keys):
    truth = shape(published.table(name), np.random.default_rng(4))
    path = truth.path or truth.write(tmp_path, name)
    sfmap("solve", f"sim:{name.replace('_', '').lower()},hash={path},{keys}", tmp_path / "store")

    ((table, _),) = exported(tmp_path / "store", tmp_path / "out")
    assert "simulated" in table.path.name
    assert run_json("sfmap", "query", "--hash", table.path, "40")["simulated"]
    assert table.highest == 37 and len(table.base) <= len(truth.base)
    assert all(mask >> table.lowest << table.lowest == mask for mask in table.masks)
    sample = addresses(1_000_000, end=2 << table.highest)
    assert np.array_equal(table.slices(sample), truth.slices(sample))
    assert np.array_equal(query(sample[:99], "--hash", table.path), truth.slices(sample[:99]))


@pytest.mark.once
@pytest.mark.parametrize("keys", ["snc=2", "snc=2,sockets=2,mem=2T"])
def test_the_tables_of_sub_numa_clusters_hold_in_the_ranges_that_they_state(tmp_path, keys):
    """The maps are measured into another store, so nothing of the export went into them."""
    sfmap("solve", f"{SKX},{keys}", tmp_path / "store")
    build(f"{SKX},{keys},seed=9", tmp_path / "maps", 16)
    tables = exported(tmp_path / "store", tmp_path / "out")
    for page, path in published.stored_maps(tmp_path / "maps").items():
        (table,) = [table for table, facts in tables for start, end in facts["proven"]
                    if int(start, 16) <= page < int(end, 16)]
        assert table.page(page) == path.read_bytes()


def test_an_unsolved_hash_is_not_exported(tmp_path):
    build(SKX, tmp_path, 3)
    done = run("sfmap", "export", "--dir", tmp_path, "--to", tmp_path / "out", status=1)
    assert "unknown address bits: 21-" in done.stderr and not (tmp_path / "out").exists()


def test_a_table_can_go_out_and_come_back_in(tmp_path, truth):
    assert sfmap("import", SKX, tmp_path / "first", truth.path)["wrong_pages"] == 0
    path = tmp_path / "out" / "BaseSequence_mine.tbl"
    run("sfmap", "export", "--dir", tmp_path / "first", "--to", path)
    assert published.masks_path(path).exists()
    assert sfmap("import", SKX, tmp_path / "second", path.parent)["pages"] == 18
    sample = addresses(999)
    assert np.array_equal(query(sample, "--dir", tmp_path / "second"), truth.slices(sample))


def one_entry_changed(table):
    base = table.base.copy()
    base[77] ^= 1
    return published.Table(base, table.masks, table.lowest, table.highest)


def top_mask_bit_changed(table):
    return published.Table(table.base, [table.masks[0] ^ 1 << 37, *table.masks[1:]], 15, 37)


def one_of_a_million_entries_changed(table):
    """The same hash written out 32 pages long."""
    base = np.concatenate([np.frombuffer(table.page(i << 21), np.uint8) for i in range(32)])
    base[7 * published.LINES] ^= 1
    return published.Table(base, [mask >> 26 << 26 for mask in table.masks] + [0] * 6, 26, 37)


@pytest.mark.once
@pytest.mark.parametrize("change", [renumbered, one_entry_changed, top_mask_bit_changed,
                                    one_of_a_million_entries_changed])
def test_a_table_that_is_not_the_machines_is_refused(tmp_path, truth, change):
    result = sfmap("import", SKX, tmp_path / "store", change(truth).write(tmp_path, "x"), status=1)
    assert result["wrong_pages"] > 0
    sample = addresses(5000)
    assert np.array_equal(query(sample, "--dir", tmp_path / "store"), truth.slices(sample))


@pytest.fixture
def plain_maps(tmp_path, truth):
    (tmp_path / "theirs/more").mkdir(parents=True)
    names = {0x200000: "PADDR_0x000000200000.map", 0x2345600000: "more/PADDR_2345600000.map",
             0xabc00000: "paddr_0X0000ABC00000.MAP"}
    for page, name in names.items():
        (tmp_path / "theirs" / name).write_bytes(truth.page(page))
    (tmp_path / "theirs/notes.txt").write_text("not a map")
    return tmp_path / "theirs"


def test_plain_maps_are_imported_under_their_proper_names(tmp_path, truth, plain_maps):
    assert sfmap("import", SKX, tmp_path / "store", plain_maps)["pages"] == 3
    maps = published.stored_maps(tmp_path / "store")
    assert sorted(maps) == [0x200000, 0xabc00000, 0x2345600000]
    assert published.wrong_lines(tmp_path / "store", truth) == 0
    assert {json.loads(record_of(path).read_text())["origin"] for path in maps.values()} == {
        "imported"}


def test_a_map_that_is_wrong_or_cannot_be_checked_is_not_imported(tmp_path, truth, plain_maps):
    alter_one_line(plain_maps / "PADDR_0x000000200000.map")
    (plain_maps / f"PADDR_{200 * GIB:#x}.map").write_bytes(truth.page(200 * GIB))
    result = sfmap("import", SKX, tmp_path / "store", plain_maps, status=1)
    assert (result["pages"], result["wrong_pages"], result["unchecked_pages"]) == (2, 1, 1)
    assert sorted(published.stored_maps(tmp_path / "store")) == [0xabc00000, 0x2345600000]


@pytest.mark.once
def test_maps_from_another_machine_are_all_refused(tmp_path, truth, plain_maps):
    spec = spec_of(renumbered(truth), tmp_path, "other")
    assert sfmap("import", spec, tmp_path / "store", plain_maps, status=1)["wrong_pages"] == 3
    assert not published.stored_maps(tmp_path / "store")


@pytest.mark.parametrize("name, content, cause", [
    ("PADDR_0x400000.map", bytes(100), "32768 bytes"),
    ("PADDR_0x400000.map", bytes(1 << 20), "32768 bytes"),
    ("PADDR_0x400000.map", b"\xff" * 32768, "slice 255"),
    ("PADDR_0x400040.map", bytes(32768), "start of a 2 MiB page"),
    ("PADDR_0x400000 (copy).map", bytes(32768), "start of a 2 MiB page"),
], ids=range(5))
def test_a_malformed_map_stops_an_import_before_it_starts(tmp_path, plain_maps, name, content,
                                                          cause):
    (plain_maps / name).write_bytes(content)
    done = run("sfmap", "import", plain_maps, "--machine", SKX, "--dir", tmp_path / "store",
               status=2)
    assert name in done.stderr and cause in done.stderr and not (tmp_path / "store").exists()


@pytest.mark.parametrize("arguments, cause", [
    (["import", "missing"], "No such file"),
    (["import", "."], "no PADDR_"),
    (["query", "--dir", "missing", "40"], "no maps in missing"),
    (["query", "--dir", "", "40"], "empty"),
    (["query", "--dir", ".", "--hash", "x", "40"], "not both"),
    (["export"], "--to"),
    (["--pages", "0"], "--pages"),
    (["--pages", "99999999999"], "--pages"),
    (["slove"], "slove"),
])
def test_misuse_exits_2_with_the_cause(tmp_path, arguments, cause):
    assert cause in run("sfmap", *arguments, cwd=tmp_path, status=2).stderr
