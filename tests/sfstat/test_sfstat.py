"""sfstat on the simulator, where the right answers are known."""

import csv
import io
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pandas
import pytest
import sfkit
from harness import run, tool

UNCORE_HZ = 2_000_000_000  # the simulated CHA's clock
SMALL = "sim:skx4,sockets=2"


def sample(spec, *arguments, status=0):
    done = run("sfstat", "--machine", spec, "--json", *arguments, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def table(*arguments, spec=SMALL):
    """The rows, split into words, without remarks."""
    lines = run("sfstat", "--machine", spec, *arguments).stdout.splitlines()
    assert lines[0] == f"# simulated: {spec}"
    return [line.split("#")[0].split() for line in lines[1:]]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def totals_by_event(dump):
    return dump.deltas().groupby("event", observed=True)["delta"].sum().to_dict()


def test_rows_are_cpustats_with_a_total_that_is_their_sum():
    titles, *ticks, total = table("-c", "pic0=branches,pic1=loads,sys", "-C", "1,6", 0.5, 2)
    assert titles == ["time", "cpu", "event", "branches", "MEM_INST_RETIRED.ALL_LOADS"]
    assert [row[:3] for row in ticks] == [
        [time, cpu, "tick"] for time in ("0.500", "1.000") for cpu in "16"]
    assert total[:3] == ["1.000", "all", "total"]
    assert int(total[4]) == sum(int(row[4]) for row in ticks) > 0


def test_the_default_interval_is_five_seconds_and_the_default_set_has_every_figure(tmp_path):
    with subprocess.Popen([tool("sfstat"), "--machine", SMALL, "-o", tmp_path / "d", "--json"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        child.stderr.readline()
        while not (tmp_path / "d").read_text().count("\n") >= 2:
            assert child.poll() is None
        child.send_signal(signal.SIGINT)
        total = json.loads(child.stdout.readlines()[-1])
    assert child.returncode == 0
    assert read_lines(tmp_path / "d")[0]["run"]["interval_ns"] == 5 * 10**9
    assert {name for row in total["rows"] for name in row["figures"]} == {
        "ipc", "ghz", "read_gb_per_s", "write_gb_per_s", "gb_per_s", "sf_evictions_per_s",
        "package_watts", "dram_watts"}


def test_cpustats_flags_drop_titles_and_add_the_tsc_and_the_time_of_day():
    stamp, tick, total = table("-n", "-t", "-T", "u", "-c", "cycles", "-C", 0, 1, 1)
    assert int(stamp[0]) > 1_600_000_000
    assert int(tick[3]) == pytest.approx(2.1e9, rel=1e-4)
    assert total[2] == "total"
    assert re.fullmatch(r"\w{3} \w{3} \d+ \d\d:\d\d:\d\d \S+ \d{4}",
                        " ".join(table("-T", "d", "-c", "cycles", 1, 1)[0]))


def test_debug_says_what_is_programmed_where():
    _, notes = sample(SMALL, "-D", "-c", "lookups", 1, 1)
    assert "cha, socket 1, box 3, counter 0, control 0x400334, 48 bits" in notes


def test_uncore_rows_are_labelled_by_socket_and_box_even_with_clusters():
    rows = table("-c", "lookups", 1, 1, spec=SMALL + ",snc=2")
    assert [row[1] for row in rows[1:]] == [
        *(f"s{s}.cha{box}" for s in range(2) for box in range(4)), "s0.cha", "s1.cha", "all.cha"]


@pytest.mark.parametrize("access", ["direct", "perf"])
@pytest.mark.parametrize("part", ["hsx", "skx", "icx", "spr", "gnr"])
def test_presets_give_the_simulators_known_figures(part, access):
    (tick, _), notes = sample(f"sim:{part}4,sockets=2,noise=busy", "--access", access,
                              "--per-socket", "-c", "ipc,memory,power", 10, 1)
    figures = {name: value for row in tick["rows"] if row["socket"] == 1
               for name, value in row["figures"].items()}
    # 3 million reads a second and half as many writes, at 100 W.
    assert figures == pytest.approx({
        "ipc": 0.5, "ghz": 2.4, "read_gb_per_s": 0.192, "write_gb_per_s": 0.096,
        "gb_per_s": 0.288, "package_watts": 100, "dram_watts": 10}, rel=0.01)
    assert f"{access} access" in notes


def test_sums_by_socket_equal_the_sums_of_their_boxes():
    (boxes, _), _ = sample(SMALL, "-c", "lookups,loads", 1, 1)
    (sockets, _), _ = sample(SMALL, "-c", "lookups,loads", "--per-socket", 1, 1)
    assert len(sockets["rows"]) == 4
    for row in sockets["rows"]:
        (name, count), = row["counts"].items()
        assert count == sum(box["counts"].get(name, 0) for box in boxes["rows"]
                            if box["socket"] == row["socket"]) > 0


def test_per_cpu_gives_a_total_for_each():
    (*_, total), _ = sample(SMALL, "-c", "loads", "--per-cpu", 1, 2)
    assert [row["box"] for row in total["rows"]] == [*range(8), None]


def test_sets_take_turns_and_the_total_gives_time_enabled_and_running():
    (*ticks, total), _ = sample("sim:skx4", "-c", "CHA_CLOCKTICKS", "-c", "lookups", 1, 3)
    assert [tick["rows"][0]["set"] for tick in ticks] == [0, 1, 0]
    clock, lookups = total["rows"]
    assert [clock["running"], lookups["running"], clock["enabled"], lookups["enabled"]] == (
        pytest.approx([2, 1, 3, 3], rel=1e-3))
    assert clock["counts"]["CHA_CLOCKTICKS"] == pytest.approx(4 * UNCORE_HZ * clock["running"])
    assert lookups["counts"]["LLC_LOOKUP.DATA_READ"] == pytest.approx(1e5, rel=0.02)


def test_a_set_that_never_had_a_turn_has_no_count():
    (*_, total), _ = sample("sim:skx4", "-c", "lookups", "-c", "memory", 1, 1)
    assert set(total["rows"][1]["counts"].values()) == {None}
    assert set(total["rows"][1]["figures"].values()) == {None}
    assert table("-c", "lookups", "-c", "memory", 1, 1)[-1][3:] == ["-"] * 5


def test_a_period_rests_between_rounds_and_count_counts_rounds():
    (*ticks, total), _ = sample("sim:skx4", "-c", "lookups", "-c", "memory", "-p", 10, 1, 2)
    assert [tick["time"] for tick in ticks] == pytest.approx([1, 2, 11, 12], abs=1e-3)
    assert total["rows"][0]["counts"]["LLC_LOOKUP.DATA_READ"] == pytest.approx(2e5, rel=0.02)


def test_a_period_too_short_for_its_sets_means_no_rest_as_in_cpustat():
    (*ticks, _), _ = sample("sim:skx4", "-c", "lookups", "-c", "memory", "-p", 0.5, 1, 2)
    assert [tick["time"] for tick in ticks] == pytest.approx([1, 2, 3, 4], abs=1e-3)


def test_cpustats_user_mode_default_is_said_and_is_in_every_name():
    (tick, _), notes = sample(SMALL, "-c", "pic0=branches,cycles", 1, 1)
    assert list(tick["rows"][0]["counts"]) == ["branches:u", "cycles:u"]
    assert "user mode only" in notes
    assert "user mode" not in sample(SMALL, "-c", "pic0=branches:u,cycles,sys", 1, 1)[1]


def test_one_long_interval_is_exact_across_three_wraps_of_either_width(tmp_path):
    (tick, _), _ = sample("sim:skx2", "-c", "CHA_CLOCKTICKS,energy-pkg", "-o", tmp_path / "d",
                          "150h", 1)
    cha, _, energy = tick["rows"]
    assert cha["counts"]["CHA_CLOCKTICKS"] > 3 * 2**48
    assert abs(cha["counts"]["CHA_CLOCKTICKS"] - round(cha["running"] * UNCORE_HZ)) <= 1
    assert energy["joules"]["energy-pkg"] == pytest.approx(100 * 150 * 3600)
    assert all(line["poll"] for line in read_lines(tmp_path / "d")[2:-1])


def test_slow_reads_change_neither_the_rate_nor_the_schedule():
    (*ticks, _), _ = sample("sim:skx4,read_delay=100us", "-c", "CHA_CLOCKTICKS", "10ms", 500)
    for index, tick in enumerate(ticks):
        row = tick["rows"][0]
        assert row["counts"]["CHA_CLOCKTICKS"] / row["running"] == pytest.approx(UNCORE_HZ)
        assert tick["time"] - ticks[0]["time"] == pytest.approx(index * 0.01, abs=1e-6)


def test_reprogramming_in_mid_run_flags_the_sample_and_fails_the_run(tmp_path):
    (first, second, total), notes = sample("sim:skx4,fault=reprogram:1500", "-c", "evictions",
                                           "-o", tmp_path / "d", 1, 2, status=1)
    assert "flags" not in first["rows"][0]
    assert second["rows"][0]["flags"] == total["rows"][0]["flags"] == ["reprogrammed"]
    assert second["rows"][0]["figures"] == {"sf_evictions_per_s": None}
    assert re.search("reprogrammed MSR 0xe", notes)
    assert [line.get("flags") for line in read_lines(tmp_path / "d")[1:]] == [
        None, None, ["reprogrammed"]]


def test_a_cpu_going_offline_is_said_and_what_was_counted_is_kept(tmp_path):
    (tick, total), notes = sample("sim:skx4,fault=offline:2:1500", "-c", "ipc",
                                  "-o", tmp_path / "d", 1, 5, status=3)
    assert re.search("CPU 2.*offline", notes)
    assert total["end"] == read_lines(tmp_path / "d")[-1]["end"] == "failed"
    assert total["rows"][0]["counts"]["cycles"] == sum(r["counts"]["cycles"] for r in tick["rows"])


def test_it_stays_inside_the_cpuset_and_says_so():
    (tick, _), notes = sample(SMALL + ",cpuset=5-6", "-c", "cycles,energy-pkg", 1, 1)
    assert [(row["socket"], row["box"]) for row in tick["rows"]] == [(1, 5), (1, 6), (1, None)]
    assert "cpuset: CPUs 5-6, on 1 of 2 sockets" in notes
    assert "outside this cpuset" in sample(SMALL + ",cpuset=5-6", "-C", 0, 1, 1, status=3)[1]


def test_it_says_when_hyperthreads_share_what_is_counted():
    assert "hyperthreads" not in sample("sim:skx4", "-c", "ipc", 1, 1)[1]
    assert "hyperthreads" not in sample("sim:skx4,smt=2", "-c", "memory", 1, 1)[1]
    assert "hyperthreads share" in sample("sim:skx4,smt=2", "-c", "ipc", 1, 1)[1]
    assert "twice" in sample("sim:skx4,smt=2", "-c", "cpu/event=0x3c,any/", 1, 1)[1]


def test_a_missing_or_unconfirmed_event_is_never_a_silent_zero():
    (tick, _), notes = sample("sim:spr4", "-c", "evictions", 1, 1)
    assert "unconfirmed" in notes and tick["rows"][0]["flags"] == ["unconfirmed"]
    lines, notes = sample("sim:hsx4", "-c", "evictions", 1, 1, status=3)
    assert not lines and "not counting SF_EVICTION: no such event is known on Haswell" in notes


def test_a_misspelt_event_gets_the_nearest_names_and_leaves_no_file(tmp_path):
    _, notes = sample(SMALL, "-c", "CAS_CUONT.RD", "-o", tmp_path / "d", status=2)
    assert "did you mean CAS_COUNT.RD" in notes
    assert not (tmp_path / "d").exists()


def test_the_kernel_and_our_own_writes_never_share_a_unit():
    arguments = ["-c", "memory", "-c", "uncore_imc_2/event=1/", 1, 2]
    assert "--access perf" in sample(SMALL, *arguments, status=2)[1]
    (_, tick, _), _ = sample(SMALL, "--access", "perf", *arguments)
    assert [(row["unit"], row["socket"]) for row in tick["rows"]] == [("socket", 0), ("socket", 1)]


def test_counts_of_different_modes_make_no_figure_here_or_in_python(tmp_path):
    (tick, _), _ = sample("sim:skx2", "-c", "instructions:u,cycles,ref-cycles",
                          "-o", tmp_path / "d", 1, 1)
    assert list(tick["rows"][0]["figures"]) == ["ghz"]
    assert {"ipc", "ghz"} & set(sfkit.read(tmp_path / "d").derived()) == {"ghz"}


def test_h_lists_this_machines_events():
    assert "SF_EVICTION" in run("sfstat", "-h", "--machine", "sim:skx4").stdout
    assert "SF_EVICTION" not in run("sfstat", "-h", "--machine", "sim:hsx4").stdout


@pytest.mark.parametrize("arguments, words", [
    ("0", "interval"), ("1 0", "count"), ("1 2 3", "unexpected"), ("1us", "shortest"),
    ("cycles", "events follow -c"), ("-T x", "-T"),
    ("--csv --json", "one of"), ("--repeat 2", "need a command"), ("1 2 -- true", "no count"),
    ("--pages -- true", "-o DUMP"), ("1h 9999999", "100 years"), ("-s -- true", "add -a")])
def test_misuse_is_named(arguments, words):
    assert words in run("sfstat", *arguments.split(), status=2).stderr


def test_csv_loads_in_pandas_with_exact_integers_in_any_locale(tmp_path):
    subprocess.run(["localedef", "-c", tmp_path / "commas"], capture_output=True,
                   input=b'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\n'
                         b'END LC_NUMERIC\n')
    commas = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "commas"}
    assert subprocess.check_output(["printf", "%.1f", "1"], env=commas) == b"1,0"
    arguments = ["--machine", SMALL, "-c", "ipc,power,cha/event=0,umask=0/", "-c", "memory",
                 "-t", "-T", "d", 3000, 2]
    text = run("sfstat", "--csv", *arguments, env=commas).stdout
    assert len({len(row) for row in csv.reader(io.StringIO(text))}) == 1
    frame = pandas.read_csv(io.StringIO(text))
    assert frame["count"].dtype == "int64" and frame.simulated.all()
    assert frame[frame.figure == "package_watts"].value.iloc[0] == pytest.approx(100)
    rows = [row for line in run("sfstat", "--json", *arguments).stdout.splitlines()
            for row in json.loads(line)["rows"]]
    assert list(zip(frame.event, frame["count"])) == [
        pair for row in rows for pair in row["counts"].items()]


def test_a_users_label_stays_text_in_csv_and_json():
    arguments = ["-c", 'cha/event=0,name==1+"2"\\/', 1, 1]
    text = run("sfstat", "--machine", SMALL, "--csv", *arguments).stdout
    assert pandas.read_csv(io.StringIO(text)).event[0] == '\'=1+"2"\\'
    assert list(sample(SMALL, *arguments)[0][0]["rows"][0]["counts"]) == ['=1+"2"\\']


def test_the_python_reader_finds_the_printed_totals_in_the_dump(tmp_path):
    (*_, total), _ = sample(SMALL, "-c", "ipc,power", "-c", "memory,lookups", "-p", 900,
                            "-o", tmp_path / "d", 200, 2)
    printed = {name: count for row in total["rows"] if row["socket"] is None
               for name, count in row["counts"].items()}
    assert len(printed) == 8
    assert totals_by_event(sfkit.read(tmp_path / "d")) == printed


def test_results_go_to_a_file_that_is_replaced_only_when_asked(tmp_path):
    arguments = ["--machine", SMALL, "--csv", "--results", tmp_path / "r", 1]
    assert run("sfstat", *arguments, 1).stdout == ""
    before = (tmp_path / "r").read_text()
    assert "--overwrite" in run("sfstat", *arguments, 2, status=2).stderr
    assert (tmp_path / "r").read_text() == before
    run("sfstat", "--overwrite", *arguments, 1)
    assert (tmp_path / "r").read_text() == before


def test_results_and_the_dump_never_share_a_file_under_any_name(tmp_path):
    done = run("sfstat", "--machine", SMALL, "-o", "d", "--results", "./d", 1, 1, cwd=tmp_path,
               status=2)
    assert "a file each" in done.stderr and not (tmp_path / "d").exists()


@pytest.mark.parametrize("option", ["-o", "--results"])
def test_writing_to_a_full_device_fails(option):
    assert "No space" in run("sfstat", "--machine", SMALL, option, "/dev/full", 1, 2,
                             status=1).stderr


def test_a_disk_that_fills_up_leaves_only_whole_rows(tmp_path):
    run("sfstat", "--machine", SMALL, "--csv", "--results", tmp_path / "r", 1, 1000, status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    text = (tmp_path / "r").read_text()
    assert len(text) > 10_000 and text.endswith(",true\n")


def start(*arguments):
    return subprocess.Popen([tool("sfstat"), "--machine", SMALL, *map(str, arguments)],
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_closed_pipe_ends_it():
    with start("--csv", "1ms") as child:
        child.stdout.readline()
        child.stdout.close()
        assert child.wait(60) == 1
        assert "Broken pipe" in child.stderr.read()


def test_a_killed_run_leaves_whole_rows_and_a_readable_dump(tmp_path):
    with start("--csv", "-o", tmp_path / "d", 1, 10**6) as child:
        first = child.stdout.readline()
        child.kill()
        rows = list(csv.reader([first, *child.stdout]))
    assert len({len(row) for row in rows}) == 1 and rows[-1][-1] == "true"
    with pytest.warns(Warning, match="cut short"):
        assert totals_by_event(sfkit.read(tmp_path / "d"))["cycles"] > 0


def test_a_signal_ends_it_even_while_nobody_reads_its_output(tmp_path):
    with start("-o", tmp_path / "d", 1, 10**6) as child:
        child.stdout.readline()
        while ") S " not in Path(f"/proc/{child.pid}/stat").read_text():
            assert child.poll() is None
        child.terminate()
        assert child.wait(60) == 1
    assert read_lines(tmp_path / "d")[-1]["end"] == "interrupted"
