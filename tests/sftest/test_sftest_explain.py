"""sftest explain, on dumps that sftest wrote and on ones written here from docs/formats.md."""

import json

import numpy as np
import published
import pytest
from harness import run, run_json

PAGE = 2 << 20
WRAP = 1 << 48


def command_dump(runs, role="sf_evictions", **header):
    """As sfstat writes it, for two CHAs. Each run is (seconds, evictions, other members)."""
    lines = [{"format": "sfkit-dump", "format_version": 1, "kind": "sfstat", "simulated": False,
              "machine": {"name": "Xeon", "generation": "skx", "l2_bytes": 1 << 20,
                          "sockets": [{"id": 0, "slices": 24}]},
              "columns": [{"unit": "cha", "socket": 0, "box": box, "width": 48, "role": role,
                           "reader": 0} for box in (0, 1)]} | header]
    for index, (seconds, evictions, *more) in enumerate(runs):
        start, each = WRAP - 5, evictions // 2
        lines.append({"opens": True, "read_ns": [0], "values": [start, start]})
        lines.append({"trial": {"index": index, "seconds": seconds, "exit_status": 0} | dict(*more),
                      "read_ns": [int(seconds * 1e9)], "values": [(start + each) % WRAP] * 2})
    lines[-1]["end"] = "complete"
    return lines


