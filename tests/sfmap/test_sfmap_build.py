"""sfmap build and solve, held against the published hashes."""

import json
import os
import pty
import shutil
import subprocess
import zlib
from collections import Counter

import numpy as np
import published
import pytest
from harness import need_root, run, run_json, tool
from stores import GIB, addresses, build, folder_of, query, record_of, sfmap

NOBODY = 65534


@pytest.mark.once
@pytest.mark.parametrize("keys", ["noise=quiet", "noise=busy", "gain=2"])
@pytest.mark.parametrize("slices", [16, 24, 28])
def test_the_built_in_skylakes_give_the_published_maps(tmp_path, slices, keys):
    assert build(f"sim:skx{slices},{keys}", tmp_path, 24)["pages"] == 24
    assert len(published.stored_maps(tmp_path)) == 24
    assert published.wrong_lines(tmp_path, published.table(f"SKX_{slices}")) == 0


@pytest.mark.once
def test_the_classic_method_gives_the_same_map_for_far_more_accesses(tmp_path):
    classic = build("sim:skx16", tmp_path / "classic", 1, "--exhaustive")
    assert classic["accesses"] >= 1000 * published.LINES
    assert build("sim:skx16", tmp_path / "quick", 1)["accesses"] * 10 < classic["accesses"]
    assert len(published.stored_maps(tmp_path)) == 1
    assert published.wrong_lines(tmp_path / "classic", published.table("SKX_16")) == 0


@pytest.mark.once
def test_a_bare_run_prints_lines_per_slice_and_where_the_maps_went(tmp_path):
    shown = run("sfmap", "--machine", "sim:skx24").stdout
    maps = published.stored_maps(tmp_path / "default-store")
    assert len(maps) == 256 and "simulated" in shown
    assert str(folder_of(tmp_path / "default-store")) in shown

    truth = published.table("SKX_24")
    lines = sum(np.bincount(np.frombuffer(truth.page(page), np.uint8)) for page in maps)
    cells = [int(word) for row in shown.splitlines() if row.strip()[:1].isdigit()
             for word in row.split()]
    assert dict(zip(cells[::2], cells[1::2])) == dict(enumerate(lines))


