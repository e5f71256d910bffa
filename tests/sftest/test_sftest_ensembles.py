"""sftest on simulated Xeons."""

import json
import re
import signal
import statistics
import subprocess
import time

import numpy as np
import published
import pytest
from harness import run, run_json, tool

MIB = 1 << 20
SMALL = ["--trials", 2, "--threads", 2, "--bytes", "64K", "--passes", 20]


def measure(spec, *arguments, **options):
    return run_json("sftest", "--machine", spec, *arguments, **options)


def rates(trials):
    return [trial["sf_eviction_rate"] for trial in trials]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def deltas(header, before, after, role):
    return [(late - early) % (1 << column["width"])
            for column, early, late in zip(header["columns"], before["values"], after["values"])
            if column.get("role") == role]


@pytest.fixture(scope="module")
def skylake(tmp_path_factory):
    dump = tmp_path_factory.mktemp("skylake") / "dump"
    return measure("sim:skx24", "--trials", 20, "-o", dump), lines_of(dump)


def test_24_slices_show_clean_trials_and_heavy_evictions(skylake):
    trials = skylake[0]["trials"]
    assert skylake[0]["simulated"] and len(trials) == 20
    assert min(rates(trials)) < 0.001 and max(rates(trials)) > 0.05
    worst = max(trials, key=lambda trial: trial["sf_eviction_rate"])
    assert worst["slow"] and worst["gb_per_s"] < 0.9 * max(trial["gb_per_s"] for trial in trials)


@pytest.mark.parametrize("spec, size", [("sim:skx16", "2M"), ("sim:skx24", "1G")])
def test_16_slices_and_gigabyte_pages_show_next_to_no_evictions(spec, size):
    assert max(rates(measure(spec, "--trials", 6, "--page-size", size)["trials"])) < 0.001


def test_every_size_comes_from_the_machine(skylake):
    settings = skylake[0]["run"]
    assert (settings["threads"], settings["passes"], settings["page_size"]) == (24, 1000, "2M")
    assert 0 <= 0.95 * MIB - settings["bytes_per_thread"] < 64


def test_each_trial_draws_other_pages_from_one_pool(skylake):
    drawn = [trial["pages"] for trial in skylake[0]["trials"]]
    assert all(len(set(pages)) == len(pages) == 12 for pages in drawn)
    assert len({frozenset(pages) for pages in drawn}) == 20
    assert len(set().union(*drawn)) <= skylake[0]["run"]["pool_pages"] < 20 * 12


def test_the_dump_has_each_trials_pages_evictions_by_cha_and_l2_fills(skylake):
    results, (header, *samples, last) = skylake
    settings = header["run"]
    assert (header["kind"], settings["page_size"], last["end"]) == ("sftest", "2M", "complete")
    assert len(samples) == 40
    volume = settings["threads"] * settings["bytes_per_thread"] * settings["passes"]
    for trial, before, after in zip(results["trials"], samples[::2], samples[1::2]):
        evictions = deltas(header, before, after, "sf_evictions")
        starts, stops = zip(*after["trial"]["threads"])
        assert before["opens"] and after["trial"]["pages"] == trial["pages"]
        assert len(evictions) == 24 and evictions == trial["cha_evictions"]
        assert sum(deltas(header, before, after, "l2_fills")) >= 0.9 * sum(evictions) - 1000
        assert trial["sf_eviction_rate"] == pytest.approx(sum(evictions) / (volume / 64))
        assert trial["gb_per_s"] == pytest.approx(volume / (max(stops) - min(starts)))


def test_the_summary_is_the_spread_of_the_trials(skylake):
    trials, summary = skylake[0]["trials"], skylake[0]["summary"]
    times = [trial["seconds"] for trial in trials]
    assert list(summary["seconds"].values()) == pytest.approx(
        np.percentile(times, [0, 5, 50, 95, 100]))
    assert summary["slow"]["count"] == np.sum(times > 1.05 * np.percentile(times, 10)) > 0
    assert summary["evicting"]["share"] == sum(rate > 0.001 for rate in rates(trials)) / 20
    together = statistics.correlation(rates(trials), times)
    assert summary["correlations"]["evictions_time"] == pytest.approx(together) and together > 0.8


def test_clock_rate_and_ipc_are_right_beside_the_nmi_watchdog(skylake):
    for trial in skylake[0]["trials"]:
        assert 1 < trial["ghz"] < 4 and 0 < trial["ipc"] < 4 and 0.9 < trial["utilisation"] < 1.01


