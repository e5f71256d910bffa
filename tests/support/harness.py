"""What the command-line tests share: where things are, and running a tool."""

import contextlib
import fcntl
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SFKIT_BUILD", ROOT / "build"))
DATA = ROOT.parent / "shared" / "data"


def tool(name):
    return str(BUILD / "bin" / name)


def run(name, *arguments, status=0, timeout=300, **options):
    """Runs a tool and checks its exit status, unless that is None."""
    done = subprocess.run([tool(name), *map(str, arguments)], capture_output=True, text=True,
                          timeout=timeout, **options)
    assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stderr}"
    return done


def run_json(name, *arguments, **options):
    """The one object that a tool prints for --json."""
    return json.loads(run(name, *arguments, "--json", **options).stdout)


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def need(condition, what):
    """Skips the test, saying why. In CI nothing may be missing."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_root():
    need(os.geteuid() == 0, "root")


def data(name):
    need((DATA / name).exists(), f"../shared/data/{name}")
    return DATA / name


@contextlib.contextmanager
def huge_pages(count, kib=2048):
    """Has exactly `count` more huge pages reserved for a while, for one test at a time."""
    need_root()
    control = Path(f"/sys/kernel/mm/hugepages/hugepages-{kib}kB/nr_hugepages")
    with open("/run/lock/sfkit-tests-huge-pages", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = int(control.read_text())
        try:
            control.write_text(str(before + count))
            need(int(control.read_text()) == before + count, f"{count} pages of {kib} KiB")
            yield
        finally:
            control.write_text(str(before))
