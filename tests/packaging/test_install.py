"""What a user gets from a fresh clone: `make install`, and the Debian packages."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT

pytestmark = pytest.mark.once

TOOLS = ["sfinfo", "sfmap", "sfstat", "sftest"]
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("SFKIT_", "MAKE", "PYTEST_", "WERROR", "SANITIZE"))}


def call(*command, cwd=None, **settings):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True,
                          env={**ENVIRONMENT, **{k: str(v) for k, v in settings.items()}})
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def clone(folder):
    call("git", "clone", "--quiet", ROOT.as_uri(), folder / "clone")
    return folder / "clone"


def assert_tools_work(prefix, home):
    """As a user with no checkout, so the store is the one in the state folder."""
    def tool(name, *arguments):
        user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
        return call(*user, prefix / "bin" / name, *arguments, cwd=home, HOME=home,
                    XDG_STATE_HOME=home / "state")

    machine = "--machine=sim:skx24"
    assert json.loads(tool("sfmap", machine, "--pages=40", "--json"))["pages"] == 40
    assert len(list((home / "state/sfkit").rglob("PADDR_*.map"))) == 40
    assert tool("sfmap", "query", machine, "0x2345678c0") == "0x2345678c0 7\n"
    assert len(json.loads(tool("sftest", machine, "--trials=2", "--json", "-o", "dump"))
               ["trials"]) == 2
    assert "libsfkit-shim.so" in tool("sftest", "run", "--page-size=4K", "--bytes=1M", "--",
                                      "cat", "/proc/self/maps")


def assert_library_works(prefix, folder):
    library = prefix / "lib"
    dynamic = call("objdump", "--private-headers", library / "libsfkit.so")
    assert re.search(r"SONAME\s+libsfkit\.so\.1\n", dynamic)
    declared = set(re.findall(r"\b(sf_\w+)\b", (prefix / "include/sfkit.h").read_text()))
    for listing in (["--dynamic", "libsfkit.so"], ["--extern-only", "libsfkit.a"]):
        exported = call("nm", "--defined-only", "--format=just-symbols", *listing, cwd=library)
        assert {"sf_slice_of"} <= set(exported.split()) <= declared

    def flags(*options):
        return call("pkg-config", "--cflags", "--libs", *options, "sfkit",
                    PKG_CONFIG_PATH=library / "pkgconfig").split()

    examples = prefix / "share/doc/sfkit/examples"
    for example in examples.glob("*.c"):
        call("cc", "-Wall", "-Wextra", "-Werror", "-fopenmp", example, *flags(), "-o",
             folder / example.stem)
    static = [flag.replace("-lsfkit", "-l:libsfkit.a") for flag in flags("--static")]
    call("clang", examples / "probes.c", *static, "-o", folder / "static")
    assert "calls" in call(folder / "probes", LD_LIBRARY_PATH="")
    assert "calls" in call(folder / "static")


def completions(prefix, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _sfkit; echo "${COMPREPLY[@]}" """
    return call("bash", "-c", script, prefix / "share/bash-completion/completions" / words[0],
                *words, PATH=f"{prefix}/bin:{os.environ['PATH']}").split()


def test_a_clone_built_by_clang_installs_and_works_without_its_checkout(tmp_path):
    checkout, prefix = clone(tmp_path), tmp_path / "prefix"
    build = ["make", "--silent", "--keep-going", "-j2", "CC=clang", "CFLAGS=-O0", "WERROR=1"]
    call(*build, cwd=checkout)
    call(*build, "install", f"PREFIX={prefix}", f"DESTDIR={tmp_path}/stage", cwd=checkout)
    shutil.move(f"{tmp_path}/stage{prefix}", prefix)
    shutil.rmtree(checkout)

    assert_tools_work(prefix, tmp_path)
    assert_library_works(prefix, tmp_path)
    for page in [*TOOLS, "sfkit"]:
        assert "NAME" in call("man", "--manpath", prefix / "share/man", page)
    assert completions(prefix, "sfmap", "ver") == ["verify"]
    assert completions(prefix, "sfmap", "export", "--t") == ["--to"]
    assert completions(prefix, "sftest", "--tri") == ["--trials"]


def test_the_debian_packages_pass_lintian_and_work(tmp_path):
    checkout, root = clone(tmp_path), tmp_path / "root"
    call("make", "--silent", "deb", cwd=checkout, DEB_BUILD_OPTIONS="parallel=2 noopt noautodbgsym")
    packages = sorted((checkout / "build/deb").glob("*.deb"))
    assert [path.name.split("_")[0] for path in packages] == [
        "libsfkit-dev", "libsfkit1", "python3-sfkit", "sfkit"]
    call("lintian", "--allow-root", "--fail-on", "error,warning", *packages)
    for package in packages:
        call("dpkg-deb", "--extract", package, root)
    shutil.rmtree(checkout)

    assert_tools_work(root / "usr", tmp_path)
    reading = "import sfkit; print(sfkit.__file__, len(sfkit.read('dump').deltas()) > 0)"
    assert call(sys.executable, "-c", reading, cwd=tmp_path,
                PYTHONPATH=root / "usr/lib/python3/dist-packages").split() == [
        f"{root}/usr/lib/python3/dist-packages/sfkit/__init__.py", "True"]
