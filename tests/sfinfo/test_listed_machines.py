"""Machines known only from udev's or perf's listings. The test supplies the rest of a sysroot."""

import re

import pytest
from captures import make_root
from harness import data, run, run_json

PMUS = "sys/bus/event_source/devices"


def one_core_a_socket(sockets):
    files = {"sys/devices/system/cpu/online": f"0-{sockets - 1}\n", "proc/version": ""}
    for cpu in range(sockets):
        folder = f"sys/devices/system/cpu/cpu{cpu}/topology"
        files[f"{folder}/physical_package_id"] = f"{cpu}\n"
        files[f"{folder}/core_cpus"] = files[f"{folder}/package_cpus"] = f"{1 << cpu:08x}\n"
    return files


def udev_root(folder, name, sockets, with_pmus):
    listing = data(f"machines/{name}/udevadm-excerpt.txt").read_text()
    files = one_core_a_socket(sockets)
    files["sys/devices/system/cpu/modalias"] = re.search(r"MODALIAS=((?:x86)?cpu:.*)", listing)[1]
    for vendor, device, slot in re.findall(r"PCI_ID=(.*):(.*)\nE: PCI_SLOT_NAME=(.*)", listing):
        for file, value in ("vendor", vendor), ("device", device), ("class", "0"):
            files[f"sys/bus/pci/devices/{slot}/{file}"] = f"0x{value}\n"
    for number, pmu in enumerate(re.findall(r"^P: /devices/(uncore\w*)$", listing, re.M)):
        if with_pmus:
            files[f"{PMUS}/{pmu}/type"] = f"{number + 20}\n"
    return make_root(folder, files)


def boxes(root):
    sockets = run_json("sfinfo", "topology", "--sysroot", root)["per_socket"]
    return [(socket["slices"], socket["channels"]) for socket in sockets]


def test_broadwells_four_channels_are_found_on_pci_without_the_kernels_pmus(tmp_path):
    root = udev_root(tmp_path, "bdw-2s-udev", 2, with_pmus=False)
    assert [channels for _, channels in boxes(root)] == [4, 4]


def test_a_damaged_pci_listing_is_named(tmp_path):
    root = udev_root(tmp_path, "bdw-2s-udev", 2, with_pmus=False)
    (root / "sys/bus/pci/devices/stray").mkdir()
    assert "stray is not named after" in run("sfinfo", "topology", "--sysroot", root).stderr


@pytest.mark.parametrize("name, generation, slices", [
    ("bdw-2s-udev", "Broadwell-EP", 18),
    ("emr-2s-udev", "Emerald Rapids", 60),
])
def test_the_kernels_pmus_give_the_slices(tmp_path, name, generation, slices):
    root = udev_root(tmp_path, name, 2, with_pmus=True)
    assert run_json("sfinfo", "--sysroot", root)["generation"] == generation
    assert [found for found, _ in boxes(root)] == [slices, slices]


def test_sandy_bridges_pmus_and_functions_are_not_taken_for_a_later_xeons(tmp_path):
    root = udev_root(tmp_path, "snb-4s-udev", 4, with_pmus=True)
    assert boxes(root) == [(None, None)] * 4
    processor = run_json("sfinfo", "--sysroot", root, status=3)["checks"]["processor"]
    assert "family 6, model 45, stepping unknown" in processor["detail"]


def test_a_xeon_w_has_as_many_slices_as_cha_pmus(tmp_path):
    listing = data("machines/skx-1s-w2135-pmus/pmu-mappings.txt").read_text()
    files = one_core_a_socket(1)
    files["proc/cpuinfo"] = "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 85\nstepping: 4\n"
    for number, pmu in re.findall(r'type: (\d+)\n *name: "(.*)"', listing):
        files[f"{PMUS}/{pmu}/type"] = number
    assert boxes(make_root(tmp_path, files))[0][0] == 6


def test_each_socket_has_the_slices_of_its_own_mask_and_the_channels_of_its_own_buses(tmp_path):
    """Uboxes on buses 00 and e0, and 18 CHA functions for 14 slices, as on real workstations."""
    functions = {"00:08.0": 0x2014, "e0:08.0": 0x2014, "16:1e.3": 0x2083, "e4:1e.3": 0x2083,
                 "5a:0a.2": 0x2042, "5a:0a.6": 0x2046, "5a:0b.2": 0x204a, "f0:0c.2": 0x2042}
    functions |= {f"16:{8 + i // 8:02x}.{i % 8}": 0x208d for i in range(18)}
    files = one_core_a_socket(2)
    files["proc/cpuinfo"] = "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 85\nstepping: 4\n"
    for slot, device in functions.items():
        for file, value in ("vendor", 0x8086), ("device", device), ("class", 0):
            files[f"sys/bus/pci/devices/0000:{slot}/{file}"] = f"{value:#x}\n"
    for bus, mask in ("16", 0x17f6f), ("e4", 0xfff):
        config = bytes(0x9c) + mask.to_bytes(4, "little")
        files[f"sys/bus/pci/devices/0000:{bus}:1e.3/config"] = config
    assert boxes(make_root(tmp_path, files)) == [(14, 3), (12, 1)]
