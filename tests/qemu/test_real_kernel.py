"""The host path on Debian's own kernel, in two boots of QEMU. Its processors have no uncore: a
counter's MSR takes any write and reads 0."""

import json

import pytest
from guest import NODE_BYTES, boot

pytestmark = pytest.mark.once

ALLOW_WRITES = "/sys/module/msr/parameters/allow_writes"
CPU3_ONLINE = "/sys/devices/system/cpu/cpu3/online"
SMBUS_CONFIG = "/sys/bus/pci/devices/0000:00:1f.3/config"
MAP = "sfmap --slices 4 --pages 1 --dir /tmp/maps"
DOCTOR = "sfinfo --json --slices 4"


def as_user(command):
    return f"su user -c '{command}'"


STOCK_STEPS = {
    "pages": "echo 8 > /proc/sys/vm/nr_hugepages",
    "topology": "sfinfo topology --json",
    "no_module": MAP,
    "user_without_module": as_user(DOCTOR),
    "load": "insmod /msr.ko",
    "not_root": as_user(MAP),
    "read_msrs": "guest read-msrs",
    "write_msr": "guest write-msr",
    "doctor": DOCTOR + " --write",
    "read_back": MAP,
    "one_socket": "taskset -c 2,3 " + DOCTOR,
    "refused_dev_mem": "guest compare-config",
    "write_config": f"guest write-config && od -An -tx1 -j60 -N1 {SMBUS_CONFIG}",
    "capture": "hostname rack7node3 && sfinfo capture && ! grep -r rack7node3 sfkit-capture && "
               "sfinfo topology --json --sysroot sfkit-capture",
    "writes_off": f"echo off > {ALLOW_WRITES} && {MAP}",
    "write_while_off": "guest write-msr",
    "lose_cpu": f"echo on > {ALLOW_WRITES} && guest lose-cpu",
    "offline": f"echo 0 > {CPU3_ONLINE} && sfstat -C 3 -c cpu-clock 0.01 1",
    "topology_offline": "sfinfo topology --json",
    "lockdown": f"echo 1 > {CPU3_ONLINE} && "
                f"echo integrity > /sys/kernel/security/lockdown && {MAP}",
    "locked_doctor": DOCTOR,
    "locked_read": "guest read-msrs",
    "locked_write": "guest write-msr",
    "locked_config": "guest write-config",
    "locked_dev_mem": "guest compare-config",
    "maps": "find /tmp -name '*.map'",
}

RELAXED_STEPS = {
    "pages": "echo 8 > /proc/sys/vm/nr_hugepages",
    "compare_config": "guest compare-config",
    "write_config": f"guest write-config && od -An -tx1 -j60 -N1 {SMBUS_CONFIG}",
    "drive_memory": "guest drive-memory",
    "sftest": "sftest --json --trials 1 --threads 2 --bytes 16K --passes 4",
}

SECOND_ROOT_BUS = ["-device", "pxb-pcie,id=root1,bus_nr=128,numa_node=1",
                   "-device", "pcie-root-port,bus=root1,chassis=1"]


# Each boot has one test, so that two workers never start the same one.
def test_on_a_stock_kernel_each_obstacle_has_its_own_message(tmp_path):
    steps = boot(tmp_path, "Skylake-Server,-hypervisor", STOCK_STEPS)
    check_topology(steps)
    check_registers(steps)
    check_doctor(steps)
    check_refusals(steps)
    check_offline_cpu(steps)


def test_on_haswell_with_relaxed_iomem_both_ways_to_pci_agree_and_the_loops_run(tmp_path):
    steps = boot(tmp_path, "Haswell,-hypervisor", RELAXED_STEPS, "iomem=relaxed", SECOND_ROOT_BUS)
    rows = [line.split() for line in succeeded(steps["compare_config"]).splitlines()]
    assert [row for row in rows if len(set(row[2:])) != 1] == []
    assert ["00:00.0", "0", *["29c08086"] * 3] in rows  # the Q35's host bridge
    assert ["80:00.0", "0", *["c1b36"] * 3] in rows     # QEMU's root port
    assert succeeded(steps["write_config"]).split() == ["5a"]

    page, *instructions = succeeded(steps["drive_memory"]).split()
    assert NODE_BYTES <= int(page, 16) < 2 * NODE_BYTES
    assert instructions == ["AVX2", "scalar", "AVX2"]
    trial, = json.loads(succeeded(steps["sftest"]))["trials"]
    assert trial["gb_per_s"] > 0 and trial.get("sf_eviction_rate") is None