def test_progress_is_drawn_only_on_a_terminal(tmp_path):
    command = ["--machine", "sim:skx16", "--pages", "2"]
    assert run("sfmap", *command).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run([tool("sfmap"), *command], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"] 0/2" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_each_map_has_its_checksum_and_origin_beside_the_machines_identity(tmp_path):
    result = build("sim:skx24", tmp_path, 5)
    origins = Counter()
    for page, path in published.stored_maps(tmp_path).items():
        record = json.loads(record_of(path).read_text())
        assert path.name == f"PADDR_0x{page:012x}.map"
        assert int(record["crc32"], 16) == zlib.crc32(path.read_bytes())
        origins[record["origin"]] += 1
    assert origins == {"measured": 1, "identified": 4}

    identity = json.loads((folder_of(tmp_path) / "identity.json").read_text())
    assert identity["processor"].startswith("GenuineIntel-6-55")
    assert int(identity["tile_mask"], 16).bit_count() == identity["slices"] == 24
    assert (identity["format_version"], identity["socket"], identity["clusters"]) == (1, 0, 1)
    assert identity["ranges"] == [["0x0", hex(192 * GIB)]]
    assert identity["simulated"] and result["simulated"]


def test_slices_are_not_taken_from_cores_and_the_margin_is_recorded(tmp_path):
    (node,) = build(published.spec("SKX_18", "cores=8"), tmp_path, 2)["nodes"]
    assert node["slices"] == 18 and all(node["lines_per_slice"])
    assert 0 < node["margin"] <= 1
    assert published.wrong_lines(tmp_path, published.table("SKX_18")) == 0


def test_memory_that_cannot_be_had_is_named_before_anything_is_written(tmp_path):
    done = run("sfmap", "--machine", "sim:skx24,mem=1G", "--pages", 600, "--dir", tmp_path / "maps",
               status=3)
    assert "600" in done.stderr and not (tmp_path / "maps").exists()


def test_a_second_run_only_checks_that_the_store_fits(tmp_path):
    first = build("sim:skx24", tmp_path, 40)
    files = {path: path.stat().st_ino for path in published.stored_maps(tmp_path).values()}
    second = build("sim:skx24", tmp_path, 40)
    assert (first["reused"], second["reused"], second["pages"]) == (0, 40, 40)
    assert published.LINES <= second["accesses"] < first["accesses"] / 15
    assert files == {path: path.stat().st_ino for path in files}


@pytest.mark.once
def test_other_pages_of_the_same_machine_need_no_page_measured_in_full(tmp_path):
    build("sim:skx24,seed=1", tmp_path, 3)
    assert build("sim:skx24,seed=2", tmp_path, 30)["measured"] == 0
    assert len(published.stored_maps(tmp_path)) == 33
    assert published.wrong_lines(tmp_path, published.table("SKX_24")) == 0


@pytest.mark.once
def test_a_1_gib_page_gives_512_maps(tmp_path):
    assert build("sim:skx24", tmp_path, 512, "--page-size", "1G")["pages"] == 512
    pages = sorted(published.stored_maps(tmp_path))
    assert pages[0] % GIB == 0
    assert pages == list(range(pages[0], pages[0] + GIB, published.PAGE_BYTES))
    assert published.wrong_lines(tmp_path, published.table("SKX_24")) == 0


def test_transparent_huge_pages_can_be_mapped_and_small_ones_cannot(tmp_path):
    assert build("sim:skx24", tmp_path, 3, "--page-size", "THP")["nodes"][0]["page_size"] == "thp"
    assert published.wrong_lines(tmp_path, published.table("SKX_24")) == 0
    assert "huge pages" in run("sfmap", "--page-size", "4K", status=2).stderr


@pytest.mark.once
def test_pages_are_shared_among_the_sockets_unless_one_is_named(tmp_path):
    nodes = build("sim:skx24,sockets=2", tmp_path / "both", 7)["nodes"]
    assert [(node["socket"], node["pages"]) for node in nodes] == [(0, 4), (1, 3)]
    assert published.wrong_lines(tmp_path, published.table("SKX_24")) == 0

    build("sim:skx24,sockets=2", tmp_path / "one", 3, "--socket", 1)
    assert min(published.stored_maps(tmp_path / "one")) >= 96 * GIB
    assert "socket 2" in run("sfmap", "--machine", "sim:skx24", "--socket", 2, status=3).stderr


@pytest.mark.once
def test_each_sub_numa_cluster_has_its_own_folder_and_its_own_slices(tmp_path):
    nodes = build("sim:skx24,snc=2", tmp_path, 8)["nodes"]
    assert [(node["socket"], node["node"], node["clusters"]) for node in nodes] == [(0, 0, 2),
                                                                                    (0, 1, 2)]
    first, second = ({slice for path in published.stored_maps(node["folder"]).values()
                      for slice in path.read_bytes()} for node in nodes)
    assert len(first) == len(second) == 12 and first | second == set(range(24))
    assert sfmap("verify", "sim:skx24,snc=2", tmp_path)["measured"] == 8
    assert build("sim:skx24", tmp_path, 1)["measured"] == 1


@pytest.mark.once
@pytest.mark.parametrize("keys, end", [("sockets=2", 192 * GIB), ("mem=2T", 2048 * GIB)])
def test_solve_proves_all_of_memory_and_stores_no_map(tmp_path, keys, end):
    table = published.table("SKX_24")
    high = np.random.default_rng(1).integers(8, size=len(table.masks))
    masks = [mask and mask | int(bits) << 38 for mask, bits in zip(table.masks, high)]
    truth = published.Table(table.base, masks, table.lowest, 40)
    store = tmp_path / "store"

    result = sfmap("solve", f"sim:skx24,hash={truth.write(tmp_path, 'wide')},{keys}", store)
    assert result["solved"] and not published.stored_maps(store)
    sample = addresses(20_000, end=end)
    assert np.array_equal(query(sample, "--dir", store), truth.slices(sample))
    assert list(query([end, end + GIB], "--dir", store)) == [-1, -1]


@pytest.mark.once
def test_solve_names_the_bits_that_its_pages_leave_unknown_and_a_later_run_adds_them(tmp_path):
    partial = sfmap("solve", "sim:skx24", tmp_path, "--pages", 6, status=1)["nodes"][0]["hash"]
    assert not partial["solved"] and len(partial["unknown_bits"]) == 17 - 5
    assert partial["proven_bytes"] <= 2 ** 5 * published.PAGE_BYTES
    whole = sfmap("solve", "sim:skx24", tmp_path)["nodes"][0]
    assert (whole["measured"], whole["hash"]["unknown_bits"]) == (0, [])


@pytest.mark.parametrize("command", ["build", "solve", "verify"])
def test_this_computer_without_privilege_exits_3_and_writes_nothing(open_folder, command):
    need_root()
    program = shutil.copy(tool("sfmap"), open_folder)
    done = subprocess.run([program, command, "--dir", open_folder / "maps"], user=NOBODY,
                          capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "") and done.stderr.startswith("sfmap: ")
    assert not (open_folder / "maps").exists()


@pytest.mark.parametrize("keys, cause", [
    ("root=0,perf=0", "root"),
    ("root=0,msr=safe", "CAP_SYS_ADMIN"),
    ("lockdown=1,perf=0", "lockdown"),
    ("held=cha,perf=0", "--force"),
])
def test_an_unfit_xeon_exits_3_with_the_cause_and_writes_nothing(tmp_path, keys, cause):
    assert cause in run("sfmap", "--machine", f"sim:skx24,{keys}", status=3).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.once
@pytest.mark.parametrize("fault", ["reprogram:100", "reprogram:330", "move-page:100"])
def test_a_disturbed_run_fails_and_leaves_no_wrong_map(tmp_path, fault):
    run("sfmap", "--machine", f"sim:skx24,fault={fault}", "--pages", 64, "--dir", tmp_path,
        status=1)
    assert published.wrong_lines(tmp_path, published.table("SKX_24")) == 0


def as_sudo(**more):
    need_root()
    return {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), **more}


