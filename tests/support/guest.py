"""Boots Debian's kernel in QEMU with our binaries, and runs a list of shell commands in it."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, ROOT, need

KERNEL = ROOT / "build" / "qemu"
NODE_BYTES = 256 << 20

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t securityfs security /sys/kernel/security
chmod 755 /
chmod 1777 /tmp
cd /tmp
step() {
    sh -c "$2" >/out 2>/err
    echo "<<$1 $?>>$(cat /out)<<stderr>>$(cat /err)<<end>>" >/dev/ttyS1
}
. /steps
stty -F /dev/ttyS1 -echo  # waits until the port has drained
poweroff -f
"""


class Step(NamedTuple):
    status: int
    out: str
    err: str


def make_initramfs(folder, steps):
    root = folder / "root"
    for name in "bin", "dev", "etc", "proc", "run", "sys", "tmp":
        (root / name).mkdir(parents=True)
    programs = [shutil.which("busybox"), BUILD / "tests/qemu/guest", *(BUILD / "bin").iterdir()]
    for program in programs:
        shutil.copy(program, root / "bin")
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", linked)):
        (root / Path(library).parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(library, f"{root}{library}")

    shutil.copy(KERNEL / "msr.ko", root)
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n")
    (root / "steps").write_text(
        "".join(f"step {name} {shlex.quote(command)}\n" for name, command in steps.items()))
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs", shell=True, cwd=root,
                   check=True)


def boot(folder, cpu, steps, kernel_options="", qemu_options=()):
    """Two sockets of two cores, each with a NUMA node. Gives each step's result by its name."""
    for program in "qemu-system-x86_64", "busybox", "cpio", "apt-get":
        need(shutil.which(program), program)
    got = subprocess.run([ROOT / "tests/qemu/get-kernel", KERNEL], capture_output=True, text=True)
    need(got.returncode == 0, f"Debian's kernel: {got.stderr}")
    make_initramfs(folder, steps)

    nodes = [word for node in (0, 1) for word in (
        "-object", f"memory-backend-ram,id=m{node},size={NODE_BYTES}",
        "-numa", f"node,nodeid={node},memdev=m{node},cpus={2 * node}-{2 * node + 1}")]
    done = subprocess.run(
        ["qemu-system-x86_64", "-accel", "tcg,thread=single", "-nodefaults", "-nic", "none",
         "-display", "none", "-no-reboot", "-M", "q35", "-cpu", cpu,
         "-smp", "4,sockets=2,cores=2", "-m", f"{2 * NODE_BYTES}B", *nodes, *qemu_options,
         "-serial", "file:console", "-serial", "file:results",
         "-kernel", KERNEL / "vmlinuz", "-initrd", "initramfs",
         "-append", f"console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests "
                    f"no_timer_check {kernel_options}"],
        cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr

    found = re.findall(r"<<(\w+) (\d+)>>(.*?)<<stderr>>(.*?)<<end>>",
                       (folder / "results").read_text(errors="replace"), re.DOTALL)
    results = {name: Step(int(status), out, err) for name, status, out, err in found}
    assert list(results) == list(steps), (folder / "console").read_text(errors="replace")
    return results
