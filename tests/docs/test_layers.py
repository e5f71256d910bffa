"""Includes point down the table in docs/architecture.md."""

import re

from harness import ROOT

TABLE = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
DEPTH = {folder: depth for depth, row in enumerate(TABLE) for folder in re.findall(r"\w+", row)}


def allowed(source, header):
    folder, target = source.parts[0], header.split("/")[0]
    if folder == target == "tools":
        return header.split("/")[1] in (source.parts[1], "cli")
    if folder == target or header == "sfkit.h":
        return True
    if "shim" in (folder, target):
        return folder == "tools" and header == "shim/ledger.h"
    if target in ("host", "sim"):
        return str(source) == "machine/open.c"
    if target in ("msr", "pci"):
        return folder == "host"
    return DEPTH[target] > DEPTH[folder] or (folder in ("host", "sim") and target == "machine")


def test_includes_point_down_and_reach_hardware_only_through_the_machine():
    includes = [(source.relative_to(ROOT), header)
                for folder in [*DEPTH, "shim"] for source in (ROOT / folder).rglob("*.[ch]")
                for header in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE)]
    assert {source.parts[0] for source, _ in includes} == {*DEPTH, "shim"}
    assert [pair for pair in includes if not allowed(*pair)] == []
