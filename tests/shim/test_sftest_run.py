"""sftest run, and its shim, on this computer."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, huge_pages, need_root, run, tool

HABITS = BUILD / "tests/shim/habits"
DGEMM = BUILD / "tests/shim/dgemm"
MIB = 1 << 20
SOUND = ["reuse", "alignment", "refusals", "resizing", "forking", "holes", "guards", "advice",
         "shuffling", "crowding", "racing", "trapping", "hoarding"]


def under(*command, size="thp", pool="32M", options=(), **rest):
    """What the command printed, and sftest's account of it."""
    done = run("sftest", "run", "--json", "--page-size", size, "--pool", pool, "--threads", 1,
               "--bytes", "1M", *options, "--", *command, **rest)
    *output, account = done.stdout.splitlines()
    return "\n".join(output), json.loads(account)


def pages_of(size):
    return huge_pages(48) if size == "2M" else contextlib.nullcontext()


@pytest.mark.once
@pytest.mark.parametrize("habit", SOUND + ["closing"])
def test_each_habit_is_sound_without_the_shim(habit):
    subprocess.run([HABITS, habit], check=True)


@pytest.mark.once
@pytest.mark.parametrize("size", ["4K", "thp", "2M"])
@pytest.mark.parametrize("habit", SOUND)
def test_placed_memory_keeps_its_usual_meaning(habit, size):
    with pages_of(size):
        assert under(HABITS, habit, size=size)[1]["placed_bytes"] >= 4 * MIB


@pytest.mark.parametrize("size, sign", [("4K", r"Rss: +[1-9]"), ("2M", r"_Hugetlb: +2048"),
                                        ("thp", r"ShmemPmdMapped: +2048")])
def test_the_kernel_agrees_that_a_block_lies_in_picked_pages_of_that_size(size, sign):
    with pages_of(size):
        output, account = under(HABITS, "showing", size=size, pool="2M", options=["--pick"])
    assert "sfkit-pool" in output and re.search(sign, output)
    assert account["pick"]["gb_per_s_after"] > 0 and account["pick"]["seconds"] > 0


def test_freed_pages_are_used_again():
    account = under(HABITS, "reuse", pool="6M")[1]
    assert (account["placed_bytes"], account["missed_bytes"]) == (180 * MIB, 0)


def test_what_does_not_fit_is_counted_as_missed():
    account = under(HABITS, "hoarding")[1]
    assert (account["placed_bytes"], account["missed_bytes"]) == (32 * MIB, 16 * MIB)
    assert account["pick"] is None


def test_requests_below_min_bytes_are_neither_placed_nor_missed():
    account = under(HABITS, "hoarding", pool="64M", options=["--min-bytes", "9M"])[1]
    assert (account["placed_bytes"], account["missed_bytes"]) == (40 * MIB, 0)


def test_only_the_page_with_a_guard_in_it_leaves_the_pool():
    assert under(HABITS, "guards")[1]["moved_bytes"] == 2 * MIB


def test_pages_of_a_process_that_has_ended_serve_the_next():
    account = under("sh", "-c", '"$0" hoarding; "$0" hoarding; exec "$0" hoarding', HABITS)[1]
    assert account["placed_bytes"] == 3 * 32 * MIB


def test_a_launcher_that_closes_descriptors_still_has_its_children_served():
    launch = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    assert under(sys.executable, "-c", launch, HABITS, "reuse")[1]["placed_bytes"] >= 180 * MIB


def test_a_file_that_took_over_the_pools_descriptor_is_left_alone():
    account = under(HABITS, "closing")[1]
    assert (account["placed_bytes"], account["missed_bytes"]) == (0, 4 * MIB)


def test_dgemm_on_openblas_gives_the_same_bits_with_its_buffers_placed():
    two = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    plain = subprocess.run([DGEMM, "600", "1"], env=two, capture_output=True, text=True, check=True)
    output, account = under(DGEMM, 600, 1, pool="288M", env=two, options=["--pick"])
    assert output.split()[0] == plain.stdout.split()[0]
    assert account["placed_bytes"] > 3 * 600 * 600 * 8 + 16 * MIB
    assert account["missed_bytes"] == 0


def small_run(*command, **options):
    return run("sftest", "run", "--page-size", "4K", "--pool", "8M", "--", *command, **options)


def test_the_account_goes_to_stderr_and_leaves_stdout_to_the_command():
    done = small_run("sh", "-c", 'echo hello; "$0" guards', HABITS)
    assert done.stdout == "hello\n"
    assert "placed 4 MiB and missed 0" in done.stderr
    assert "--pool" not in done.stderr and "raise --pool" in small_run(HABITS, "hoarding").stderr


def test_a_static_program_runs_and_is_said_not_to_be_placed():
    assert "did not load the shim" in small_run(f"{HABITS}-static", "guards").stderr


def test_the_exit_status_is_the_commands():
    small_run("sh", "-c", "exit 42", status=42)
    small_run("sh", "-c", "kill -KILL $$", status=137)
    assert "cannot run" in small_run("/no/such/program", status=127).stderr


def test_term_reaches_the_command():
    command = [tool("sftest"), "run", "--page-size", "4K", "--pool", "1M", "--", "sh", "-c",
               "echo started; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


@pytest.mark.once
def test_the_users_own_preload_is_kept():
    done = small_run("sh", "-c", "echo $LD_PRELOAD", env={**os.environ, "LD_PRELOAD": "libm.so.6"})
    assert done.stdout.endswith("libsfkit-shim.so:libm.so.6\n")


@pytest.mark.once
def test_a_library_that_watches_munmap_as_mpi_does_sees_placed_blocks_go(tmp_path):
    watcher = """#include <stdio.h>
        long syscall(long, ...);
        int munmap(void *at, size_t bytes)
        { dprintf(1, "%zu ", bytes); return syscall(11, at, bytes); }
    """
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "watcher.so"],
                   input=watcher, text=True, check=True)
    done = small_run(HABITS, "reuse", env={**os.environ, "LD_PRELOAD": tmp_path / "watcher.so"})
    assert done.stdout.split().count(str(6 * MIB)) == 30


def test_under_sudo_the_command_runs_as_the_caller_and_is_served():
    need_root()
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name)
        prefix.chmod(0o755)
        shutil.copytree(BUILD / "lib/sfkit", prefix / "lib/sfkit")
        (prefix / "bin").mkdir()
        shutil.copy(tool("sftest"), prefix / "bin")
        shutil.copy(HABITS, prefix)
        done = subprocess.run([prefix / "bin/sftest", "run", "--page-size", "thp", "--pool", "8M",
                               "--", "sh", "-c", "id -u; ./habits guards"], cwd=prefix, text=True,
                              env={**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"},
                              capture_output=True, check=True)
    assert done.stdout == "65534\n" and "placed 4 MiB" in done.stderr


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "COMMAND"),
    (["--pool", "0", "--", "true"], 2, "--pool"),
    (["--pool", "8T", "--page-size", "4K", "--", "true"], 3, "needed"),
    (["--machine", "sim:skx24", "--", "true"], 3, "--machine"),
])
def test_what_cannot_work_is_refused_with_the_cause(arguments, status, words):
    assert words in run("sftest", "run", *arguments, status=status).stderr


def test_the_shim_needs_only_the_c_library():
    dynamic = subprocess.check_output(["readelf", "-d", BUILD / "lib/sfkit/libsfkit-shim.so"])
    assert set(re.findall(rb"NEEDED.*\[(.*)\]", dynamic)) == {b"libc.so.6"}
