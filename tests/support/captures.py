"""The published captures of machines, unpacked on demand."""

import os
import subprocess

from harness import data

# Most of a capture's files, which take seconds to unpack and which neither hwloc nor libpci reads.
UNUSED = ["power", "cpuidle", "thermal_throttle", "cpufreq", "hotplug", "msi_irqs", "uevent",
          "*/system/memory/memory[0-9]*"]


def unpack(name, folder):
    """Gives the folder that stands for "/", or the one with a CPUID dump's files."""
    archive, = (path for path in data(f"machines/{name}").iterdir() if path.suffix != ".txt")
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder, "--no-same-permissions",
                    *(f"--exclude={pattern}" for pattern in UNUSED)], check=True)
    while not any((folder / mark).exists() for mark in ("sys", "pu0")):
        folder, = folder.iterdir()
    return folder


def replay(name, folder):
    """The options and the environment with which sfinfo describes that machine."""
    xml = next(data(f"machines/{name}").glob("*.xml"), None)
    if xml:
        return [], {**os.environ, "HWLOC_XMLFILE": str(xml)}
    root = unpack(name, folder)
    if name.endswith("-cpuid"):
        return [], {**os.environ, "HWLOC_CPUID_PATH": str(root), "HWLOC_COMPONENTS": "x86,stop"}
    return ["--sysroot", root], dict(os.environ)


def make_root(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
