"""A private mount namespace in which this computer is a Skylake-SP whose registers are simulated.

The tools run there on their host path. tests/fuse/devices.c serves the registers.
"""

import collections
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, need, need_root, tool

SLICES = 4
# Two CPUs, where we may use two that are not the same simulated one.
CPUS = sorted({cpu % SLICES: cpu for cpu in os.sched_getaffinity(0)}.values())[:2]

CPUINFO = """\
processor\t: 0
vendor_id\t: GenuineIntel
cpu family\t: 6
model\t\t: 85
model name\t: Simulated Xeon behind FUSE
stepping\t: 4
flags\t\t: fpu msr
"""

# A /dev and a /run of its own, so that nothing is made in the real ones and no real register,
# PMU or lock is within reach.
FURNISH = """
cd "$1"
mount -t tmpfs none dev
for name in null zero full urandom; do
    touch dev/$name
    mount --bind /dev/$name dev/$name
done
mkdir dev/cpu dev/shm
mount --bind "served/$2" dev/cpu
mount --rbind dev /dev
mount --bind served/pci /sys/bus/pci/devices
mount --bind cpuinfo /proc/cpuinfo
for folder in /run /sys/bus/event_source/devices /sys/kernel/security /sys/module; do
    if [ -d $folder ]; then mount -t tmpfs -o mode=755 none $folder; fi
done
"""

CORE_CONTROLS = [0x186, 0x187, 0x188, 0x189, 0x1a4, 0x38d, 0x38f]
UNCORE_CONTROLS = [0x700] + [0xe00 + 0x10 * box + i for box in range(SLICES) for i in range(7)]

Status = collections.namedtuple("Status", "digest writes batches")


class Rig:
    def __init__(self, pid, folder):
        self.enter = ["nsenter", f"--target={pid}", "--mount", f"--wdns={folder}"]
        self.root = Path(f"/proc/{pid}/root")
        self.served = self.path(folder / "served")
        self.started = []

    def path(self, inside):
        return self.root / Path(inside).relative_to("/")

    def shell(self, script, *arguments):
        return subprocess.run([*self.enter, "sh", "-ec", script, "sh", *map(str, arguments)],
                              check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout

    def start(self, name, *arguments):
        command = [*self.enter, "taskset", "-c", ",".join(map(str, CPUS)), tool(name),
                   *map(str, arguments)]
        self.started.append(subprocess.Popen(command, stdout=subprocess.PIPE,
                                             stderr=subprocess.PIPE, text=True))
        return self.started[-1]

    def run(self, name, *arguments, status=0):
        """Like harness.run(). A negative status is death by that signal."""
        process = self.start(name, *arguments)
        out, err = process.communicate(timeout=120)
        assert status is None or process.returncode == status, f"exit {process.returncode}\n{err}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def rdmsr(self, number):
        return int(self.shell('rdmsr -p "$1" "$2"', CPUS[0], number), 16)

    def wrmsr(self, number, value):
        self.shell('wrmsr -p "$1" "$2" "$3"', CPUS[0], number, value)

    def witness(self):
        """Every control MSR as rdmsr sees it, and the simulator's digest, which also covers PCI."""
        names = [(cpu, number) for cpu in CPUS for number in CORE_CONTROLS]
        names += [(CPUS[0], number) for number in UNCORE_CONTROLS]
        values = self.shell("\n".join(f"rdmsr -p {cpu} {number}" for cpu, number in names)).split()
        seen = {f"{number:#x} on CPU {cpu}": value for (cpu, number), value in zip(names, values)}
        return seen | {"digest": self.status().digest}

    def counts(self):
        """Every counter MSR as rdmsr sees it."""
        numbers = [*range(0xc1, 0xc5), *range(0x309, 0x30c)]
        numbers += [0xe08 + 0x10 * box + n for box in range(SLICES) for n in range(4)]
        return self.shell("\n".join(f"rdmsr -p {CPUS[0]} {number}" for number in numbers))

    def status(self):
        return Status(*map(int, (self.served / "status").read_text().split()))

    def trap(self, nth, signal=0):
        """Refuses the nth write from now, or sends its writer a signal just after it."""
        (self.served / "trap").write_text(f"{nth} {int(signal)}")

    def journals(self):
        return list(self.path("/run/sfkit").glob("*journal*"))


@contextlib.contextmanager
def mounted(folder, driver="msr", keys="watchdog=0"):
    """`driver` is "msr" or "safe"; `keys` are the simulated machine's."""
    need_root()
    need(os.path.exists("/dev/fuse") and shutil.which("rdmsr"), "/dev/fuse and msr-tools")
    packages = Path("/sys/devices/system/cpu").glob("cpu*/topology/physical_package_id")
    need(len({path.read_text() for path in packages}) == 1, "a computer with one socket")
    for name in "served", "dev":
        (folder / name).mkdir()
    (folder / "cpuinfo").write_text(CPUINFO)

    command = ["unshare", "--mount", "--propagation=private", BUILD / "tests/fuse/devices",
               f"sim:skx{SLICES},{keys}", folder / "served", str(os.sysconf("SC_NPROCESSORS_CONF"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        rig = Rig(server.pid, folder)
        try:
            assert server.stdout.readline() == "ready\n"
            rig.shell(FURNISH, folder, driver)
            yield rig
        finally:
            for process in rig.started:
                with process:
                    process.kill()
            server.terminate()
    assert server.returncode in (0, 8), "the server failed"  # 8 is libfuse's "ended by a signal"
