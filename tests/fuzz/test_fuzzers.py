import subprocess

import pytest
from harness import ROOT


@pytest.mark.once
@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "fuzz").glob("*.c")))
def test_parser_survives_a_short_seeded_fuzzing(name, tmp_path):
    done = subprocess.run(
        [ROOT / "build/libfuzzer/fuzz" / name, "-seed=1", "-runs=20000", "-max_total_time=3",
         "-timeout=20", "-rss_limit_mb=1024", tmp_path, ROOT / "fuzz/seeds" / name],
        cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Done " in done.stderr, done.stderr[-4000:]
