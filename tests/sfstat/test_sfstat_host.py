"""sfstat on this computer, through perf_event, with real threads and real commands."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import huge_pages, need, need_root, run, run_json, tool

CPUS = sorted(os.sched_getaffinity(0))
FAULT_50000_PAGES = [sys.executable, "-S", "-c", """
import mmap
memory = mmap.mmap(-1, 50000 * 4096, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
memory[::4096] = b"x" * 50000
"""]
HOLD_TWO_HUGE_PAGES = """
import ctypes, mmap, struct, time
memory = mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE | 0x40000)
memory[::2 << 20] = b"xx"
start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
    for page in (start, start + (2 << 20)):
        pagemap.seek(page // 4096 * 8)
        print(hex((struct.unpack("Q", pagemap.read(8))[0] & (1 << 55) - 1) * 4096))
time.sleep(0.6)
"""


@pytest.fixture(autouse=True)
def privilege():
    need_root()


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def start(*arguments):
    return subprocess.Popen([tool("sfstat"), "--json", *map(str, arguments)],
                            stdout=subprocess.PIPE, text=True)


def test_counts_are_within_one_percent_of_perf_stats_for_the_same_process(tmp_path):
    """perf attaches before the work starts, so that both watch the very same execution."""
    need(shutil.which("perf"), "perf")
    events = "task-clock,page-faults,minor-faults" + (
        ",msr/tsc/" if Path("/sys/bus/event_source/devices/msr").exists() else "")
    work = [*FAULT_50000_PAGES[:-1], FAULT_50000_PAGES[-1] + "sum(range(10**7))"]
    fifo = tmp_path / "gate"
    os.mkfifo(fifo)
    script = f'echo $$; read go < {fifo}; exec "$@"'
    with start("-c", events, "--", "sh", "-c", script, "sh", *work) as ours:
        pid = ours.stdout.readline().strip()
        with subprocess.Popen(["perf", "stat", "-x,", "-e", events, "-p", pid, "--", "sh", "-c",
                               f"echo > {fifo}; read done"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as perf:
            counts = json.loads(ours.stdout.readline())["rows"][0]["counts"]
            report = perf.communicate("\n")[1]
    theirs = {row[2]: float(row[0]) * (1e6 if row[1] == "msec" else 1)
              for row in (line.split(",") for line in report.splitlines()) if len(row) > 2}
    assert counts["page-faults"] > 50000
    assert counts == pytest.approx(theirs, rel=0.01)


def test_each_cpus_clock_equals_its_measured_time_while_sets_take_turns():
    *ticks, total = lines_of(run("sfstat", "--json", "-c", "cpu-clock", "-c", "faults",
                                 "20ms", 20).stdout)
    assert [[row["box"] for row in tick["rows"]] for tick in ticks] == [CPUS] * 20
    clock = total["rows"][0]
    assert total["simulated"] is False
    assert clock["counts"]["cpu-clock"] == sum(
        row["counts"]["cpu-clock"] for tick in ticks[::2] for row in tick["rows"])
    assert clock["counts"]["cpu-clock"] / 1e9 == pytest.approx(len(CPUS) * clock["running"],
                                                               rel=0.1)


def threads_of(pid):
    """Each one's CPUs and scheduling policy."""
    tids = [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]
    return [(sorted(os.sched_getaffinity(tid)), os.sched_getscheduler(tid)) for tid in tids]


def test_each_cpu_has_a_bound_reader_and_with_s_an_idle_spinner():
    with start("-s", "-c", "faults,nouser,sys", "10ms") as child:
        child.stdout.readline()
        threads = threads_of(child.pid)
        child.send_signal(signal.SIGINT)
        child.stdout.read()
    for cpu in CPUS:
        assert ([cpu], os.SCHED_OTHER) in threads and ([cpu], os.SCHED_IDLE) in threads


@pytest.mark.parametrize("arguments, states", [
    ("-c faults:k 10ms", "R"), ("-c faults 10ms", "S"), ("-c faults:k -p 1h 10ms", "S"),
    ("-c faults:k -c faults 20ms", "RSR")])
def test_spinners_run_during_a_kernel_only_set_and_sleep_otherwise(arguments, states):
    with start("-s", "-C", CPUS[0], *arguments.split()) as child:
        try:
            child.stdout.readline()
            stat, = (task / "stat" for task in Path(f"/proc/{child.pid}/task").iterdir()
                     if os.sched_getscheduler(int(task.name)) == os.SCHED_IDLE)
            give_up = time.monotonic() + 60
            for state in states:
                while f") {state} " not in stat.read_text():
                    assert time.monotonic() < give_up
                    time.sleep(0.003)
        finally:
            child.kill()


@pytest.mark.parametrize("number, count, status", [
    (signal.SIGINT, [], 0), (signal.SIGTERM, [], 0), (signal.SIGHUP, [], 1),
    (signal.SIGINT, [10**6], 1)])
def test_a_signal_still_gives_a_total_of_every_tick(number, count, status):
    with start("-c", "cpu-clock", "-c", "cs", "200us", *count) as child:
        first = "".join(child.stdout.readline() for _ in range(20))
        child.send_signal(number)
        *ticks, total = lines_of(first + child.stdout.read())
    assert child.returncode == status and total["end"] == "interrupted"
    assert total["rows"][0]["counts"]["cpu-clock"] == sum(
        row["counts"].get("cpu-clock", 0) for tick in ticks for row in tick["rows"])


@pytest.mark.once
def test_memory_stays_flat():
    def resident_kib():
        status = Path(f"/proc/{child.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0])

    with start("-c", "cpu-clock", "-c", "cs", "-o", "/dev/null", "50us") as child:
        sizes = []
        for samples in (200, 5000):
            for _ in range(samples):
                child.stdout.readline()
            sizes.append(resident_kib())
        child.terminate()
        child.stdout.read()
    assert sizes[1] - sizes[0] <= 16


def test_a_machine_without_a_xeons_counters_refuses_them_and_prints_no_zero():
    need(not list(Path("/sys/bus/event_source/devices").glob("uncore*")), "no uncore")
    done = run("sfstat", "-c", "memory", 1, 1, status=3)
    assert done.stdout == "" and "not counting CAS_COUNT.RD, CAS_COUNT.WR" in done.stderr


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["/nonexistent"], 127),
    (["/etc/passwd"], 126)])