@pytest.mark.once
def test_under_sudo_every_file_is_the_callers(open_folder):
    for command in ["solve"], ["--pages", 2], ["export", "--to", open_folder / "out"]:
        run("sfmap", *command, "--machine", "sim:skx16", "--dir", open_folder / "maps",
            env=as_sudo())
    files = list(open_folder.rglob("*"))
    assert len(files) > 8 and {path.stat().st_uid for path in files} == {NOBODY}


def test_a_store_that_the_caller_cannot_write_is_refused_before_measuring(open_folder):
    build("sim:skx16", open_folder, 1)
    done = run("sfmap", "--machine", "sim:skx16", "--pages", 2, "--dir", open_folder, "--profile",
               env=as_sudo(), status=3)
    assert "Permission denied" in done.stderr and "page" not in done.stderr


@pytest.mark.once
def test_the_default_store_is_a_checkouts_and_otherwise_the_users_own(open_folder):
    need_root()
    program = shutil.copy(tool("sfmap"), open_folder)
    checkout, state = open_folder / "checkout", open_folder / "state"
    (checkout / "include").mkdir(parents=True)
    (checkout / "include/sfkit.h").touch()
    (checkout / "maps").mkdir()

    def folder(*command):
        done = subprocess.run([program, *command, "--machine", "sim:skx16", "--json"], user=NOBODY,
                              cwd=checkout, env={"XDG_STATE_HOME": str(state)}, check=True,
                              capture_output=True)
        return json.loads(done.stdout)["nodes"][0]["folder"]

    assert folder("--pages=1") == folder("show") == str(folder_of(state / "sfkit"))
    (checkout / "maps").chmod(0o777)
    assert folder("--pages=1") == folder("show") == str(folder_of(checkout / "maps"))


def test_show_gives_lines_per_slice_balance_and_masks_that_work(tmp_path):
    build("sim:skx24", tmp_path, 40)
    truth = published.table("SKX_24")
    (node,) = run_json("sfmap", "show", "--dir", tmp_path)["nodes"]
    lines = 40 * np.bincount(np.frombuffer(truth.page(0), np.uint8))
    assert node["lines_per_slice"] == list(lines)
    assert node["imbalance"] == pytest.approx(lines.max() / lines.mean())

    solved = published.Table(truth.base, [int(mask, 16) for mask in node["hash"]["masks"]], 0, 37)
    assert node["hash"]["base_length"] == len(truth.base)
    assert np.array_equal(solved.slices(addresses(1000)), truth.slices(addresses(1000)))
    assert node["hash"]["masks"][0] in run("sfmap", "show", "--dir", tmp_path).stdout
