"""Doctor, topology, identity and capture on this computer, the simulator and small roots."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from captures import make_root
from harness import need, need_root, run, run_json

SKYLAKE = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nstepping\t: 4\n"
SYSINFO = ("Manufacturer:         IBM\nType:                 3906\n"
           "Model Capacity:       704              00000000\n"
           "Model:                704              M03\n")
SAMPLING = "CPU-MF: Sampling facility: min_rate=18228 max_rate=170650536 cpu_speed=5208\n"
COUNTING = "CPU-MF: Counter facility: version=3.5 authorization=002f\n"


def identity_of(folder, files, **options):
    return run("sfinfo", "identity", "--sysroot", make_root(folder, files), **options).stdout


@pytest.mark.parametrize("sysinfo, levels, expected", [
    (SYSINFO, SAMPLING + COUNTING, "IBM,3906,704,M03,3.5,002f"),
    (SYSINFO, "VM: z/VM version=7.1\n" + COUNTING + SAMPLING, "IBM,3906,704,M03,3.5,002f"),
    (SYSINFO, SAMPLING, "IBM,3906,704,M03"),
    (SYSINFO, "CPU-MF: Counter facility: version=3.5\n", "IBM,3906,704,M03"),
    (SYSINFO, "CPU-MF: Counter facility: authorization=002f\n", "IBM,3906,704,M03"),
    (SYSINFO.replace("M03", ""), COUNTING, "IBM,3906,704,3.5,002f"),
    ("\ufeff" + SYSINFO.replace("\n", "\r\n"), "\ufeff" + COUNTING.replace("\n", "\r\n"),
     "IBM,3906,704,M03,3.5,002f"),
])
def test_ibm_zs_counter_facility_is_named_only_if_whole(tmp_path, sysinfo, levels, expected):
    files = {"proc/sysinfo": sysinfo, "proc/service_levels": levels}
    assert identity_of(tmp_path, files) == expected + "\n"


def test_a_files_text_cannot_steer_the_terminal(tmp_path):
    files = {"proc/cpuinfo": SKYLAKE.replace("Genuine", "\x1b[2J").encode() + b"model name: \xff\n"}
    assert identity_of(tmp_path, files) == "\\x1b[2JIntel-6-55-4\n"
    assert "\x1b" not in run("sfinfo", "--sysroot", tmp_path, status=3).stdout
    assert run_json("sfinfo", "identity", "--sysroot", tmp_path)["name"] == "\\xff"


@pytest.mark.parametrize("command", ["doctor", "topology", "identity"])
def test_a_folder_that_is_no_capture_is_never_taken_for_this_machine(tmp_path, command):
    for folder in tmp_path, tmp_path / "absent", "":
        done = run("sfinfo", command, "--sysroot", folder, status=2)
        assert done.stdout == "" and str(folder) in done.stderr


def test_a_capture_without_cpus_has_no_topology(tmp_path):
    make_root(tmp_path, {"proc/cpuinfo": SKYLAKE})
    assert "no topology" in run("sfinfo", "topology", "--sysroot", tmp_path, status=2).stderr
    make_root(tmp_path, {"sys/devices/system/cpu/kernel_max": "8191\n"})
    assert "no topology" in run("sfinfo", "topology", "--sysroot", tmp_path, status=2).stderr


def test_doctor_reports_everything_that_is_wrong_in_one_run(tmp_path):
    make_root(tmp_path, {"proc/cpuinfo": SKYLAKE + "flags\t: fpu hypervisor\n",
                         "sys/kernel/security/lockdown": "none [integrity] confidentiality\n",
                         "sys/module/msr/parameters/allow_writes": "off\n"})
    report = run("sfinfo", "--sysroot", tmp_path, status=3).stdout
    missing = re.findall(r"^MISSING.*(?:\n .*)*", report, re.M)
    remedies = ["bare metal is needed", "echo on > /sys/module/msr/parameters", "--access perf"]
    assert len(missing) == 3 and all(map(str.__contains__, missing, remedies))


def test_this_machine_agrees_with_lscpu():
    need(shutil.which("lscpu"), "lscpu")
    table = subprocess.check_output(["lscpu", "-p=SOCKET,CORE,CPU"], text=True)
    rows = [line.split(",") for line in table.splitlines() if not line.startswith("#")]
    topology = run_json("sfinfo", "topology")
    assert [topology[key] for key in ("sockets", "cores", "online_cpus")] == [
        len(set(values)) for values in zip(*rows)]


def test_this_machines_identity_is_in_perfs_form():
    fields = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    need("cpu family" in fields, "an x86 processor")
    assert run("sfinfo", "identity").stdout == "{}-{}-{:X}-{:X}\n".format(
        fields["vendor_id"], *(int(fields[key]) for key in ("cpu family", "model", "stepping")))


def test_openmps_binding_does_not_narrow_the_allowed_cpus():
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    bound = {**os.environ, "OMP_PROC_BIND": "true", "OMP_PLACES": "threads(1)"}
    assert run_json("sfinfo", "topology", env=bound) == run_json("sfinfo", "topology")


def test_under_taskset_the_other_cpus_are_outside_the_cpuset_and_still_online(tmp_path):
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    cpu = max(os.sched_getaffinity(0))
    confined = {"preexec_fn": lambda: os.sched_setaffinity(0, {cpu})}
    topology = run_json("sfinfo", "topology", **confined)
    assert (topology["allowed"], topology["online_cpus"]) == (str(cpu), os.cpu_count())

    run("sfinfo", "capture", tmp_path / "out", **confined)
    assert run_json("sfinfo", "topology", "--sysroot", tmp_path / "out")["allowed"] == str(cpu)


def test_a_simulated_machine_is_ready_and_says_what_it_is():
    machine = ["--machine", "sim:skx24,sockets=2"]
    doctor = run_json("sfinfo", *machine, "--write")
    assert (doctor["simulated"], doctor["ready"], doctor["access"]) == (True, True, "direct")
    assert doctor["checks"]["write"]["state"] == doctor["checks"]["read"]["state"] == "ok"
    topology = run_json("sfinfo", "topology", *machine)
    assert (topology["sockets"], topology["cores"]) == (2, 48)
    assert [(each["slices"], each["channels"]) for each in topology["per_socket"]] == [(24, 6)] * 2
    for command in "doctor", "topology", "identity":
        assert "simulated" in run("sfinfo", command, *machine).stdout


@pytest.mark.parametrize("part, slices", [("skx", 24), ("icx", 32), ("spr", 56)])
def test_every_socket_has_a_tile_mask_of_its_own(part, slices):
    topology = run_json("sfinfo", "topology", f"--machine=sim:{part}{slices},sockets=4")
    masks = {int(each["tile_mask"], 16) for each in topology["per_socket"]}
    assert [mask.bit_count() for mask in masks] == [slices] * 4


def test_doctor_shows_the_access_path_in_use():
    assert "Access path: perf\n" in run("sfinfo", "--machine=sim:icx40", "--access=perf").stdout
    assert run_json("sfinfo", "--machine=sim:icx40,lockdown=1,perf=0", status=3)["access"] is None


@pytest.mark.parametrize("site, access", [
    ("perf=0", "direct"), ("msr=safe", "msr-safe"), ("lockdown=1", "perf"), ("msr=none", "perf")])
@pytest.mark.parametrize("part", ["hsx12", "skx28", "icx40", "spr60", "gnr120"])
def test_each_generation_is_ready_through_whatever_path_the_site_leaves(part, site, access):
    doctor = run_json("sfinfo", "--write", "--machine", f"sim:{part},{site}")
    assert doctor["access"] == access and doctor["checks"]["write"]["state"] == "ok"
    assert "missing" not in [check["state"] for check in doctor["checks"].values()]


def test_a_forced_path_that_cannot_serve_still_gets_the_whole_report():
    doctor = run_json("sfinfo", "--machine=sim:skx24,lockdown=1", "--access=direct", status=3)
    assert doctor["access"] is None and "lockdown" in doctor["checks"]["cha"]["detail"]
    assert doctor["checks"]["perf_event"]["state"] == "ok"


def test_doctor_writes_only_when_asked_and_tells_a_refused_write_from_a_refused_read():
    checks = run_json("sfinfo", "--machine=sim:skx24,fault=refuse-write:1")["checks"]
    assert "write" not in checks
    checks = run_json("sfinfo", "--machine=sim:skx24,fault=refuse-write:1", "--write",
                      status=3)["checks"]
    assert (checks["read"]["state"], checks["write"]["state"]) == ("ok", "missing")


def test_a_capture_of_this_machine_replays_its_topology_and_its_findings(tmp_path):
    root = tmp_path / "a [strange] {name,*}"
    run("sfinfo", "capture", root)
    run("sfinfo", "capture", tmp_path / "copy", "--sysroot", root)
    live = run_json("sfinfo", "topology")
    for replayed in root, tmp_path / "copy":
        topology = run_json("sfinfo", "topology", "--sysroot", replayed)
        for key in "identity", "sockets", "cores", "online", "allowed", "l2_bytes", "l3_bytes":
            assert topology[key] == live[key]
        assert topology["per_node"][0]["ranges"] == live["per_node"][0]["ranges"]

    recorded = json.loads((root / "sfinfo/doctor.json").read_text())["checks"]
    assert recorded["msr_driver"] == run_json("sfinfo", status=None)["checks"]["msr_driver"]
    assert run_json("sfinfo", "--sysroot", root, status=None)["checks"] == recorded


def test_findings_from_a_newer_sfkit_are_ignored_with_a_word(tmp_path):
    record = {"format_version": 2, "checks": {"cha": {"state": "missing"}}}
    make_root(tmp_path, {"proc/cpuinfo": SKYLAKE, "sfinfo/doctor.json": json.dumps(record)})
    assert "newer sfkit" in run("sfinfo", "--sysroot", tmp_path).stderr


def test_a_capture_leaves_out_names_and_serial_numbers(tmp_path):
    run("sfinfo", "capture", tmp_path / "root")
    make_root(tmp_path / "root", {
        "proc/cpuinfo": SKYLAKE + "Serial\t\t: SECRET\n",
        "proc/iomem": "01000000-01e01d31 : SECRET code\n",
        "proc/sys/kernel/hostname": "SECRET\n",
        "proc/sys/kernel/random/boot_id": "SECRET\n",
        "sys/class/dmi/id/product_serial": "SECRET\n",
        "sys/devices/system/cpu/cpu0/topology/ppin": "SECRET\n",
        "sys/bus/pci/devices/0000:77:00.0/config": "SECRET\n",
        "sys/bus/pci/devices/0000:77:00.0/vendor": "0x8086\n",
        "sys/bus/pci/devices/0000:77:00.0/device": "0x1572\n",
        "sys/bus/pci/devices/0000:77:00.0/class": "0x020000\n",
        "sys/bus/pci/devices/0000:77:00.0/vpd": "SECRET\n"})
    run("sfinfo", "capture", tmp_path / "out", "--sysroot", tmp_path / "root")
    saved = "".join(path.read_text(errors="replace") for path in (tmp_path / "out").rglob("*")
                    if path.is_file())
    assert "GenuineIntel" in saved and "0x1572" in saved and "SECRET" not in saved
    assert not re.search(rf'^"?{re.escape(socket.gethostname())}"?$', saved, re.M)


def test_a_capture_never_writes_into_a_folder_that_exists(tmp_path):
    assert "needs a new folder" in run("sfinfo", "capture", tmp_path, status=2).stderr
    run("sfinfo", "capture", tmp_path / "simulated", "--machine=sim:skx24", status=2)
    assert list(tmp_path.iterdir()) == []


def test_under_sudo_the_callers_paths_get_the_callers_rights():
    need_root()
    sudo = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    with tempfile.TemporaryDirectory() as name:
        folder = make_root(Path(name), {"proc/cpuinfo": SKYLAKE})
        run("sfinfo", "identity", "--sysroot", folder, env=sudo, status=2)
        run("sfinfo", "capture", folder / "out", env=sudo, status=2)
        folder.chmod(0o777)
        run("sfinfo", "capture", folder / "out", env=sudo)
        assert {path.stat().st_uid for path in (folder / "out").rglob("*")} == {65534}
