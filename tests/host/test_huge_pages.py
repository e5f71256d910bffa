"""Reserved huge pages on this computer, through sftest."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import huge_pages, run, run_json, tool

FOLDER = "/sys/kernel/mm/hugepages/hugepages-2048kB"
ONE_THREAD = ["--threads", "1", "--passes", "1"]


@pytest.mark.parametrize("size, kib, reserve, used", [
    ("2M", 2048, 24, 2), pytest.param("1G", 1 << 20, 1, 1, marks=pytest.mark.once)])
def test_reserved_pages_have_distinct_aligned_addresses(size, kib, reserve, used):
    with huge_pages(reserve, kib):
        result = run_json("sftest", *ONE_THREAD, "-n", 1, "--bytes", "4M", "--page-size", size)
    pages = {int(page, 16) for page in result["trials"][0]["pages"]}
    assert len(pages) == used
    assert all(page > 0 and page % (kib * 1024) == 0 for page in pages)


def test_a_shortage_gives_the_numbers_and_a_command_that_cures_it():
    arguments = ["run", *ONE_THREAD[:2], "--page-size", "2M", "--pool", "128M", "--", "true"]
    with huge_pages(3):
        message = run("sftest", *arguments, status=3).stderr
        needed, free, count, path = re.search(
            r"(\d+) needed, (\d+) free.*'echo (\d+) \| sudo tee (/sys/\S+/nr_hugepages)'",
            message).groups()
        assert int(needed) >= 64 and int(free) <= 3
        assert int(count) - int(Path(path).read_text()) == int(needed) - int(free)
        Path(path).write_text(str(int(count) + 16))  # tests beside this one may take a few
        run("sftest", *arguments)


def test_pages_that_are_promised_but_not_given_are_an_error_and_never_sigbus(tmp_path):
    """As in a container, which sees the host's free pages and may not have them."""
    (tmp_path / "many").write_text("1000\n")
    lie = f"""for file in {FOLDER}/free_hugepages \\
                  /sys/devices/system/node/node*/hugepages/hugepages-2048kB/free_hugepages
              do mount --bind many $file; done; exec "$@" """
    with huge_pages(2):
        done = subprocess.run(["unshare", "--mount", "sh", "-ec", lie, "sh", tool("sftest"),
                               *ONE_THREAD, "--bytes", "200M", "--page-size", "2M"],
                              cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert re.search(r"100 needed.*gave only \d+.*cgroup", done.stderr)