def test_the_text_shows_the_spread_and_says_that_it_is_simulated():
    text = run("sftest", "--machine", "sim:skx24", "--trials", 6).stdout
    assert "6 simulated trials" in text and "median" in text and "Correlation:" in text
    assert sum(map(int, re.findall(r"^ *[\d.]+ +[\d.]+ +(\d+)(?: +#+)?$", text, re.M))) == 6
    assert len(text.splitlines()) <= 35


def test_verbose_has_every_core_cha_and_channel_with_their_sums():
    trial = measure("sim:skx16", *SMALL, "--verbose")["trials"][0]
    assert [len(trial["counts"][unit]) for unit in ("core", "fixed", "cha", "imc")] == [2, 2, 16, 6]
    for unit, sums in trial["sums"].items():
        for event, total in sums.items():
            assert total == sum(box[event] for box in trial["counts"][unit].values())
    text = run("sftest", "--machine", "sim:skx16", *SMALL, "--verbose").stdout
    assert len(re.findall(r"^ *sum ", text, re.M)) == 2 * 4


def test_lines_per_slice_follow_the_published_hash(tmp_path):
    spec = published.spec("SKX_20")
    run("sfmap", "--machine", spec, "--pages", 48, "--dir", tmp_path)
    trial = measure(spec, "--trials", 1, "--threads", 3, "--bytes", "900K", "--passes", 5,
                    "--dir", tmp_path)["trials"][0]
    maps = b"".join(published.table("SKX_20").page(int(page, 16)) for page in trial["pages"])
    lines = np.frombuffer(maps, dtype=np.uint8)[:3 * 900 * 16]
    assert trial["lines_per_slice"] == np.bincount(lines).tolist()


def test_picked_trials_are_the_trials_and_before_is_kept_apart(tmp_path):
    results = measure("sim:skx24", "--trials", 4, "--pick", "-o", tmp_path / "dump")
    assert [trial["picked"] for trial in results["trials"]] == [True] * 4
    assert [trial["picked"] for trial in results["before"]] == [False] * 4
    assert max(rates(results["trials"])) <= 0.001 < max(rates(results["before"]))
    assert results["run"]["pool_pages"] == 4 * 12
    dumped = [line["trial"] for line in lines_of(tmp_path / "dump")[1:] if "trial" in line]
    assert [(trial["index"], trial["picked"]) for trial in dumped] == [
        (index, picked) for index in range(4) for picked in (False, True)]
    text = run("sftest", "--machine", "sim:skx24", "--trials", 4, "--pick").stdout
    for title, trials in ("before", results["before"]), ("after", results["trials"]):
        slowest = min(trial["gb_per_s"] for trial in trials)
        assert re.search(rf"^GB/s, {title} +{slowest:.1f} ", text, re.M)
    assert len(text.splitlines()) <= 40


def test_offsets_sweep_one_gigabyte_page_from_end_to_end():
    work = ["--threads", 2, "--bytes", "512K", "--passes", 3, "--offsets"]
    trials = measure("sim:skx16", *work, "--offset-step", "256M")["trials"]
    assert [trial["offset"] for trial in trials] == [0, 256 * MIB, 512 * MIB, 768 * MIB]
    assert len({tuple(trial["pages"]) for trial in trials}) == 1
    trials = measure("sim:skx16", *work, "--trials", 3)["trials"]
    assert [trial["offset"] for trial in trials] == [0, 510 * MIB, 1022 * MIB]


@pytest.mark.parametrize("access", ["direct", "msr-safe", "perf"])
@pytest.mark.parametrize("part, slices, sockets", [
    ("hsx", 12, 1), ("hsx", 12, 2), ("skx", 18, 8), ("icx", 28, 2), ("icx", 16, 8), ("spr", 32, 1),
    ("spr", 16, 8), ("gnr", 48, 2), ("gnr", 16, 8)])
def test_every_generation_counts_over_every_access_path(part, slices, sockets, access):
    driver = "safe" if access == "msr-safe" else "direct"
    results = measure(f"sim:{part}{slices},sockets={sockets},msr={driver}", *SMALL, "--verbose",
                      "--access", access, "--socket", sockets - 1)
    trial = results["trials"][0]
    assert results["access"] == access and len(trial["counts"]["cha"]) == slices
    assert trial["gb_per_s"] > 0 and trial["l2_miss_rate"] < 0.01 and 1 < trial["ghz"] < 5
    if part == "hsx":
        assert trial["sf_eviction_rate"] is None
        assert any("SF_EVICTION" in str(lack["events"]) for lack in results["not_counted"])
    elif part == "spr":
        assert trial["sf_eviction_rate"] is None and results["unconfirmed"] == ["SF_EVICTION"]
    else:
        assert trial["sf_eviction_rate"] < 0.001 and not results["unconfirmed"]


