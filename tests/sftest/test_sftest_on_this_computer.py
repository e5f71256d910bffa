"""sftest with the real kernels, pages and cpuset."""

import json
import os
import re
import subprocess
import time

import pytest
from harness import huge_pages, need, need_root, run, run_json, tool

CPUS = sorted(os.sched_getaffinity(0))
QUICK = ["--trials", 3, "--passes", 20, "--page-size", "4K", "--bytes", "64K"]


def only_on(cpu):
    need(len(CPUS) > 1, "two CPUs")
    return {"preexec_fn": lambda: os.sched_setaffinity(0, {cpu})}


def test_a_bare_run_reports_bandwidth_and_says_what_it_lacked():
    with huge_pages(0):
        results, text = run_json("sftest"), run("sftest").stdout
    assert not results["simulated"] and len(results["trials"]) == 10
    assert all(trial["gb_per_s"] > 0 for trial in results["trials"]) and "GB/s" in text
    lacks = [lack for lack in results["not_counted"] if "SF_EVICTION" in str(lack["events"])]
    assert bool(lacks) == (results["trials"][0]["sf_eviction_rate"] is None)
    for lack in lacks:
        assert lack["why"] in " ".join(text.split()) and "evictions a line" not in text


@pytest.mark.parametrize("kernel", ["sum", "reduction", "write"])
def test_each_kernel_runs_and_its_bandwidth_is_its_bytes_over_its_time(kernel):
    results = run_json("sftest", *QUICK, "--threads", 1, "--kernel", kernel)
    assert results["run"]["kernel"] == kernel
    for trial in results["trials"]:
        assert trial["gb_per_s"] == pytest.approx(65536 * 20 / trial["thread_seconds"][0] / 1e9)


def test_reserved_pages_are_drawn_anew():
    work = ["--threads", 1, "--passes", 2, "--page-size", "2M"]
    with huge_pages(6):
        trials = run_json("sftest", *work, "--bytes", "3M")["trials"]
    pages = [[int(page, 16) for page in trial["pages"]] for trial in trials]
    assert all(len(set(pair)) == 2 and not any(page % (2 << 20) for page in pair) for pair in pages)
    assert all(earlier != later for earlier, later in zip(pages, pages[1:]))


def test_too_few_huge_pages_give_the_numbers_and_a_command_that_reserves_the_whole_pool():
    work = ["--threads", 1, "--passes", 1, "--bytes", "64M", "--trials", 2]
    with huge_pages(0):
        refused = run("sftest", *work, "--page-size", "2M", status=3).stderr
        noted = run("sftest", *work)
        demanded = run("sftest", "--page-size", "2M", "--pool", "512M", status=3).stderr
    assert "on thp pages" in noted.stdout and "256 needed" in demanded
    for message in refused, noted.stderr:
        assert int(re.search(r"32 needed, \d+ free.*'echo (\d+) .*nr_hugepages", message)[1]) >= 64


def test_without_the_right_to_see_addresses_pages_are_null_and_not_zero():
    need_root()
    done = subprocess.run(["setpriv", "--bounding-set=-sys_admin", tool("sftest"), "--json",
                           *map(str, QUICK)], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["trials"][0]["pages"] is None
    assert "CAP_SYS_ADMIN" in done.stderr


def test_under_taskset_it_works_with_the_allowed_cpus():
    assert run_json("sftest", *QUICK, **only_on(CPUS[-1]))["run"]["cpus"] == [CPUS[-1]]


def test_a_cpu_outside_the_cpuset_is_not_called_offline():
    done = run("sftest", *QUICK, "--cpus", CPUS[0], status=3, **only_on(CPUS[-1]))
    assert "outside this cpuset" in done.stderr and "offline" not in done.stderr


def test_omp_settings_and_their_flags_agree():
    places = f"{{{CPUS[-1]}}},{{{CPUS[0]}}}"
    settings = {"OMP_PLACES": places, "OMP_PROC_BIND": "close", "OMP_NUM_THREADS": "1"}
    by_variable = run_json("sftest", *QUICK, env=os.environ | settings)
    by_flag = run_json("sftest", *QUICK, "--places", places, "--bind", "close", "--threads", 1)
    assert by_variable["run"]["cpus"] == by_flag["run"]["cpus"] == [CPUS[-1]]


def test_a_trial_that_shares_its_cpu_is_flagged():
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], **only_on(CPUS[0])) as rival:
        try:
            results = run_json("sftest", "--cpus", CPUS[0], "--trials", 1, "--passes", 30000,
                               "--bytes", "256K", "--page-size", "4K")
        finally:
            rival.kill()
    assert results["trials"][0]["disturbed"] and results["trials"][0]["gb_per_s"] > 0


def test_a_trial_whose_thread_is_moved_fails(tmp_path):
    need(len(CPUS) > 1, "two CPUs")
    dump = tmp_path / "dump"
    command = [tool("sftest"), "--cpus", CPUS[0], "--trials", 2, "--passes", 20000, "--bytes",
               "256K", "--page-size", "4K", "--json", "-o", dump]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        while process.poll() is None:
            if dump.exists() and dump.stat().st_size:
                os.sched_setaffinity(process.pid, {CPUS[-1]})
            time.sleep(0.001)
        output, messages = process.communicate()
    moved = [trial for trial in json.loads(output)["trials"] if trial["flags"] == ["moved"]]
    assert process.returncode == 1 and f"moved off CPU {CPUS[0]}" in messages
    assert moved and all(trial["gb_per_s"] is None for trial in moved)
    explained = run_json("sftest", "explain", dump)["trials"]
    assert sum(trial["failed"] for trial in explained) == len(moved)
