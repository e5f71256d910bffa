"""sftest --pick on the simulator, whose evictions come from a cache model of its own."""

import statistics

import pytest
from harness import run, run_json

CLEAN = 0.001


@pytest.fixture
def picked(tmp_path):
    def ensemble(machine, trials, *options, store=False):
        if store:
            run("sfmap", "--machine", machine, "--pages", 64, "--dir", tmp_path / "maps")
            options += "--dir", tmp_path / "maps"
        return run_json("sftest", "--machine", machine, "--trials", trials, "--pick", *options)
    return ensemble


def column(trials, name):
    return [trial[name] for trial in trials]


def assert_cured(result, share):
    before = column(result["before"], "sf_eviction_rate")
    assert sum(rate > CLEAN for rate in before) >= share * len(before)
    assert max(column(result["trials"], "sf_eviction_rate")) <= CLEAN
    pages = result["trials"][0]["pages"]
    assert result["run"]["pool_pages"] <= 4 * len(pages)
    assert all(len(set(trial["pages"])) == len(pages) for trial in result["trials"])


@pytest.mark.once
@pytest.mark.parametrize("machine", ["sim:skx24", "sim:skx28"])
def test_none_of_50_picked_trials_evicts_where_a_third_of_the_unpicked_do(picked, machine):
    assert_cured(picked(machine, 50), 1 / 3)


@pytest.mark.once
@pytest.mark.parametrize("machine, store", [
    ("sim:skx24,sf_index=xor", True), ("sim:skx28,sf_index=high", True),
    ("sim:skx24,sf_index=high", False), ("sim:skx28,sf_ways=11", True),
    ("sim:skx24,sf_sets=1024,sf_ways=24", False),
])
def test_a_filter_other_than_the_model_is_cured_too(picked, machine, store):
    assert_cured(picked(machine, 50, store=store), 1 / 5)


@pytest.mark.once
def test_the_search_gets_out_of_a_dead_end_in_a_filter_of_few_ways(picked):
    result = picked("sim:skx28,seed=20,sf_sets=8192,sf_ways=3", 3)
    assert max(column(result["trials"], "sf_eviction_rate")) <= 0.0002


@pytest.mark.once
def test_a_hash_saves_measuring(picked):
    alone, helped = (picked("sim:skx24", 10, store=store) for store in (False, True))
    assert_cured(helped, 1 / 5)
    assert (statistics.mean(column(helped["trials"], "picking_seconds"))
            < statistics.mean(column(alone["trials"], "picking_seconds")))


def test_other_load_does_not_mislead_it(picked):
    assert_cured(picked("sim:skx24,noise=hostile", 6), 1 / 6)


def test_small_pages_are_cured_with_a_store(picked):
    assert_cured(picked("sim:skx24", 2, "--page-size", "4K", store=True), 1)


def assert_as_quick_as_without_conflicts(result):
    """16 slices have no conflicts, and a 1 GiB page has none in the L2."""
    ideal = run_json("sftest", "--machine", "sim:skx16", "--threads", 1, "--page-size", "1G",
                     "--trials", 1)["trials"][0]["seconds"]
    assert max(column(result["before"], "seconds")) > 1.2 * ideal
    assert max(column(result["trials"], "seconds")) < 1.04 * ideal


@pytest.mark.once
def test_with_no_counters_and_no_addresses_time_alone_cures_it(picked):
    result = picked("sim:skx24,root=0", 6, "--events", "none")
    assert column(result["trials"], "sf_eviction_rate") == [None] * 6
    assert_as_quick_as_without_conflicts(result)


def test_time_alone_cures_the_l2_conflicts_of_small_pages(picked):
    result = picked("sim:skx16", 3, "--threads", 2, "--page-size", "4K", "--events", "none")
    assert_as_quick_as_without_conflicts(result)


@pytest.mark.once
def test_an_eviction_event_that_counts_nothing_does_not_pass_bad_pages(picked):
    result = picked("sim:spr60", 1)
    assert result["evictions_silent"]
    assert (max(column(result["trials"], "seconds"))
            < 0.9 * max(column(result["before"], "seconds")))


def test_conflicts_that_no_choice_avoids_are_reported_as_they_are(picked):
    result = picked("sim:skx24,sf_ways=1", 1, "--threads", 4)
    assert result["trials"][0]["sf_eviction_rate"] > 0.1


def test_a_page_that_moves_while_picking_does_not_end_the_run():
    result = run_json("sftest", "--machine", "sim:skx24,fault=move-page:15", "-n", 3, "--pick",
                      status=None)
    assert not result["before"][0]["flags"]
    assert len(result["trials"]) == 3
