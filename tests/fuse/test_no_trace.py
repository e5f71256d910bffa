"""The shipped tools on their host path: however a run ends, the registers are as they were."""

import json
import re
import signal
import time
from pathlib import Path

import pytest
from fuse_rig import CPUS, SLICES, mounted
from harness import BUILD, run, wait_until

# Something of every kind: core, fixed, CHA with a filter, and a channel in configuration space.
EVENTS = "L1D.REPLACEMENT,instructions,cycles,LLC_LOOKUP.DATA_READ,SF_EVICTION,CAS_COUNT.RD"
ENDLESS = ["sfstat", "--json", "-c", EVENTS, 0.02]
BRIEF = ["sfstat", "--json", "-c", EVENTS, 0.001, 1]
TRIAL = ["sftest", "--json", "--trials", 1, "--passes", 2, "--bytes", "64K", "--page-size", "4K"]
MAP = ["sfmap", "--pages", 1, "--page-size", "thp", "--dir", "maps"]


@pytest.fixture
def rig(tmp_path):
    """With what earlier tools leave behind, so that writing zeros would not pass for restoring."""
    with mounted(tmp_path) as made:
        for number, value in {0x186: 0x1300c0, 0x189: 0x412e, 0x1a4: 0x4, 0x38f: 0x100000005,
                              0xe01: 0x0b37, 0xe15: 0x40000, 0xe16: 0x33, 0xe20: 0x100}.items():
            made.wrmsr(number, value)
        yield made


def counting(rig, *more):
    """An sfstat that has printed its first sample."""
    process = rig.start(*ENDLESS, *more)
    assert process.stdout.readline(), process.stderr.read()
    return process


def finish(process, how=signal.SIGINT):
    process.send_signal(how)
    return process.communicate(timeout=60)


def writes_of(rig, command):
    before = rig.status().writes
    rig.run(*command, status=1 if command is MAP else 0)
    assert rig.status().writes > before
    return rig.status().writes - before