def test_perf_and_the_registers_count_the_same_evictions():
    direct, perf = (rates(measure("sim:skx24", "--trials", 4, "--access", access)["trials"])
                    for access in ("direct", "perf"))
    assert max(direct) > 0.01 and perf == pytest.approx(direct, abs=0.001)


def test_a_kernel_older_than_the_processor_counts_what_it_can_and_names_the_rest():
    results = measure("sim:spr60,kernel=old,msr=none", *SMALL)
    sums = results["trials"][0]["sums"]
    assert list(sums["cha"]) == ["SF_EVICTION"] and "CAS_COUNT.RD" in sums["imc"]
    [lack] = [lack for lack in results["not_counted"] if "LLC_LOOKUP.DATA_READ" in lack["events"]]
    assert "extended umask" in lack["why"]


def test_the_events_can_be_chosen():
    mesh = measure("sim:skx16", *SMALL, "--events", "mesh")["trials"][0]
    assert len(mesh["sums"]["cha"]) == 4 and mesh["sf_eviction_rate"] is None
    named = measure("sim:skx16", *SMALL, "-c", "SF_EVICTION")["trials"][0]
    assert list(named["sums"]) == ["cha"] and named["ipc"] is None
    none = measure("sim:skx16", *SMALL, "-c", "none")["trials"][0]
    assert none["sums"] == {} and none["disturbed"] is None and none["gb_per_s"] > 0


def test_other_load_is_flagged_and_our_own_evictions_are_not(skylake):
    assert skylake[0]["summary"]["disturbed"]["count"] == 0
    trials = measure("sim:skx24,noise=busy", "--trials", 4)["trials"]
    assert all(trial["flags"] == ["disturbed"] and trial["gb_per_s"] > 0 for trial in trials)


def test_an_unconfirmed_event_gives_a_zero_only_if_it_counted_in_another_trial(tmp_path):
    work = ["--trials", 6, "--passes", 20, "--threads", 44]
    working = rates(measure("sim:spr60,sf_event=1", *work)["trials"])
    assert min(working) == 0 and max(working) > 0.001

    silent = measure("sim:spr60", *work, "-o", tmp_path / "dump")
    explained = run_json("sftest", "explain", tmp_path / "dump")
    for trial in silent["trials"] + explained["trials"]:
        assert trial["sf_eviction_rate"] is None and trial["cha_evictions"] is None
    assert silent["summary"]["evicting"] is None and explained["cause"] == "unknown"
    text = run("sftest", "--machine", "sim:spr60", "--trials", 2, "--threads", 2).stdout
    assert "Evictions: unknown" in text and "evictions a line" not in text


def test_under_sub_numa_clustering_the_default_is_one_cluster():
    results = measure("sim:skx16,snc=2", "--trials", 3)
    assert results["run"]["threads"] == 8 and max(rates(results["trials"])) < 0.001
    done = run("sftest", "--machine", "sim:skx16,snc=2", "--trials", 1, "--threads", 16)
    assert "span sub-NUMA clusters" in done.stderr


def test_in_a_cpuset_the_default_socket_is_reachable_and_another_lists_the_allowed_cpus():
    spec = "sim:skx16,sockets=2,cpuset=20-23"
    settings = measure(spec, "--trials", 1)["run"]
    assert (settings["socket"], settings["cpus"]) == (1, [20, 21, 22, 23])
    assert "20-23" in run("sftest", "--machine", spec, "--socket", 0, status=3).stderr


def test_without_privilege_it_goes_by_time_unless_counters_were_asked_for(tmp_path):
    spec = "sim:skx16,root=0,perf=0"
    results = measure(spec, *SMALL, "-o", tmp_path / "dump")
    assert lines_of(tmp_path / "dump")[0]["access"] is None
    assert results["trials"][0]["gb_per_s"] > 0 and rates(results["trials"]) == [None, None]
    assert all("perf_event_paranoid" in lack["why"] for lack in results["not_counted"])
    assert "cycles" in str(results["not_counted"]) and results["access"] is None
    run("sftest", "--machine", spec, *SMALL, "--events", "cycles", status=3)