def succeeded(step):
    assert step.status == 0, step.err
    return step.out


def failed(step, status, *words):
    assert step.status == status and all(word in step.err for word in words), step


def check_topology(steps):
    topology = json.loads(succeeded(steps["topology"]))
    assert topology["identity"] == "GenuineIntel-6-55-4"
    assert [each["cpus"] for each in topology["per_socket"]] == ["0-1", "2-3"]
    assert [each["ranges"] for each in topology["per_node"]] == [
        [["0x0", hex(NODE_BYTES)]], [[hex(NODE_BYTES), hex(2 * NODE_BYTES)]]]
    assert json.loads(succeeded(steps["capture"]))["per_node"] == topology["per_node"]


def check_registers(steps):
    node_and_cpu = ["0x0", "0x1", "0x1002", "0x1003"]  # what Linux keeps in TSC_AUX
    assert succeeded(steps["read_msrs"]).split() == node_and_cpu
    assert succeeded(steps["write_msr"]).split() == [*node_and_cpu[:3], "0x5afe"]
    assert succeeded(steps["locked_read"]).split() == node_and_cpu

    failed(steps["refused_dev_mem"], 1, "Operation not permitted", "iomem=relaxed")
    assert succeeded(steps["write_config"]).split() == ["5a"]  # through libpci instead

    failed(steps["write_while_off"], 1, "MSR 0xc0000103 on CPU 3", "allow_writes=off")
    failed(steps["locked_write"], 1, "MSR 0xc0000103 on CPU 3", "kernel lockdown forbids")
    failed(steps["locked_config"], 1, "0000:00:1f.3", "kernel lockdown forbids")
    failed(steps["locked_dev_mem"], 1, "/dev/mem", "kernel lockdown forbids")


def complaints(step):
    assert step.status in (0, 3), step.err
    return {key: check["detail"] for key, check in json.loads(step.out)["checks"].items()
            if check["state"] != "ok"}


def check_doctor(steps):
    found = complaints(steps["user_without_module"])
    assert "/dev/cpu/0/msr: No such file" in found["msr_driver"]
    assert "modprobe msr" in found["msr_driver"] and "perf_event_paranoid" in found["perf_event"]
    assert "sudo" in found["pci_config"] and "sudo" in found["dev_mem"]
    assert "CAP_SYS_ADMIN" in found["frame_numbers"]

    found = complaints(steps["doctor"])
    assert not {"processor", "bare_metal", "msr_driver", "msr_privilege", "read"} & {*found}
    assert steps["doctor"].status == 3 and "failed its read-back" in found["write"]
    found = complaints(steps["one_socket"])
    assert "socket 0 is outside this cpuset; the allowed CPUs are 2-3" in found["cpuset"]

    found = complaints(steps["locked_doctor"])
    assert {"no_lockdown", "dev_mem", "cha"} <= {*found} and "read" not in found


def check_refusals(steps):
    causes = {"no_module": "modprobe msr", "not_root": "only root", "read_back": "read-back",
              "writes_off": "allow_writes=off", "lockdown": "kernel lockdown"}
    for name, words in causes.items():
        failed(steps[name], 3, words)
        assert [other for other in causes if causes[other] in steps[name].err] == [name]
    assert succeeded(steps["maps"]) == ""


def check_offline_cpu(steps):
    messages = succeeded(steps["lose_cpu"]).splitlines()
    assert len(messages) == 4 and all("CPU 3" in line and "offline" in line for line in messages)
    failed(steps["offline"], 3, "CPU 3 is offline")
    assert json.loads(succeeded(steps["topology_offline"]))["online"] == "0-2"
