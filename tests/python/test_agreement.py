"""What the tools print equals what the reader computes from their dumps, today's and old ones."""

import json
import math
import os
import subprocess

import pytest
import sfkit
from harness import BUILD, ROOT, run, run_json

pytestmark = pytest.mark.filterwarnings("error")

FIXTURES = ROOT / "tests/python/fixtures"


def same(printed, computed, tolerance=1e-8):
    if printed is None:
        return math.isnan(computed)
    return printed == pytest.approx(computed, rel=tolerance)


def check_sftest(printed, dump):
    trials = dump.trials().sort_values(["picked", "trial"]).to_dict("records")
    assert len(trials) > 1
    for shown, row in zip(printed.get("before", []) + printed["trials"], trials, strict=True):
        for name in "seconds", "gb_per_s", "sf_eviction_rate", "l2_miss_rate":
            assert same(shown[name], row.get(name, math.nan)), name
        assert [int(page, 16) for page in shown["pages"] or ()] == row["pages"]
        assert (shown["picked"], set(shown["flags"] or ())) == \
            (row["picked"], set(row["flags"].split(",")) - {""})
        sums = dump.deltas(row["start"], row["end"]).groupby(["unit", "event"])["delta"].sum()
        assert sums.to_dict() == {(unit, event): count for unit, events in shown["sums"].items()
                                  for event, count in events.items()}
        if shown["ipc"] is not None:
            [figures] = dump.derived(row["start"], row["end"]).to_dict("records")
            assert same(shown["ipc"], figures["ipc"]) and same(shown["ghz"], figures["ghz"], 1e-4)


@pytest.mark.parametrize("options", [
    ["--machine", "sim:skx24", "--trials", 4],
    ["--machine", "sim:skx24,seed=3", "--trials", 2, "--pick"],
    ["--machine", "sim:spr60,noise=hostile", "--trials", 2, "--threads", 4],
    ["--machine", "sim:spr60", "--trials", 3],
    ["--page-size", "4K", "--threads", 1, "--trials", 2, "--passes", 10],
], ids=["plain", "picked", "noisy", "unconfirmed", "host"])
def test_sftest_prints_what_the_reader_computes(tmp_path, options):
    printed = run_json("sftest", *options, "-o", tmp_path / "dump")
    check_sftest(printed, sfkit.read(tmp_path / "dump"))


def check_counts(row, deltas):
    mine = deltas[(deltas["set"] == row["set"]) & deltas["event"].isin(row["counts"])]
    for name in "socket", "box":
        mine = mine if row[name] is None else mine[mine[name] == row[name]]
    assert mine.groupby("event")["delta"].sum().to_dict() == row["counts"]


def check_sfstat(lines, dump):
    ticks = [line for line in lines if line["kind"] == "tick"]
    intervals = [part for _, part in dump.rates().groupby("sample")]
    for tick, deltas in zip(ticks, intervals, strict=True):
        for row in tick["rows"][::7]:
            check_counts(row, deltas)

    assert lines[-1]["kind"] == "total" and lines[-1]["rows"]
    compared = set()
    for row in lines[-1]["rows"]:
        check_counts(row, dump.deltas())
        keys = ["set"] if row["socket"] is None else ["set", "socket"]
        figures = dump.derived(by=keys).set_index(keys)
        for name, value in row.get("figures", {}).items():
            place = row["set"] if row["socket"] is None else (row["set"], row["socket"])
            assert same(value, figures[name][place], 1e-4 if name == "ghz" else 1e-8), name
            compared.add(name)
    return compared


@pytest.mark.parametrize("options, figures", [
    (["--machine", "sim:skx16,sockets=2,noise=busy", "-c", "default,power"],
     {"ipc", "ghz", "gb_per_s", "sf_evictions_per_s", "package_watts"}),
    (["--machine", "sim:icx8,noise=busy", "-c", "memory", "-c", "evictions,ipc"],
     {"read_gb_per_s", "ipc"}),
], ids=["two sockets", "two sets"])
def test_sfstat_prints_what_the_reader_computes(tmp_path, options, figures):
    printed = run("sfstat", *options, "--json", "-o", tmp_path / "dump", 0.01, 4).stdout
    lines = [json.loads(line) for line in printed.splitlines()]
    assert check_sfstat(lines, sfkit.read(tmp_path / "dump")) >= figures


def test_each_run_of_a_command_is_a_trial(tmp_path):
    printed = run("sfstat", "-c", "page-faults", "--repeat", 3, "--json", "-o", tmp_path / "dump",
                  "--", "true").stdout
    runs = [line for line in map(json.loads, printed.splitlines()) if line["kind"] == "run"]
    dump = sfkit.read(tmp_path / "dump")
    assert len(runs) == 3
    for shown, trial in zip(runs, dump.trials().itertuples(), strict=True):
        assert same(shown["seconds"], trial.seconds) and trial.exit_status == 0
        check_counts(shown["rows"][0], dump.deltas(trial.start, trial.end))


def check_probes(report, dump):
    found = dump.deltas().set_index(["probe", "event"])["delta"]
    for probe in report["windows"]["start"]["probes"]:
        assert found[probe["name"], "calls"] == probe["calls"]
        # Each report measures the TSC's rate afresh.
        assert same(probe["total_s"], found[probe["name"], "total_ns"] / 1e9, 1e-3)
        assert found[probe["name"], "page-faults"] == probe["events"][0]["count"]
    assert dump.probes("24h")["name"].tolist() == ["main thread", "other thread"]


def test_the_probes_report_what_the_reader_finds_in_their_dump(tmp_path):
    settings = {"SFKIT_PROBE_JSON": "-", "SFKIT_PROBE_DUMP": str(tmp_path / "dump"),
                "SFKIT_PROBE_EVENTS": "page-faults"}
    done = subprocess.run([BUILD / "tests/probe/scenes", "faults"], env=os.environ | settings,
                          capture_output=True, check=True)
    check_probes(json.loads(done.stderr), sfkit.read(tmp_path / "dump"))


@pytest.mark.parametrize("kind", ["sftest", "sfstat", "probe"])
def test_a_dump_of_version_1_opens_whole(kind):
    """Each fixture lies beside what its writer printed at the time. Neither is ever made again."""
    dump = sfkit.read(FIXTURES / f"{kind}.jsonl")
    _, *samples = map(json.loads, (FIXTURES / f"{kind}.jsonl").read_text().splitlines())
    assert [dump.meta[key] for key in ("format_version", "kind", "end")] == [1, kind, "complete"]
    assert dump.raw.tolist() == [sample["values"] for sample in samples]

    printed = [json.loads(line) for line in (FIXTURES / f"{kind}.printed").read_text().splitlines()]
    if kind == "sfstat":
        assert "gb_per_s" in check_sfstat(printed, dump)
    else:
        (check_sftest if kind == "sftest" else check_probes)(printed[0], dump)
