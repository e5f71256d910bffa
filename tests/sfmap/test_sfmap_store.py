"""What the store survives."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import ordeal
import published
import pytest
from harness import need, need_root, run, run_json, tool
from stores import (addresses, alter_one_line, build, edit_sealed, folder_of, forge_one_line, query,
                    record_of, renumbered, sfmap, snapshot, spec_of)

SKX = "sim:skx24"
VERSION_1 = Path(__file__).parent / "store-version-1"


@pytest.fixture
def truth():
    return published.table("SKX_24")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    build(SKX, folder, 24)
    return folder


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store")


def some_map(store):
    return sorted(published.stored_maps(store).values())[7]


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def lengthen(path):
    os.truncate(path, path.stat().st_size + 1)


def lose_record(path):
    record_of(path).unlink()


def cut_record(path):
    cut_short(record_of(path))


def take_another_pages(path):
    other = min(published.stored_maps(path.parent).values())
    shutil.copy(other, path)
    shutil.copy(record_of(other), record_of(path))


DAMAGE = [cut_short, lengthen, alter_one_line, forge_one_line, lose_record, cut_record,
          take_another_pages]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_map_is_set_aside_and_measured_again(store, truth, damage):
    path = some_map(store)
    damage(path)
    damaged = path.read_bytes()
    assert build(SKX, store, 24)["reused"] == 23
    assert path.exists() and published.wrong_lines(store, truth) == 0
    assert [aside.read_bytes() for aside in store.glob("*/set-aside/*")] == [damaged]


@pytest.mark.parametrize("seed, measured", [("", 23), (",seed=99", 0)], ids=["held", "not held"])
@pytest.mark.parametrize("damage", [cut_short, alter_one_line, forge_one_line])
def test_verify_finds_one_altered_byte_and_takes_the_maps_name(store, damage, seed, measured):
    path = some_map(store)
    damage(path)
    result = sfmap("verify", SKX + seed, store, status=1)
    assert (result["pages"], result["wrong_pages"]) == (24, 1)
    assert (result["measured"], result["by_hash"]) == (measured, 23 - measured)
    assert not path.exists() and len(published.stored_maps(store)) == 23


def test_verify_finds_a_forged_byte_by_measuring_alone(store):
    (folder_of(store) / "hash.json").unlink()
    for path in sorted(published.stored_maps(store).values())[2:]:
        path.unlink()
    forge_one_line(min(published.stored_maps(store).values()))
    result = sfmap("verify", SKX, store, status=1)
    assert (result["measured"], result["wrong_pages"]) == (1, 1)


def test_verify_passes_a_sound_store_and_tries_a_hash_that_has_no_maps(store, tmp_path):
    result = sfmap("verify", SKX, store)
    assert (result["pages"], result["measured"], result["wrong_pages"]) == (24, 24, 0)
    sfmap("solve", SKX, tmp_path / "solved")
    assert sfmap("verify", SKX + ",seed=5", tmp_path / "solved")["hash_pages"] == 18


@pytest.mark.once
def test_an_exhaustive_verify_uses_the_classic_method_on_every_page(tmp_path):
    build("sim:skx16", tmp_path, 2)
    result = sfmap("verify", "sim:skx16", tmp_path, "--exhaustive", "--pages", 2)
    assert result["measured"] == 2 and result["accesses"] >= 2 * 1000 * published.LINES


def test_verify_fails_on_another_machine_and_on_no_store(store, truth, tmp_path):
    assert "no maps" in run("sfmap", "verify", "--machine", "sim:skx28", "--dir", store,
                            status=1).stderr
    result = sfmap("verify", spec_of(renumbered(truth), tmp_path, "other"), store, status=1)
    assert result["wrong_pages"] == 24 and result["hash_wrong"]
    assert not published.stored_maps(store)


@pytest.mark.parametrize("name", ["hash.json", "identity.json"])
def test_the_maps_outlive_a_damaged_hash_or_identity(store, truth, name):
    cut_short(folder_of(store) / name)
    assert build(SKX, store, 24)["reused"] == 24
    pages = list(published.stored_maps(store))
    assert np.array_equal(query(pages, "--dir", store), truth.slices(pages))


@pytest.mark.once
@pytest.mark.parametrize("line", [100, 102])
def test_a_forged_hash_does_not_overrule_the_maps(tmp_path, truth, line):
    """The hash has no symmetry that one line could break, so a quick check may miss that line."""
    machine, store = with_one_line_a_page_changed(truth), tmp_path / "store"
    spec = spec_of(machine, tmp_path, "machine")
    build(spec, store, 1)
    path = folder_of(store) / "hash.json"
    (family,) = json.loads(path.read_text())["families"]
    forged = bytearray.fromhex(family["map"])
    forged[line] ^= 1
    edit_sealed(path, families=[{**family, "map": forged.hex()}])
    build(spec + ",noise=busy", store, 1)
    assert published.wrong_lines(store, machine) == 0


def test_query_answers_nothing_from_a_damaged_file(store, truth):
    path = folder_of(store) / "hash.json"
    path.write_text(path.read_text().replace('"map":"0', '"map":"1').replace("0b0", "0c0"))
    alter_one_line(some_map(store))
    pages = sorted(published.stored_maps(store))
    expected = truth.slices(pages).astype(int)
    expected[7] = -1
    assert np.array_equal(query(pages, "--dir", store), expected)
    assert set(query(addresses(20), "--dir", store)) == {-1}


def with_one_mask_bit_changed(table):
    return published.Table(table.base, [table.masks[0] ^ 1 << 36, *table.masks[1:]], 15, 37)


@pytest.mark.parametrize("change, keys, pages", [
    (renumbered, "noise=quiet", 24),
    (renumbered, "seed=99", 1),
    (with_one_mask_bit_changed, "noise=quiet", 1),
    (with_one_mask_bit_changed, "seed=99", 1),
])
def test_a_store_that_does_not_fit_is_never_used(store, truth, tmp_path, change, keys, pages):
    other = change(truth)
    result = build(spec_of(other, tmp_path, "other", keys), store, pages)
    assert (result["pages"], result["reused"]) == (pages, 0)
    assert len(published.stored_maps(store)) == pages
    assert published.wrong_lines(store, other) == 0


def two_families(table):
    return ordeal.two_pages_long(table, np.random.default_rng(1))


def not_linear(table):
    """One page in four is unlike the rest, so the span of the others holds it."""
    usual = np.frombuffer(table.page(0), np.uint8)
    masks = ordeal.random_masks(np.random.default_rng(1), 17, 23)
    return published.Table(np.concatenate([usual, usual, usual, (usual + 1) % 24]), masks, 23, 37)


@pytest.mark.once
@pytest.mark.parametrize("shape, pages, change, keys", [
    (lambda table: table, 3, renumbered, "seed=99"),
    (lambda table: table, 6, with_one_mask_bit_changed, "seed=99"),
    (two_families, 6, renumbered, "seed=99"),
    (not_linear, 30, with_one_mask_bit_changed, "seed=99"),
    (not_linear, 30, with_one_mask_bit_changed, "seed=1"),
], ids=range(5))
def test_a_store_that_predicts_no_page_of_a_run_is_still_found_not_to_fit(tmp_path, truth, shape,
                                                                          pages, change, keys):
    first, store = shape(truth), tmp_path / "store"
    build(spec_of(first, tmp_path, "first"), store, pages)
    shutil.copytree(store, tmp_path / "copy")
    other = change(first)
    spec = spec_of(other, tmp_path, "other", keys)
    assert build(spec, store, 8)["reused"] == 0
    assert len(published.stored_maps(store)) == 8 and published.wrong_lines(store, other) == 0
    if shape is not not_linear:
        assert sfmap("verify", spec, tmp_path / "copy", "--pages", 8, status=1)["hash_wrong"]


def test_a_lost_hash_is_rebuilt_from_the_pages_that_are_reused(store, truth):
    (folder_of(store) / "hash.json").unlink()
    assert build(SKX, store, 24)["reused"] == 24
    assert run("sfmap", "query", "--dir", store, "0x40").stdout == f"0x40 {truth.slice(0x40)}\n"


def test_maps_with_no_hash_are_found_not_to_fit_by_other_pages(store, truth, tmp_path):
    (folder_of(store) / "hash.json").unlink()
    other = with_one_mask_bit_changed(truth)
    build(spec_of(other, tmp_path, "other", "seed=99"), store, 1)
    assert published.wrong_lines(store, other) == 0


@pytest.mark.once
@pytest.mark.parametrize("spec", ["sim:skx28", "sim:icx24", "sim:skx24,mem=96G",
                                  "sim:skx24,sockets=2"])
def test_another_machines_maps_are_neither_used_nor_touched(store, spec):
    folder = folder_of(store)
    before = snapshot(folder)
    run("sfmap", "query", "--machine", spec, "--dir", store, "0x40", status=2)
    assert build(spec, store, 1)["measured"] == 1
    assert snapshot(folder) == before
    assert "several machines" in run("sfmap", "query", "--dir", store, "0x40", status=2).stderr
    assert list(query([0x40], "--dir", store, "--machine", SKX)) == [3]
    assert list(query([0x40], "--dir", folder)) == [3]


def test_maps_of_another_tile_mask_are_refused(store):
    folder = folder_of(store)
    identity = json.loads((folder / "identity.json").read_text())
    edit_sealed(folder / "identity.json", tile_mask=hex(int(identity["tile_mask"], 16) << 1))
    folder.rename(store / "elsewhere")
    run("sfmap", "query", "--machine", SKX, "--dir", store, "0x40", status=2)
    assert build(SKX, store, 1)["measured"] == 1


def test_a_simulated_machines_maps_are_not_served_to_this_one(store):
    assert "no maps of this machine" in run("sfmap", "query", "--machine", "host", "--dir", store,
                                            "0x40", status=2).stderr


def with_one_line_a_page_changed(table):
    base = np.frombuffer(table.page(0), np.uint8).copy()
    base[777] ^= 1
    return published.Table(base, [mask >> 21 << 21 for mask in table.masks] + [0], 21, 37)


@pytest.mark.parametrize("change", [renumbered, with_one_mask_bit_changed,
                                    with_one_line_a_page_changed])
def test_a_host_that_differs_from_its_twins_leaves_their_maps_alone(store, truth, tmp_path, change):
    folder = folder_of(store)
    (signature,) = folder.glob("checked-on-*")
    signature.rename(folder / "checked-on-twin")
    before = snapshot(folder)
    other = change(truth)
    spec = spec_of(other, tmp_path, "other", "seed=99")

    own = build(spec, store, 3)["nodes"][0]["folder"]
    assert snapshot(folder) == before
    assert published.wrong_lines(own, other) == 0
    assert build(spec, store, 3)["reused"] == 3
    page = min(published.stored_maps(own))
    assert list(query([page], "--dir", store, "--machine", spec)) == [other.slice(page)]


def test_a_hash_that_is_not_linear_leaves_no_wrong_map_and_no_guess(tmp_path, truth):
    odd = not_linear(truth)
    spec, store = spec_of(odd, tmp_path, "odd"), tmp_path / "store"

    result = build(spec, store, 40)
    assert result["pages"] == 40 and result["nodes"][0]["hash"]["refuted"]
    assert published.wrong_lines(store, odd) == 0
    pages = list(published.stored_maps(store))
    assert np.array_equal(query(pages, "--dir", store), odd.slices(pages))
    assert set(query(addresses(20), "--dir", store)) == {-1}
    assert build(spec, store, 40)["reused"] == 40
    for command in ["solve"], ["export", "--to", tmp_path]:
        assert "not linear" in run("sfmap", *command, "--machine", spec, "--dir", store,
                                   status=1).stderr


def signalled_at_rename(name, number, spec, store, pages):
    """Every change to a store is a rename, so these are all the moments that differ."""
    need(shutil.which("strace"), "strace")
    calls = "rename,renameat,renameat2"
    return subprocess.run(
        ["strace", "-o", os.devnull, f"-etrace={calls}",
         f"-einject={calls}:signal={name}:when={number}", tool("sfmap"), "--machine", spec,
         "--dir", store, "--pages", str(pages)], capture_output=True, text=True)


def killed_at_rename(*arguments):
    return signalled_at_rename("KILL", *arguments).returncode == -signal.SIGKILL


@pytest.mark.once
def test_an_interrupted_run_stops_after_its_page_and_resumes(tmp_path):
    assert signalled_at_rename("INT", 9, SKX, tmp_path, 24).returncode == 1
    assert len(published.stored_maps(tmp_path)) == 3
    assert build(SKX, tmp_path, 24)["reused"] == 3


@pytest.mark.once
def test_a_run_killed_at_any_moment_resumes(tmp_path, truth):
    number = 1
    while killed_at_rename(number, SKX, store := tmp_path / str(number), 2):
        kept = len(published.stored_maps(store))
        assert published.wrong_lines(store, truth) == 0
        assert build(SKX, store, 2)["reused"] == kept
        number += 1
    assert number > 7


@pytest.mark.once
def test_a_run_killed_while_setting_a_store_aside_leaves_none_of_it_in_use(store, truth, tmp_path):
    other = renumbered(truth)
    spec = spec_of(other, tmp_path, "other")
    assert killed_at_rename(10, spec, store, 24)
    left = list(published.stored_maps(store))
    assert 0 < len(left) < 24 and set(query(left, "--dir", store)) == {-1}
    build(spec, store, 2)
    assert len(published.stored_maps(store)) == 2 and published.wrong_lines(store, other) == 0


def test_a_full_disk_fails_the_run_and_leaves_only_whole_files(tmp_path, truth):
    need_root()
    script = 'mount -t tmpfs -o size=400k none "$1" && "${@:3}"; echo $?; cp -a "$1" "$2"'
    (tmp_path / "small").mkdir()
    done = subprocess.run(["unshare", "--mount", "bash", "-c", script, "-", tmp_path / "small",
                           tmp_path / "copy", tool("sfmap"), "--machine", SKX, "--pages", "24",
                           "--dir", tmp_path / "small"], capture_output=True, text=True, check=True)
    assert done.stdout == "1\n" and "No space left" in done.stderr
    kept = len(published.stored_maps(tmp_path / "copy"))
    assert 0 < kept < 24 and not list(tmp_path.rglob(".tmp-*"))
    assert build(SKX, tmp_path / "copy", 24)["reused"] == kept
    assert published.wrong_lines(tmp_path / "copy", truth) == 0


def test_a_limit_on_file_size_leaves_no_part_of_a_map(tmp_path):
    run("sfmap", "--machine", SKX, "--dir", tmp_path, status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert [path.name for path in snapshot(tmp_path)] == ["identity.json"]


@pytest.mark.once
def test_runs_at_once_share_a_store(tmp_path, truth):
    runs = [subprocess.Popen([tool("sfmap"), "--machine", f"{SKX},seed={seed}", "--pages", "60",
                              "--dir", tmp_path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            for seed in (1, 1, 2, 2)]
    assert [(one.communicate()[1], one.returncode) for one in runs] == [(b"", 0)] * 4
    assert published.wrong_lines(tmp_path, truth) == 0
    assert sfmap("verify", SKX, tmp_path, "--pages", 2)["pages"] == 120
    assert np.array_equal(query(addresses(999), "--dir", tmp_path), truth.slices(addresses(999)))


def test_only_abandoned_temporaries_are_cleared_away(store):
    old, fresh = folder_of(store) / ".tmp-1", folder_of(store) / ".tmp-2"
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    build(SKX, store, 1)
    assert (old.exists(), fresh.exists()) == (False, True)


@pytest.mark.once
def test_a_read_only_store_can_be_queried_shown_and_verified(open_folder):
    need_root()
    build(SKX, open_folder, 24)
    before = snapshot(open_folder)
    reader = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    assert run("sfmap", "query", "--dir", open_folder, "40", env=reader).stdout == "0x40 3\n"
    assert run_json("sfmap", "show", "--dir", open_folder, env=reader)["pages"] == 24
    assert sfmap("verify", SKX, open_folder, env=reader)["measured"] == 24
    assert snapshot(open_folder) == before


@pytest.mark.parametrize("name", ["identity.json", "hash.json"])
def test_a_store_of_a_newer_version_is_refused_and_left_alone(store, name):
    edit_sealed(folder_of(store) / name, format_version=2)
    before = snapshot(store)
    for command in ["build"], ["verify"], ["query", "0x40"]:
        done = run("sfmap", *command, "--machine", SKX, "--dir", store, status=2)
        assert "format version 2" in done.stderr
    assert snapshot(store) == before


def test_a_version_1_store_opens_whole(tmp_path):
    """Made by `sfmap --pages 2` and `sfmap solve`, both on sim:skx24."""
    shown = run_json("sfmap", "show", "--dir", VERSION_1)
    (node,) = shown["nodes"]
    assert (node["measured"], node["identified"], node["damaged"]) == (1, 1, 0)
    assert node["hash"]["solved"] and shown["simulated"]
    assert list(query([0x40, 0x1000000, 0x2345678c0, 0x2fffffffc0], "--dir", VERSION_1,
                      "--machine", SKX)) == [3, 18, 7, 10]

    shutil.copytree(VERSION_1, tmp_path / "copy")
    result = sfmap("verify", SKX, tmp_path / "copy")
    assert (result["pages"], result["wrong_pages"]) == (2, 0)
