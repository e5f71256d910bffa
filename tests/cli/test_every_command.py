"""What scripts may expect of every tool and subcommand."""

import json
import os
import re
import subprocess

import pytest
from harness import run, tool

MACHINE = "--machine= SIM:skx4 "
# `store`, `table` and `dump` are made by the fixture.
COMMANDS = [
    "sfmap --pages 1 --dir store", "sfmap solve --dir store", "sfmap verify --dir store",
    "sfmap query --dir store 0x40", "sfmap show --dir store", "sfmap import table --dir store",
    "sfmap export --dir store --to out", "sftest --trials 2", "sftest explain dump", "sfstat 1 2",
    "sfstat --list", "sfinfo doctor", "sfinfo topology", "sfinfo identity", "sfinfo events",
    "sfinfo layout", "sfinfo selftest", "sfinfo restore", "sfinfo allowlist"]
HOST_ONLY = ["sfinfo capture", "sftest run"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("commands")
    run("sfmap", MACHINE, "--pages", 32, "--dir", "store", cwd=made)
    run("sfmap", "export", MACHINE, "--dir", "store", "--to", "table", cwd=made)
    run("sftest", MACHINE, "--trials", 2, "-o", "dump", cwd=made)
    return made


@pytest.mark.parametrize("command", COMMANDS + HOST_ONLY)
def test_help_and_version_are_results_and_misuse_is_a_message(command):
    name, *arguments = command.split()
    done = run(name, *arguments, "--help")
    assert done.stdout.startswith(f"Usage: {name} ")
    assert "--machine SPEC" in done.stdout and "--json" in done.stdout and not done.stderr
    assert re.fullmatch(rf"{name} \(sfkit\) [\d.]+\n", run(name, *arguments, "--version").stdout)
    done = run(name, *arguments, "--no-such-option", status=2)
    assert "--no-such-option" in done.stderr and not done.stdout


@pytest.mark.parametrize("command", [
    "sfmap build", "sfmap verify", "sftest measure", "sftest explain", "sftest run",
    "sfinfo doctor", "sfinfo events", "sfinfo layout"])
def test_any_flag_may_come_before_the_command(command):
    name, word = command.split()
    usage = run(name, word, "--help").stdout
    rows = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)  ", usage, re.MULTILINE)
    for flag in {flag for row in rows for flag in row} - {"", "--help", "--version"}:
        assert f"Try '{command} --help'" in run(name, flag, word, "--bad", status=2).stderr


@pytest.mark.parametrize("option, words", [
    ("--verbose=1", "no value can follow"), ("-vq", "unknown option -q"),
    ("-é", "unknown option -"), ("--trials", "needs a value")])
def test_a_bad_option_is_told_apart_by_its_fault(option, words):
    assert words in run("sftest", option, status=2).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_results_say_simulated_and_losing_them_is_a_failure(command, folder):
    name, *arguments = *command.split(), MACHINE
    done = run(name, *arguments, cwd=folder)
    assert "simulated" in done.stdout + done.stderr
    lines = run(name, *arguments, "--json", cwd=folder).stdout.splitlines()
    assert [json.loads(line)["simulated"] for line in lines] == [True] * (
        3 if command == "sfstat 1 2" else 1)
    with open("/dev/full", "w") as full:
        done = subprocess.run([tool(name), *arguments], stdout=full, stderr=subprocess.PIPE,
                              text=True, cwd=folder)
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("closed, status", [(1, 1), (2, 0)], ids=["stdout", "stderr"])
def test_no_file_takes_the_place_of_a_closed_stream(tmp_path, closed, status):
    run("sfstat", "--machine=sim:spr4", "-D", "-o", tmp_path / "dump", 1, 2, status=status,
        preexec_fn=lambda: os.close(closed))
    assert all(line.startswith("{") for line in (tmp_path / "dump").read_text().splitlines())