def test_the_commands_exit_status_is_passed_on(command, status):
    done = run("sfstat", "-c", "faults", "--", *command, status=status)
    assert ("total" in done.stdout) == (command[0] == "sh")


def test_the_status_is_passed_on_under_a_parent_that_ignores_its_children():
    run("sfstat", "-c", "faults", "--", "sh", "-c", "exit 7", status=7,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


def test_a_signal_is_passed_on_and_the_command_is_counted_to_its_end():
    script = "trap 'kill -KILL $!; echo bye; exit 5' TERM; sleep 100 & echo ready; wait"
    with start("-c", "faults", "--repeat", 9, "--", "sh", "-c", script) as child:
        assert child.stdout.readline() == "ready\n"
        child.terminate()
        assert child.stdout.readline() == "bye\n"
        one_run, total = lines_of(child.stdout.read())
    assert child.returncode == one_run["exit_status"] == 5 and total["end"] == "interrupted"


def test_the_command_runs_as_the_caller_unpinned_and_without_our_descriptors():
    nobody = pwd.getpwnam("nobody")
    sudo = {**os.environ, "SUDO_UID": str(nobody.pw_uid), "SUDO_GID": str(nobody.pw_gid)}
    done = run("sfstat", "-a", "-c", "faults", "--results", "/dev/null", "-o", "/dev/zero", "--",
               "sh", "-c", "id -u; nproc; ls /proc/$$/fd", env=sudo, cwd="/")
    assert done.stdout.split() == [str(nobody.pw_uid), str(len(CPUS)), "0", "1", "2"]


def test_an_ordinary_user_gets_user_mode_counts_or_the_remedy():
    with open(tool("sfstat"), "rb") as program:  # the checkout may be closed to that user
        done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "--json", "-c",
                               "faults,faults:u,cs,task-clock", "--", *FAULT_50000_PAGES],
                              user="nobody", pass_fds=[program.fileno()], cwd="/",
                              capture_output=True, text=True)
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if done.returncode == 0:
        counts = json.loads(done.stdout)["rows"][0]["counts"]
        assert set(counts) - {"page-faults:u", "task-clock"} == (
            {"page-faults", "context-switches"} if level < 2 else set())
        assert counts["page-faults:u"] == pytest.approx(50000, rel=0.1) and counts["task-clock"]
        assert ("user mode only" in done.stderr) == (level >= 2)
    else:
        assert level > 2 and done.returncode == 3 and "perf_event_paranoid" in done.stderr


def test_a_commands_children_are_counted_and_its_intervals_add_up():
    *ticks, total = lines_of(run("sfstat", "--json", "-c", "faults", "5ms", "--", "sh", "-c",
                                 '"$@"; true', "sh", *FAULT_50000_PAGES).stdout)
    assert len(ticks) > 1
    assert sum(tick["rows"][0]["counts"]["page-faults"] for tick in ticks) == (
        total["rows"][0]["counts"]["page-faults"]) > 50000


def test_a_refused_event_means_that_the_command_never_runs(tmp_path):
    run("sfstat", "--machine", "sim:skx4,held=cha", "-c", "evictions", "--", "touch",
        tmp_path / "ran", status=3)
    assert not (tmp_path / "ran").exists()


def test_repeat_records_each_runs_time_counts_and_physical_pages(tmp_path):
    with huge_pages(2):
        done = run("sfstat", "-c", "faults", "--repeat", 2, "--pages", "-o", tmp_path / "d",
                   "--results", tmp_path / "r", "--json", "--", "sh", "-c", '"$@"; true', "sh",
                   sys.executable, "-S", "-c", HOLD_TWO_HUGE_PAGES)
    held = done.stdout.split()
    header, *samples = lines_of((tmp_path / "d").read_text())
    assert header["run"]["repeat"] == 2 and samples[-1]["end"] == "complete"
    for index, printed in enumerate(lines_of((tmp_path / "r").read_text())[:2]):
        opening, closing = samples[2 * index:2 * index + 2]
        trial = closing["trial"]
        assert opening["opens"] and trial["index"] == index and trial["seconds"] > 0.6
        assert {int(page, 16) for page in held[2 * index:2 * index + 2]} <= {
            int(page, 16) for page in trial["pages"]}
        assert closing["values"][0] - opening["values"][0] == (
            printed["rows"][0]["counts"]["page-faults"]) > 0


def test_sftest_explain_reads_the_dump_and_clears_a_filter_that_evicted_nothing(tmp_path):
    script = f"test -e {tmp_path}/slow || sleep 0.5; touch {tmp_path}/slow; sleep 0.05"
    run("sfstat", "--machine", "sim:skx8", "--repeat", 5, "--pages", "-o", tmp_path / "d", "--",
        "sh", "-c", script)
    trials = run_json("sftest", "explain", tmp_path / "d")["trials"]
    assert len(trials) == 5 and trials[0]["slow"]
    assert trials[0]["sf_evictions"] == 0 and "filter" not in trials[0]["cause"]
