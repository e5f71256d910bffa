"""Every published capture against SOURCES.md, whose facts other programs read from it."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from captures import make_root, replay
from harness import data, run, run_json


class Facts(NamedTuple):
    identity: str
    generation: str | None
    sockets: int
    numa_nodes: int
    cores: int
    online: str
    l2_kib: int | None
    missing: tuple = ()


UNSUPPORTED = ("processor",)
GUEST = ("processor", "bare_metal")
MACHINES = {
    "skx-2s-4108": Facts("GenuineIntel-6-55-4", "Skylake-SP", 2, 2, 16, "0-31", 1024),
    "skx-2s-6140-cpuid": Facts("GenuineIntel-6-55-4", "Skylake-SP", 2, 1, 36, "0-71", 1024),
    "clx-2s-6230-snc": Facts("GenuineIntel-6-55-7", "Cascade Lake", 2, 4, 40, "0-79", 1024),
    "clx-2s-6230r-pci": Facts("GenuineIntel-6-55-7", "Cascade Lake", 2, 2, 52, "0-103", 1024),
    "clx-ap-4die": Facts("GenuineIntel-6-55-6", "Cascade Lake", 4, 4, 96, "0-191", 1024),
    "xeon-2s-snc-pmem": Facts("GenuineIntel-6-55", "Skylake-SP", 2, 6, 56, "0-111", 1024),
    "xeon-4s-144cpu": Facts("GenuineIntel-6-55", "Skylake-SP", 4, 4, 72, "0-143", 1024),
    "icx-2s-5320": Facts("GenuineIntel-6-6A-6", "Ice Lake-SP", 2, 2, 52, "0-103", 1280),
    "spr-2s-max9460-cpuid":
        Facts("GenuineIntel-6-8F-8", "Sapphire Rapids", 2, 1, 80, "0-159", 2048),
    "hsw-2s-cpu0-offline": Facts("GenuineIntel-6-3F-2", "Haswell-EP", 2, 1, 17, "4-20", 256),
    "hsw-2s-pci": Facts("GenuineIntel-6-3F-2", "Haswell-EP", 2, 2, 24, "0-47", 256),
    "ivb-12s-cpuid": Facts("GenuineIntel-6-3E-4", None, 12, 1, 96, "0-191", 256, UNSUPPORTED),
    "snb-2s-pci-config": Facts("GenuineIntel-6-2D-7", None, 2, 2, 16, "0-15", 256, UNSUPPORTED),
    "clx-vm": Facts("GenuineIntel-6-55-7", "Cascade Lake", 2, 1, 2, "0-1", 4096, ("bare_metal",)),
    "vm-multidie": Facts("GenuineIntel-6-6-3", None, 4, 16, 32, "0-63", 4096, (*GUEST, "dies")),
    "vm-pci-domain-10000": Facts("GenuineIntel-6-5E-3", None, 2, 1, 2, "0-1", 4096, GUEST),
    "rpl-hybrid-1370p": Facts("GenuineIntel-6-BA-2", None, 1, 1, 14, "0-19", 1280, UNSUPPORTED),
    "amd-2s-epyc7451": Facts("AuthenticAMD-23-1-2", None, 2, 8, 48, "0-95", 512, UNSUPPORTED),
    "amd-4s-cpuset": Facts("AuthenticAMD-16-9-1", None, 4, 8, 32, "0-31", 512, UNSUPPORTED),
    "arm-2s-128cpu": Facts("0x00000000481fd010", None, 2, 4, 128, "0-127", 512, UNSUPPORTED),
    "s390-lpar-z13": Facts("IBM,2964,703,N96", None, 2, 1, 8, "0-7", 2048, UNSUPPORTED),
    "s390-lpar-z196": Facts("IBM,2817,721,M49", None, 7, 1, 17, "1-5,8-19", None, UNSUPPORTED),
    "s390-zvm": Facts("IBM,2817,703,M32", None, 4, 1, 4, "0-3", None, GUEST),
}


@pytest.fixture(scope="module")
def sfinfo():
    """Runs sfinfo on a capture, unpacked once and in memory: a disk is slow with 80,000 files."""
    folder, ways = Path(tempfile.mkdtemp(prefix="sfkit-captures-", dir="/dev/shm")), {}

    def on(name, *arguments, runner=run_json, **options):
        if name not in ways:
            ways[name] = replay(name, folder / name)
        return runner("sfinfo", *arguments, *ways[name][0], env=ways[name][1], **options)

    yield on
    shutil.rmtree(folder)


def column(rows, key):
    return [row[key] for row in rows]


def test_every_topology_in_sources_is_listed_here():
    table = data("machines/SOURCES.md").read_text()
    assert set(re.findall(r"^\| (\S+) \| (?:fsroot|cpuid|xml)\b.*\d", table, re.M)) == {*MACHINES}


@pytest.mark.parametrize("name", MACHINES)
def test_a_capture_gives_its_published_counts_identity_and_verdict(sfinfo, name):
    facts = MACHINES[name]
    topology = sfinfo(name, "topology")
    ranges = [[int(end) for end in part.split("-")] for part in facts.online.split(",")]
    assert topology["simulated"] is False
    assert topology["online_cpus"] == sum(last - first + 1 for first, last in ranges)
    assert topology["l2_bytes"] == (facts.l2_kib and facts.l2_kib * 1024)
    for key in "identity", "sockets", "numa_nodes", "cores", "online":
        assert topology[key] == getattr(facts, key), key
    assert sum(column(topology["per_socket"], "cores")) == facts.cores

    doctor = sfinfo(name, "doctor", status=3 if facts.missing else 0)
    missing = {key for key, check in doctor["checks"].items() if check["state"] == "missing"}
    assert (doctor["generation"], missing) == (facts.generation, {*facts.missing})
    assert doctor["ready"] is (False if facts.missing else None)
    assert doctor["access"] is None


@pytest.mark.parametrize("name, words", [
    ("ivb-12s-cpuid", ["E5-4620 v2", "GenuineIntel, family 6, model 62, stepping 4"]),
    ("snb-2s-pci-config", ["E5-2680", "GenuineIntel, family 6, model 45, stepping 7"]),
    ("rpl-hybrid-1370p", ["hybrid", "i7-1370P", "GenuineIntel, family 6, model 186, stepping 2"]),
    ("amd-2s-epyc7451", ["EPYC 7451", "AuthenticAMD, family 23, model 1, stepping 2"]),
    ("amd-4s-cpuset", ["6134", "AuthenticAMD, family 16, model 9, stepping 1"]),
    ("arm-2s-128cpu", ["implementer 0x48, part 0xd01"]),
    ("s390-lpar-z13", ["IBM Z type 2964"]),
    ("vm-multidie", ["2 dies", "family 6, model 6, stepping 3"]),
])
def test_doctor_names_an_unsupported_processor(sfinfo, name, words):
    report = sfinfo(name, runner=run, status=3).stdout
    complaints = report[report.index("MISSING"):]
    assert [word for word in ["not supported", *words] if word not in complaints] == []


def test_a_guest_that_shows_a_xeon_is_told_that_bare_metal_is_needed(sfinfo):
    done = sfinfo("clx-vm", runner=run, status=3)
    assert "virtual machine" in done.stdout and "bare metal is needed" in done.stdout
    assert "bare metal" in done.stderr
    assert column(sfinfo("clx-vm", "topology")["per_socket"], "slices") == [None, None]


@pytest.mark.parametrize("name", ["clx-2s-6230r-pci", "hsw-2s-pci"])
def test_a_pci_capture_gives_each_sockets_six_channels(sfinfo, name):
    assert column(sfinfo(name, "topology")["per_socket"], "channels") == [6, 6]


def test_slices_are_not_guessed_from_cores_or_from_cha_functions(sfinfo):
    assert column(sfinfo("clx-2s-6230r-pci", "topology")["per_socket"], "slices") == [None, None]


def test_clusters_are_kept_apart_from_sockets(sfinfo):
    topology = sfinfo("clx-2s-6230-snc", "topology")
    assert column(topology["per_node"], "socket") == [0, 1, 0, 1]
    assert column(topology["per_socket"], "clusters") == [2, 2]
    assert topology["per_socket"][0]["cpus"] == ",".join(map(str, range(0, 80, 2)))
    assert "Sub-NUMA clustering is on" in sfinfo("clx-2s-6230-snc", "topology", runner=run).stdout


def test_persistent_memory_is_no_sockets_cluster(sfinfo):
    topology = sfinfo("xeon-2s-snc-pmem", "topology")
    assert column(topology["per_node"], "socket") == [0, 1, 0, 1, None, None]
    assert column(topology["per_socket"], "clusters") == [2, 2]


def test_each_socket_is_read_from_an_online_cpu(sfinfo):
    topology = sfinfo("hsw-2s-cpu0-offline", "topology")
    assert column(topology["per_socket"], "reader_cpu") == [4, 5]


def test_cpus_outside_the_cpuset_are_not_called_offline(sfinfo):
    topology = sfinfo("amd-4s-cpuset", "topology")
    assert topology["allowed"] == "0-5"
    assert column(topology["per_socket"], "reader_cpu") == [0, None, None, None]
    detail = sfinfo("amd-4s-cpuset", status=3)["checks"]["cpuset"]["detail"]
    assert "socket 1 is outside this cpuset; the allowed CPUs are 0-5" in detail


def test_a_kernel_that_shows_dies_as_packages_makes_each_die_a_socket(sfinfo):
    assert column(sfinfo("clx-ap-4die", "topology")["per_socket"], "cores") == [24] * 4


@pytest.mark.parametrize("name", ["amd-4s-cpuset", "hsw-2s-cpu0-offline", "hsw-2s-pci",
                                  "vm-multidie", "s390-lpar-z196", "s390-zvm"])
def test_a_capture_of_a_capture_replays_the_same(sfinfo, tmp_path, name):
    sfinfo(name, "capture", tmp_path / "again")
    for command in "topology", "doctor":
        again = run_json("sfinfo", command, "--sysroot", tmp_path / "again", status=None)
        assert again == sfinfo(name, command, status=None)


def test_ibm_zs_serial_numbers_and_names_stay_out_of_a_capture(sfinfo, tmp_path):
    sfinfo("s390-zvm", "capture", tmp_path / "out")
    found = subprocess.run(["grep", "-rE", "12345|LPAR01|GUEST001|703", tmp_path / "out", "-oh"],
                           capture_output=True, text=True).stdout
    assert set(found.split()) == {"703"}


def test_cascade_lake_ap_is_refused_by_name_even_where_the_kernel_hides_its_dies(sfinfo, tmp_path):
    sfinfo("clx-vm", "capture", tmp_path / "root")
    make_root(tmp_path / "root", {
        "proc/cpuinfo": "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\n"
                        "model name : Intel(R) Xeon(R) Platinum 9242 CPU @ 2.30GHz\n"})
    dies = run_json("sfinfo", "--sysroot", tmp_path / "root", status=3)["checks"]["dies"]
    assert dies["state"] == "missing" and "Cascade Lake-AP" in dies["detail"]


def test_a_32_bit_pci_domain_is_captured_beside_domain_0(sfinfo, tmp_path):
    sfinfo("vm-pci-domain-10000", "capture", tmp_path / "out")
    devices = tmp_path / "out/sys/bus/pci/devices"
    assert len(list(devices.iterdir())) == 9
    assert (devices / "10000:00:04.0/vendor").read_text() == "0x1af4\n"
