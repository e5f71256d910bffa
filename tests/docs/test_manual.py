"""Runs each page's ```sh blocks in order. Those marked ```sh hardware need a real Xeon, and those
marked ```sh checkout build or install, which .ci/run and tests/packaging do."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT, need_root

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, marker):
    return re.findall(rf"^```{marker}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.once
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")],
                         ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed(page, tmp_path):
    need_root()
    done = subprocess.run(
        ["bash", "-exc", "".join(blocks(page, "sh"))], cwd=tmp_path, capture_output=True, text=True,
        stdin=subprocess.DEVNULL, timeout=300,
        env={**os.environ, "PATH": f"{BUILD}/bin:/usr/bin:/usr/sbin", "SFKIT_BUILD": str(BUILD),
             "PYTHONPATH": str(ROOT / "python")})
    assert done.returncode == 0, done.stderr[-3000:]


def test_commands_that_need_hardware_use_options_that_exist():
    lines = [line for page in PAGES for block in blocks(page, "sh hardware")
             for line in block.replace("\\\n", " ").splitlines()]
    pattern = re.compile(r'\b(sf(?:map|test|stat|info))( [a-z]+\b)?([^|#>"]*)')
    commands = [found for line in lines for found in pattern.findall(line)]
    assert commands
    for tool, command, rest in commands:
        usage = subprocess.run([BUILD / "bin" / tool, *command.split(), "--help"], check=True,
                               capture_output=True, text=True).stdout
        for option in re.findall(r"(?<= )--[a-z-]+", rest.split(" -- ")[0]):
            assert option in usage, f"{tool}{command} has no {option}"


def test_links_between_pages_lead_somewhere():
    links = [page.parent / link for page in PAGES
             for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


@pytest.mark.once
def test_the_demo_ends_with_the_commands_for_a_real_xeon():
    shown = subprocess.run([ROOT / "scripts/demo"], check=True, capture_output=True, text=True,
                           env={"PATH": os.environ["PATH"]}).stdout
    assert "simulated" in shown
    assert "sudo build/bin/sftest" in shown.splitlines()[-1]