def test_a_page_that_moves_fails_its_own_trial_and_no_other():
    results = measure("sim:skx16,fault=move-page:20", "--trials", 12, "--pool-factor", 2, status=1)
    [failed] = [trial for trial in results["trials"] if trial["flags"]]
    assert failed["flags"] == ["moved"] and failed["gb_per_s"] is None
    assert results["summary"]["slow"]["of"] == 11


def test_reprogrammed_counters_void_the_counts_and_not_the_time(tmp_path):
    trials = measure("sim:skx16,fault=reprogram:20", "--trials", 3, "-o", tmp_path / "dump",
                     status=1)["trials"]
    assert trials[0]["flags"] == [] and trials[2]["flags"] == ["reprogrammed"]
    assert trials[2]["sf_eviction_rate"] is None and trials[2]["gb_per_s"] > 0
    assert rates(run_json("sftest", "explain", tmp_path / "dump")["trials"]) == rates(trials)


def test_a_cpu_that_goes_offline_ends_the_run_with_the_finished_trials(tmp_path):
    done = run("sftest", "--machine", "sim:skx16,fault=offline:3:30", "--json",
               "-o", tmp_path / "dump", status=3)
    assert "CPU 3 is offline" in done.stderr and 0 < len(json.loads(done.stdout)["trials"]) < 10
    assert lines_of(tmp_path / "dump")[-1]["end"] == "failed"


def test_a_trial_that_outlasts_a_counters_wrap_is_counted_in_full(tmp_path):
    work = ["--trials", 1, "--threads", 2, "--bytes", "64K", "--passes", 10**9]
    [trial] = measure("sim:skx16", *work, "-c", "default,power", "-o", tmp_path / "dump")["trials"]
    assert sum("trial" in line for line in lines_of(tmp_path / "dump")[1:]) > 1
    assert trial["sums"]["core"]["MEM_INST_RETIRED.ALL_LOADS"] == 2 * 1024 * 10**9
    [read] = run_json("sftest", "explain", tmp_path / "dump")["trials"]
    assert read["gb_per_s"] == pytest.approx(trial["gb_per_s"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_summarises_the_finished_trials_and_marks_the_dump(stop, tmp_path):
    dump = tmp_path / "dump"
    command = [tool("sftest"), "--machine", "sim:skx16", "--trials", "100000", "--json", "-o", dump]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (dump.exists() and b'"trial"' in dump.read_bytes()):
            time.sleep(0.01)
        process.send_signal(stop)
        results = json.loads(process.communicate()[0])
    samples = lines_of(dump)[1:]
    assert process.returncode == 1 and not results["complete"]
    assert results["summary"]["trials"] == sum("trial" in sample for sample in samples) > 0
    assert samples[-1]["end"] == "interrupted"


@pytest.mark.parametrize("arguments, words", [
    ("--trials 0", "--trials"), ("--trials 99999999999", "100000"), ("--bytes 1000T", "--bytes"),
    ("--bytes 100G", "of memory here"), ("--threads 5000", "5000 threads"),
    ("--passes 99999999999999", "--passes"), ("--kernel dgemm", "reduction"),
    ("--offsets --pick", "--pick"), ("--offsets --page-size 4K", "1 GiB"),
    ("--offset-step 100", "64 bytes"), ("--offset-step 64", "limit"), ("--pool 4M", "too small"),
    ("--pool 10T", "of memory here"), ("--bytes 1G --pool-factor 64", "of memory here"),
    ("--pick --pool-factor 1", "spares"), ("--cpus 0,24", "one socket"),
    ("--events SF_EVICTON", "SF_EVICTION"), ("explian", "explian")])
def test_absurd_requests_are_refused_and_leave_no_file(arguments, words, tmp_path):
    done = run("sftest", "--machine", "sim:skx24,sockets=2", *arguments.split(),
               "-o", tmp_path / "dump", status=2)
    assert words in done.stderr and done.stdout == "" and not (tmp_path / "dump").exists()


def test_an_earlier_dump_is_kept_and_a_full_disk_is_reported(tmp_path):
    (tmp_path / "dump").write_text("precious")
    run("sftest", "--machine", "sim:skx16", *SMALL, "-o", tmp_path / "dump", status=2)
    assert (tmp_path / "dump").read_text() == "precious"
    done = run("sftest", "--machine", "sim:skx16", *SMALL, "-o", "/dev/full", status=1)
    assert "No space left" in done.stderr