def spread(count, points):
    """The first and last of 1 to count, and some between."""
    return sorted({1 + (count - 1) * i // (points - 1) for i in range(points)})


def test_the_host_path_finds_the_uncore_and_counts_with_it(rig):
    start = time.monotonic()
    lines = rig.run("sfstat", "--json", "-c", "cha/event=0/,imc/event=0/", 0.1, 1).stdout
    most_seconds = time.monotonic() - start + rig.status().writes * 1e-6
    tick = json.loads(lines.splitlines()[0])
    assert tick["simulated"] is False
    for unit, boxes, hertz in ("cha", SLICES, 2e9), ("imc", 6, 1.333e9):
        rows = [row for row in tick["rows"] if row["unit"] == unit]
        assert [row["box"] for row in rows] == list(range(boxes))
        assert all(0 < sum(row["counts"].values()) < hertz * most_seconds for row in rows)


@pytest.mark.parametrize("command", [BRIEF, TRIAL], ids=["sfstat", "sftest"])
def test_a_normal_exit_restores_every_register(rig, command):
    before, writes = (rig.witness(), rig.counts()), rig.status().writes
    rig.run(*command)
    assert rig.status().writes > writes + 4 * SLICES
    assert (rig.witness(), rig.counts()) == before
    assert not rig.journals()


def test_a_mapper_that_cannot_tell_restores_the_prefetchers_and_writes_no_map(rig, tmp_path):
    before = rig.witness()
    assert "no slice counts" in rig.run(*MAP, status=1).stderr  # the simulator sees no real loads
    assert rig.witness() == before
    assert not list(tmp_path.glob("maps/**/*.map"))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGPIPE", "SIGABRT"])
def test_a_signal_restores_every_register(rig, name):
    before, counts = rig.witness(), rig.counts()
    process = counting(rig)
    assert rig.witness() != before
    if name == "SIGPIPE":
        process.stdout.close()
    else:
        process.send_signal(getattr(signal, name))
    process.wait(timeout=60)
    assert (rig.witness(), rig.counts()) == (before, counts)


@pytest.mark.parametrize("command", [BRIEF, TRIAL, MAP], ids=["sfstat", "sftest", "sfmap"])
def test_a_signal_in_the_midst_of_the_writes_restores_every_register(rig, command):
    before = rig.witness()
    for nth in spread(writes_of(rig, command), 5):
        trapped = rig.status().writes + nth
        rig.trap(nth, signal.SIGTERM)
        rig.run(*command, status=None)
        assert rig.status().writes >= trapped
        assert rig.status().digest == before["digest"], nth
        assert not rig.journals()
    assert rig.witness() == before


def test_a_refused_write_undoes_those_before_it(rig):
    before, start = rig.witness(), rig.status().writes
    process = counting(rig)
    programming = rig.status().writes - start
    finish(process)
    for nth in spread(programming, 16):
        rig.trap(nth)
        done = rig.run(*BRIEF, status=None)
        assert done.returncode in (1, 3) and not done.stdout, nth
        assert re.search(r"MSR 0x\w+ on CPU \d+|offset 0x\w+ of 0000:3a:", done.stderr)
        assert rig.status().digest == before["digest"], nth
    assert rig.witness() == before


def test_a_write_refused_while_restoring_is_reported_and_can_be_made_good(rig):
    before = rig.witness()
    for nth in 1, 9, 20:
        process = counting(rig)
        rig.trap(nth)
        _, errors = finish(process)
        if rig.status().digest != before["digest"]:
            assert process.returncode != 0 and "sfinfo restore" in errors
        rig.run("sfinfo", "restore")
        assert rig.witness() == before


def test_restore_undoes_a_kill(rig):
    before, counts = rig.witness(), rig.counts()
    finish(counting(rig), signal.SIGKILL)
    assert rig.witness() != before and rig.counts() != counts
    assert rig.journals()
    assert "undid a killed run" in rig.run("sfinfo", "restore").stdout
    assert (rig.witness(), rig.counts()) == (before, counts)
    assert "nothing to restore" in rig.run("sfinfo", "restore").stdout


@pytest.mark.parametrize("command", [BRIEF, MAP], ids=["sfstat", "sfmap"])
def test_restore_undoes_a_kill_after_any_write(rig, command):
    before = rig.witness()
    for nth in spread(writes_of(rig, command), 12):
        rig.trap(nth, signal.SIGKILL)
        rig.run(*command, status=-signal.SIGKILL)
        rig.run("sfinfo", "restore")
        assert rig.status().digest == before["digest"], nth
    assert rig.witness() == before


def test_the_next_run_undoes_a_kill_even_of_a_restore(rig):
    before = rig.witness()
    finish(counting(rig), signal.SIGKILL)
    rig.trap(5, signal.SIGKILL)
    rig.run("sfinfo", "restore", status=-signal.SIGKILL)
    rig.run(*BRIEF)
    assert rig.witness() == before
    assert not rig.journals()


def test_a_journal_from_before_a_reboot_writes_nothing(rig):
    finish(counting(rig), signal.SIGKILL)
    rig.shell("echo 11111111-2222-3333-4444-555555555555 > boot_id\n"
              "mount --bind boot_id /proc/sys/kernel/random/boot_id")
    writes = rig.status().writes
    assert "before the last boot" in rig.run("sfinfo", "restore").stdout
    assert rig.status().writes == writes
    assert not rig.journals()


@pytest.mark.parametrize("held", [{0xe11: 0x400113}, {0x38d: 0x2},
                                  dict.fromkeys(range(0x186, 0x18a), 0x4300c5)],
                         ids=["cha", "fixed", "general"])
def test_another_programs_counter_is_refused_unless_forced_and_then_given_back(rig, held):
    for number, value in held.items():
        rig.wrmsr(number, value)
    before, writes = rig.witness(), rig.status().writes
    errors = rig.run(*BRIEF, status=3).stderr
    assert "--force" in errors and any(f"{number:#x}" in errors for number in held)
    assert rig.status().writes == writes

    process = counting(rig, "--force")
    assert any(rig.rdmsr(number) != value for number, value in held.items())
    finish(process)
    assert rig.witness() == before


def test_reprogramming_in_mid_run_is_noticed(rig):
    process = counting(rig, 1000)
    rig.wrmsr(0xe01, 0x400113)
    assert any('"flags":["reprogrammed"]' in line for line in process.stdout)
    _, errors = finish(process)
    assert process.returncode != 0
    assert "0xe01" in errors


def test_an_uncore_run_leaves_the_watchdog_and_every_core_register_alone(tmp_path):
    with mounted(tmp_path, keys="watchdog=1") as rig:
        before = rig.witness()
        process = rig.start("sfstat", "--json", "-c", "SF_EVICTION,CAS_COUNT.RD", 0.02)
        assert process.stdout.readline()
        changed = {name.split()[0] for name, _ in rig.witness().items() - before.items()}
        assert changed and all(name == "digest" or int(name, 16) >= 0x700 for name in changed)
        assert rig.rdmsr(0x38d) == 0xb0


def test_a_second_run_is_told_who_holds_the_socket_and_can_wait_for_it(rig):
    before = rig.witness()
    holder = counting(rig)
    writes = rig.status().writes
    for flags in [], ["--force"]:
        errors = rig.run(*BRIEF, *flags, status=3).stderr
        assert f"sfstat (process {holder.pid} of user root)" in errors
    assert str(holder.pid) in rig.run("sfinfo", "restore", status=3).stderr

    (lock,) = rig.path("/run/sfkit").glob("*.lock")
    queued = re.compile(rf"-> .*:{lock.stat().st_ino} ")
    waiter = rig.start(*BRIEF, "--wait")
    wait_until(lambda: queued.search(Path("/proc/locks").read_text()), "a queue for the lock")
    assert rig.status().writes == writes
    finish(holder, signal.SIGKILL)
    output, errors = waiter.communicate(timeout=60)
    assert waiter.returncode == 0 and output, errors
    assert re.search(rf"waiting: .* sfstat \(process {holder.pid} ", errors)
    assert rig.witness() == before


def test_a_command_inherits_no_register_file(rig):
    listing = rig.run("sfstat", "-a", "-c", EVENTS, "--", "ls", "-l", "/proc/self/fd").stdout
    assert " 2 -> " in listing
    assert not re.search("/dev/cpu|/sys/bus/pci|/run/sfkit", listing)


def test_picking_counts_and_lets_go_of_the_counters_before_the_command_starts(rig):
    before = rig.status()
    *listing, digest, account = rig.run(
        "sftest", "run", "--pick", "--json", "--page-size", "thp", "--pool", "2M", "--",
        "sh", "-c", "ls -l /proc/self/fd; cut -d ' ' -f 1 served/status").stdout.splitlines()
    assert json.loads(account)["pick"]["sf_eviction_rate_after"] is not None
    assert rig.status().writes > before.writes and int(digest) == before.digest
    assert not re.search("/dev/cpu|/sys/bus/pci|/run/sfkit", str(listing))


def test_a_picked_buffer_counts_and_restores_every_register(rig):
    before = rig.status()
    assert "GB/s after" in rig.shell('"$1"', BUILD / "tests/snoop/example")
    assert rig.status().writes > before.writes and rig.status().digest == before.digest
    assert not rig.journals()


# ---- msr-safe, with exactly the allowlist that sfinfo prints. ----


def allow(rig, without=None):
    lines = run("sfinfo", "allowlist", "--machine", f"sim:skx{SLICES}").stdout.splitlines()
    kept = [line for line in lines if line.startswith("#") or int(line.split()[0], 16) != without]
    assert len(kept) == len(lines) - (without is not None)
    rig.path("/dev/cpu/msr_allowlist").write_bytes("\n".join(kept).encode())


@pytest.fixture
def safe(tmp_path):
    with mounted(tmp_path, driver="safe") as made:
        yield made


@pytest.mark.parametrize("batching", [True, False], ids=["batch", "no-batch"])
def test_msr_safe_counts_and_restores_within_the_printed_allowlist(safe, batching):
    allow(safe)
    if not batching:
        safe.shell("mount --bind /dev/null /dev/cpu/msr_batch")
    before = safe.status()
    assert "msr-safe" in safe.run(*TRIAL).stdout
    finish(counting(safe), signal.SIGKILL)
    assert safe.status().digest != before.digest
    safe.run("sfinfo", "restore")
    assert safe.status().digest == before.digest
    assert (safe.status().batches > 0) == batching


def test_a_batch_reads_many_registers_in_one_call(safe):
    allow(safe)
    batches = []
    for samples in 1, 11:
        before = safe.status().batches
        safe.run("sfstat", "-c", "LLC_LOOKUP.DATA_READ,SF_EVICTION", 0.001, samples)
        batches.append(safe.status().batches - before)
    assert 0 < batches[1] - batches[0] <= 10 * 2  # the counters, and the controls that are watched


def test_an_msr_missing_from_the_allowlist_is_named_and_nothing_stays_changed(safe):
    allow(safe, without=0xe21)
    before = safe.status().digest
    errors = safe.run(*BRIEF, status=3).stderr
    assert f"MSR 0xe21 on CPU {CPUS[0]}" in errors and "allowlist" in errors
    assert safe.status().digest == before
