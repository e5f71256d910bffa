"""What the tools' users are promised about a simulated machine."""

import re

from harness import ROOT, run, run_json


def trials(spec):
    return run_json("sftest", "--machine", spec, "--trials", 3)["trials"]


def test_the_same_spec_gives_the_same_run_and_another_seed_another():
    first = trials("sim:skx24,noise=hostile,seed=3")
    assert first == trials("sim:skx24,noise=hostile,seed=3")
    assert first[0]["pages"] != trials("sim:skx24,noise=hostile,seed=4")[0]["pages"]


def test_a_misspelt_key_is_misuse_and_the_manual_has_every_key_that_it_lists():
    errors = run("sfinfo", "topology", "--machine", "sim:skx24,sede=1", status=2).stderr
    keys = re.findall(r"\w+", re.search(r"hash,.*fault", errors)[0].replace(" or ", " "))
    manual = (ROOT / "docs/simulator.md").read_text()
    assert set(keys) == set(re.findall(r"`(\w+)=", manual))
