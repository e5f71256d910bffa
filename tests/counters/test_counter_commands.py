"""sfinfo restore, allowlist and selftest."""

import json
import re
import signal
import subprocess

import pytest
from harness import run, run_json, tool


def verdicts(spec, status=0):
    result = run_json("sfinfo", "selftest", "--machine", spec, status=status)
    assert result["simulated"]
    return {check["event"]: check for check in result["checks"]}


@pytest.mark.parametrize("part", ["hsx8", "skx8", "icx8", "spr8", "gnr8"])
@pytest.mark.parametrize("site", ["sockets=2,snc=2", "msr=safe,root=0", "lockdown=1"])
def test_selftest_finds_every_kind_of_counter_in_order(part, site):
    checks = verdicts(f"sim:{part},{site}")
    checks.pop("SF_EVICTION")
    assert {"cycles", "DRAM_CLOCKTICKS", "CAS_COUNT.RD", "energy-pkg"} < checks.keys()
    assert {check["verdict"] for check in checks.values()} == {"ok"}


@pytest.mark.parametrize("counts, verdict", [(1, "ok"), (0, "undecided")])
def test_selftest_tells_whether_the_unconfirmed_eviction_code_counts(counts, verdict):
    check = verdicts(f"sim:spr16,sf_event={counts}")["SF_EVICTION"]
    assert check["unconfirmed"] and check["verdict"] == verdict


def test_selftest_fails_when_lookups_go_uncounted():
    done = run("sfinfo", "selftest", "--machine", "sim:skx8,gain=0", status=1)
    assert re.search(r"flushed line +LLC_LOOKUP.DATA_READ .* wrong", done.stdout)
    assert "simulated" in done.stdout and "went wrong" in done.stderr


def test_selftest_skips_what_cannot_be_counted_and_gives_no_figure():
    check = verdicts("sim:gnr8,kernel=old,lockdown=1")["LLC_LOOKUP.DATA_READ"]
    assert check["verdict"] == "skipped" and check["value"] is None
    assert "extended umask" in check["reason"]


def test_selftest_refuses_a_machine_with_no_way_to_the_slices():
    done = run("sfinfo", "selftest", "--machine", "sim:skx8,lockdown=1,perf=0", status=3)
    assert "lockdown" in done.stderr and not done.stdout


def allowlist(spec):
    lines = run("sfinfo", "allowlist", "--machine", spec).stdout.splitlines()
    rows = [re.fullmatch(r"(0x[0-9A-F]{8}) (0x[0-9A-F]{16}) # .+", line)
            for line in lines if not line.startswith("#")]
    masks = {int(row[1], 16): int(row[2], 16) for row in rows}
    assert len(masks) == len(rows)
    return masks


def test_allowlist_has_the_documented_registers_and_their_write_masks():
    masks = allowlist("sim:skx8")
    assert masks[0x1A4] == 0xF and masks[0x700] == 0xA << 60 and masks[0xFB0] == 0x100
    assert masks[0xFB4] == masks[0x189] == 0xFFFFFFFF
    assert masks[0xFBB] == masks[0x4C1] == masks[0x30B] == 2**48 - 1
    assert masks[0xC1] == masks[0xE8] == masks[0x10F] == masks[0x611] == masks[0x702] == 0
    assert 0xFC0 not in masks and 0x18A not in masks


def test_allowlist_as_json_is_the_same_list():
    listed = run_json("sfinfo", "allowlist", "--machine", "sim:spr8")["msrs"]
    assert {int(row["msr"], 16): int(row["write_mask"], 16) for row in listed} == \
        allowlist("sim:spr8")


def test_restore_with_no_folder_has_nothing_to_do_and_creates_none(tmp_path):
    done = run("sfinfo", "restore", "--machine", "sim:skx8", "--guard-dir", tmp_path / "guard")
    assert "nothing to restore" in done.stdout and not (tmp_path / "guard").exists()


def test_restore_names_a_live_run_and_follows_the_journal_of_a_killed_one(tmp_path):
    common = ["--machine", "sim:skx8,sockets=2", "--guard-dir", tmp_path / "guard"]
    with subprocess.Popen([tool("sfstat"), *common, "-c", "lookups", "0.01"],
                          stdout=subprocess.PIPE) as sampler:
        try:
            assert sampler.stdout.readline()
            assert f"sfstat (process {sampler.pid} " in \
                run("sfinfo", "restore", *common, status=3).stderr
        finally:
            sampler.send_signal(signal.SIGKILL)
    assert json.loads((tmp_path / "guard/socket1.journal").read_text())["version"] == 1

    for expected in "undone", "none":
        sockets = run_json("sfinfo", "restore", *common)["sockets"]
        assert [socket["journal"] for socket in sockets] == [expected] * 2


def test_restore_discards_a_damaged_journal_only_when_forced(tmp_path):
    common = ["--machine", "sim:skx8", "--guard-dir", tmp_path]
    (tmp_path / "socket0.journal").write_text("{")
    (tmp_path / "socket0.journal").chmod(0o600)
    assert "damaged" in run("sfinfo", "restore", *common, status=3).stderr
    assert "discarded" in run("sfinfo", "restore", *common, "--force").stdout
    assert not (tmp_path / "socket0.journal").exists()