def text_of(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def explain(lines, *arguments):
    return run_json("sftest", "explain", "-", *arguments, input=text_of(lines))


def count_sets(table, pages, size):
    """For each line of the array, its slice and set, and how many lines that set holds."""
    addresses = np.concatenate([int(page, 16) + 64 * np.arange(PAGE // 64) for page in pages])
    addresses = addresses[:size // 64]
    sets = table.slices(addresses).astype(np.int64) * 2048 + addresses // 64 % 2048
    return sets, np.bincount(sets)[sets]


@pytest.fixture(scope="module")
def skylake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skylake")
    machine = ["--machine", published.spec("SKX_24"), "--dir", folder / "maps"]
    run("sfmap", *machine, "--pages", 48)
    return folder, run_json("sftest", *machine, "--trials", 8, "-o", folder / "dump")


def test_overfull_sets_and_colliding_pages_equal_a_count_on_the_published_hash(skylake):
    folder, results = skylake
    explained = run_json("sftest", "explain", folder / "dump", "--dir", folder / "maps", "-v")
    size = 24 * results["run"]["bytes_per_thread"]
    assert explained["simulated"] and explained["cause"] == "snoop_filter"
    for trial, measured in zip(explained["trials"], results["trials"], strict=True):
        sets, held = count_sets(published.table("SKX_24"), measured["pages"], size)
        predicted = trial["predicted"]
        named = [box * 2048 + number for box, cha in enumerate(predicted["chas"])
                 for first, last in cha["sets"] for number in range(first, last + 1)]
        caught = np.bincount(np.flatnonzero(held > 12) // (PAGE // 64))
        assert named == np.unique(sets[held > 12]).tolist()
        assert predicted["fullest_set"]["lines"] == held.max()
        assert {page["address"]: page["caught_lines"] for page in predicted["colliding_pages"]} == {
            page: lines for page, lines in zip(measured["pages"], caught) if lines}
        assert trial["cha_evictions"] == measured["cha_evictions"]
        assert trial["gb_per_s"] == pytest.approx(measured["gb_per_s"])
        assert [cha["evictions"] for cha in predicted["chas"]] == pytest.approx(
            measured["cha_evictions"], rel=0.1, abs=1000)


def test_the_prediction_is_labelled_beside_each_chas_count(skylake):
    folder, results = skylake
    text = run("sftest", "explain", folder / "dump", "--hash", published.path_of("SKX_24")).stdout
    worst = max(results["trials"], key=lambda trial: trial["sf_eviction_rate"])
    rows = text.split("CHA  simulated evictions  predicted evictions")[1].splitlines()[1:25]
    assert [int(row.split()[1]) for row in rows] == worst["cha_evictions"]
    assert "Intel does not publish" in " ".join(text.split()) and "measured" not in text


def test_without_maps_there_is_a_verdict_and_no_prediction(skylake, tmp_path):
    explained = run_json("sftest", "explain", skylake[0] / "dump", "--dir", tmp_path)
    assert explained["cause"] == "snoop_filter" and explained["model"] is None
    assert all(trial["predicted"] is None and "sfmap" in trial["not_predicted"]
               for trial in explained["trials"])


def test_a_wrong_model_changes_the_prediction_and_not_the_verdict(skylake):
    explained = run_json("sftest", "explain", skylake[0] / "dump", "--dir", skylake[0] / "maps",
                         "--ways", 64)
    assert {trial["predicted"]["overfull_sets"] for trial in explained["trials"]} == {0}
    assert explained["cause"] == "snoop_filter"


def test_the_filter_is_blamed_even_if_the_quickest_trials_evict_too(tmp_path):
    """With two ways fewer, every draw overfills sets. Nothing else slows a simulated trial."""
    run("sftest", "--machine", "sim:skx24,sf_ways=10", "--trials", 12, "-o", tmp_path / "dump")
    explained = run_json("sftest", "explain", tmp_path / "dump")
    assert explained["evicting"] == 12
    assert explained["slow_by_snoop_filter"] == explained["slow"] > 3


def test_another_processors_table_and_a_missing_trial_are_refused(skylake):
    dump = skylake[0] / "dump"
    done = run("sftest", "explain", dump, "--hash", published.path_of("SKX_28"), status=2)
    assert "28 slices" in done.stderr
    assert "no trial 8" in run("sftest", "explain", dump, "--trial", 8, status=2).stderr


def test_sfstats_runs_of_a_command_evict_where_their_pages_overfill_sets(skylake, tmp_path):
    run("sfstat", "--machine", published.spec("SKX_24"), "-c", "evictions", "--repeat", 6,
        "--pages", "-o", tmp_path / "dump", "--", "sleep", 0.2)
    explained = run_json("sftest", "explain", tmp_path / "dump", "--dir", skylake[0] / "maps")
    evicted = [trial["sf_evictions"] > 0 for trial in explained["trials"]]
    assert explained["kind"] == "sfstat" and explained["complete"] and len(evicted) == 6
    assert any(evicted) and not all(evicted) and explained["model"]["correlation"] > 0.9


QUICK = [(1.0, 1000), (1.01, 1200), (1.02, 900)]


@pytest.mark.parametrize("runs, cause, words", [
    (QUICK + [(1.4, 90_000_000)], "snoop_filter", "the snoop filter made 1 of the 1"),
    (QUICK + [(1.4, 1400)], "other", "did not make"),
    (QUICK + [(1.4, 100_000)], "other", "did not make"),
    ([(1.0, 50_000_000), (1.0, 50_000_000), (2.0, 51_000_000)], "other", "did not make"),
    ([(1.0, 50_000_000), (1.0, 50_000_000), (2.0, 100_000_000)], "unknown", "cannot tell"),
    (QUICK + [(1.4, 90_000_000), (1.5, 1000)], "mixed", "made 1 of the 2"),
    (QUICK + [(0.01, 0, {"exit_status": 139})], "none", "no run stands out"),
    (QUICK[:1], "unknown", "two finished runs")])
def test_a_commands_slow_runs_are_blamed_on_the_filter_only_if_evictions_account_for_them(
        runs, cause, words):
    lines = command_dump(runs)
    explained = explain(lines)
    assert explained["cause"] == cause
    assert [trial["sf_evictions"] for trial in explained["trials"]] == [run[1] for run in runs]
    assert words in run("sftest", "explain", "-", input=text_of(lines)).stdout


def test_without_sound_counts_it_cannot_tell():
    runs = QUICK + [(1.4, 90_000_000)]
    uncounted = explain(command_dump(runs, role="lookups"))
    assert (uncounted["cause"], uncounted["evicting"]) == ("unknown", None)
    for flag in "reprogrammed", "disturbed":
        lines = command_dump(runs)
        lines[-1]["flags"] = [flag]
        assert explain(lines)["cause"] == "unknown"


def test_evictions_counted_half_of_the_time_do_not_stand_for_the_whole_run():
    header, opening, closing = command_dump([(2.0, 0)])
    lines = [header, opening | {"values": [0, 0]}, {"read_ns": [10**9], "values": [30, 70]},
             {"opens": True, "read_ns": [10**9], "values": [None, None]},
             closing | {"values": [None, None]}]
    trial = explain(lines)["trials"][0]
    assert (trial["sf_evictions"], trial["cha_evictions"]) == (None, [None, None])


def test_the_filter_is_not_cleared_by_counts_from_another_socket_than_the_pages():
    lines = command_dump([(seconds, 0, {"pages": [hex(PAGE)]}) for seconds in (1, 1, 2)])
    for socket, cause in (0, "other"), (1, "unknown"):
        lines[0]["machine"]["nodes"] = [{"socket": socket, "ranges": [["0x0", "0x40000000"]]}]
        assert explain(lines)["cause"] == cause


def test_a_commands_pages_are_modelled_only_if_the_caches_could_hold_them():
    few, many = ([hex(PAGE * (37 * n * n + 5)) for n in range(count)] for count in (14, 100))
    lines = command_dump([(1, 0, {"pages": few}), (1, 0, {"pages": many}), (1, 0)])
    small, large, bare = explain(lines, "--hash", published.path_of("SKX_24"))["trials"]
    held = count_sets(published.table("SKX_24"), few, 14 * PAGE)[1]
    assert small["predicted"]["caught_lines"] == np.count_nonzero(held > 12) > 0
    assert small["predicted"]["evictions"] is None
    assert "more memory" in large["not_predicted"] and "--pages" in bare["not_predicted"]


def test_the_legs_of_a_long_trial_add_up_over_64_bit_values():
    header = command_dump([])[0] | {"kind": "sftest", "run": {
        "threads": 1, "socket": 0, "bytes_per_thread": 6400, "passes": 10, "page_bytes": PAGE}}
    header["columns"][0]["width"] = 64
    trial = {"index": 0, "pages": ["0x200000"], "offset": 0}
    lines = [header, {"opens": True, "values": [2**64 - 3, 0]},
             {"trial": trial | {"passes": 4, "continues": True, "threads": [[0, 300]]},
              "values": [7, 20]},
             {"opens": True, "values": [5000, 5000]},
             {"trial": trial | {"passes": 6, "threads": [[9000, 9700]]}, "values": [5030, 5040]}]
    [whole] = explain(lines)["trials"]
    assert (whole["gb_per_s"], whole["sf_eviction_rate"]) == pytest.approx((64, 0.1))


def test_a_dump_reads_the_same_as_editors_and_jq_leave_it():
    lines = command_dump(QUICK)
    saved = "\ufeff" + "\r\n\r\n".join(json.dumps(dict(reversed(line.items()))) for line in lines)
    assert run_json("sftest", "explain", "-", input=saved) == explain(lines)


def test_a_dump_that_was_cut_short_gives_its_finished_runs():
    explained = run_json("sftest", "explain", "-", input=text_of(command_dump(QUICK))[:-30])
    assert len(explained["trials"]) == 2 and not explained["complete"]


GOOD = text_of(command_dump(QUICK))


@pytest.mark.parametrize("text, words", [
    ("", "is empty"), ("time,cpu\n", "line 1"), ('{"simulated": true}\n', "not a dump"),
    ("\0" * 100, "binary"), (GOOD + GOOD, "line 8: another dump"),
    ("[" + "{}," * 6_000_000, "limit of 10000000 values"),
    (GOOD.splitlines()[0], "no finished run"),
    (GOOD.replace('"format_version": 1', '"format_version": 2'), "newer sfkit"),
    (GOOD.replace("sfstat", "probe"), "neither"), (GOOD.replace("48", "65"), "width"),
    (GOOD.replace("[495, 495]", "[495]"), "line 3"), (GOOD.replace("[495,", "[-1,"), "line 3"),
    (GOOD.replace('"index": 1,', '"index": 1, "pages": ["0x123"],'), "line 5: page 0")],
    ids=lambda value: value[:12].replace("\0", ""))
def test_a_bad_dump_is_refused_with_its_cause(text, words):
    done = run("sftest", "explain", "-", input=text, status=2)
    assert words in done.stderr and done.stdout == ""
