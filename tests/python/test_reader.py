"""sfkit.read() on our own format."""

import gzip
import json
import math
import os
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
import sfkit
from dumps import column, ensemble, header, line, text
from harness import ROOT

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error")]

PLAIN = text(header([column(), column(box=1)]), [[1, 10], [3, 30], [6, 60], [10, 100]])


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "dump.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sfkit.read(path)
    return write_and_read


def deltas(dump, *span):
    return dump.deltas(*span)["delta"].tolist()


def test_raw_values_are_exact_and_what_was_not_read_is_masked(read):
    rows = [[2**64 - 1, 2**63 + 1, None], [2**64 - 2, 2**53 + 1, 0], [None, 5, None]]
    dump = read(text(header([column(width=64)] * 3), rows))
    assert dump.raw.dtype == np.uint64 and dump.raw.tolist() == rows
    assert deltas(dump, 0, 1) == [2**64 - 1, 2**63 + 2**53]


def test_random_counters_wrap_at_their_own_widths(read):
    generator = random.Random(8)
    widths = [generator.choice([1, 32, 44, 48, 64]) for _ in range(1500)]
    steps = [[generator.randrange(2**min(width, 56)) for width in widths] for _ in range(50)]
    rows = [[2**width - 1 for width in widths]]
    for step in steps:
        rows.append([(a + b) % 2**width for a, b, width in zip(rows[-1], step, widths)])
    dump = read(text(header([column(width=width) for width in widths]), rows))
    assert deltas(dump) == [sum(each) for each in zip(*steps)]
    assert deltas(dump, 7, 31) == [sum(each) for each in zip(*steps[7:31])]
    assert dump.rates()["delta"].tolist() == sum(steps, [])


def test_nothing_counts_across_a_gap_or_into_a_span(read):
    dump = read(text(header([column(), column(box=1), column(box=2)]), [
        [0, 0, None], [5, None, None], [7, 50, None], {"opens": True, "values": [900, 900, 1]},
        [901, 910, None]]))
    found = dump.deltas()
    assert found[["box", "delta", "seconds"]].values.tolist() == [[0, 8, 3], [1, 10, 1]]


def test_a_rate_uses_its_own_readers_time_and_a_poll_ends_no_interval(read):
    dump = read(text(header([column(), column(reader=1)]), [
        {"read_ns": [0, 0], "values": [0, 0]}, {"poll": True, "values": [10, 10]},
        {"read_ns": [4 * 10**9, 5 * 10**9], "values": [100, 100]}]))
    assert dump.rates()[["sample", "per_s"]].values.tolist() == [[2, 25], [2, 20]]
    assert dump.rates(where="reader == 1")["per_s"].tolist() == [20]


def test_flagged_samples_stay_flagged(read):
    dump = read(text(header([column("imc", role="dram_reads")]), [
        [0], [10**9], {"flags": ["disturbed"], "values": [2 * 10**9]},
        {"flags": ["reprogrammed"], "values": [0]}]))
    assert dump.rates()["flags"].tolist() == ["", "disturbed", "reprogrammed"]
    assert dump.deltas()["flags"].tolist() == ["disturbed,reprogrammed"]
    assert dump.deltas(0, 1)["flags"].tolist() == [""]
    assert dump.derived(over_time=True)["read_gb_per_s"].tolist() == \
        pytest.approx([64, 64, math.nan], nan_ok=True)


def test_derived_figures_follow_from_roles(read):
    roles = ["instructions", "cycles", "ref_cycles", "dram_reads", "dram_writes", "sf_evictions"]
    columns = [*(column(role=role) for role in roles), column(role="package_energy", scale=0.25)]
    [row] = read(text(header(columns), [[0] * 7, [600, 300, 200, 10**9, 5 * 10**8, 9, 400]])) \
        .derived().to_dict("records")
    assert row == {"ipc": 2, "ghz": 3, "read_gb_per_s": 64, "write_gb_per_s": 32, "gb_per_s": 96,
                   "sf_evictions_per_s": 9, "package_watts": 100, "flags": ""}


def test_a_figure_from_an_unconfirmed_event_says_so(read):
    dump = read(text(header([column(role="sf_evictions", unconfirmed=True)]), [[0], [0]]))
    assert dump.derived()["unconfirmed"].tolist() == [True]


def test_a_role_in_two_event_sets_is_not_counted_twice(read):
    columns = [column(role="sf_evictions", set=turn) for turn in (0, 1)]
    dump = read(text(header(columns), [[0, None], [100, None], {"opens": True, "values": [None, 0]},
                                       [None, 300]]))
    assert dump.derived()["sf_evictions_per_s"].tolist() == [200]


def test_a_trial_has_its_bandwidth_and_eviction_rate(read):
    trials = read(ensemble([2, 4, 8, 8], picked=[0], flags={1: ["disturbed"], 2: ["implausible"],
                                                            3: ["moved"]})).trials()
    assert trials["gb_per_s"].tolist() == pytest.approx([32, 16, 8, math.nan], nan_ok=True)
    assert trials["sf_eviction_rate"].tolist() == \
        pytest.approx([0.004, 0.008, math.nan, math.nan], nan_ok=True)
    assert trials["flags"].tolist() == ["", "disturbed", "implausible", "moved"]
    assert trials["picked"].tolist() == [True, False, False, False]
    assert trials.loc[1, ["start", "end", "pages"]].tolist() == [2, 3, [0x200000]]


def test_the_legs_of_a_long_trial_add_up(read):
    legs = ensemble([2, 6]).replace('"index":0', '"continues":true,"passes":3000,"index":0') \
        .replace('"index":1', '"index":0')
    [trial] = read(legs).trials().to_dict("records")
    assert (trial["gb_per_s"], trial["sf_eviction_rate"]) == (32, 0.004)

    overran = legs.replace("[6007,6007]", "[null,null]")
    [trial] = read(overran).trials().to_dict("records")
    assert trial["gb_per_s"] == 32 and math.isnan(trial["sf_eviction_rate"])


@pytest.mark.parametrize("change", [
    lambda clean: gzip.compress(clean.encode()), lambda clean: "\ufeff" + clean, str.rstrip,
    lambda clean: clean.replace("\n", " \r\n\r\n"),
    lambda clean: "".join(json.dumps(json.loads(each), sort_keys=True) + "\n"
                          for each in clean.splitlines()),
], ids=["gzip", "bom", "no last newline", "crlf", "written again"])
def test_a_dump_reads_the_same_however_it_was_saved(read, change):
    assert deltas(read(change(PLAIN))) == [9, 90]


def test_rows_and_lines_keep_their_numbers_through_a_long_dump(read):
    rows = [[n * n, None if n % 700 == 0 else n] for n in range(9000)]
    clean = text(header([column(), column(box=1)]),
                 [*rows[:7001], {"flags": ["disturbed"], "values": rows[7001]}, *rows[7002:]])
    dump = read(clean)
    assert dump.raw.tolist() == rows and dump.samples.query("flags != ''").index.tolist() == [7001]
    assert deltas(dump, 1, 8999) == [8999**2 - 1, 8998 - 2 * 12]
    for damage in "[64000000,", "[6400,0000,8000]", "6[4000000,8000]", "[1null,8000]":
        with pytest.raises(sfkit.FormatError, match="line 8002: "):
            read(clean.replace("[64000000,8000]", damage))


def test_a_dump_cut_anywhere_gives_its_whole_samples_and_a_warning(read):
    for length in range(PLAIN.index("\n") + 1, len(PLAIN) - 1, 3):
        with pytest.warns(sfkit.DumpWarning, match="dump.jsonl: cut short"):
            dump = read(PLAIN[:length])
        whole = PLAIN[:length + 1].count("\n") - 1
        assert dump.raw[:, 0].tolist() == [1, 3, 6][:whole] and dump.meta["end"] == "cut short"
        assert len(dump.rates()) == 2 * max(whole - 1, 0) and len(dump.trials()) == 0
        assert len(dump.derived()) == 0


def test_a_gzip_that_was_cut_gives_its_whole_samples(read):
    packed = gzip.compress(text(header([column()]), [[n * n] for n in range(3000)]).encode())
    with pytest.warns(sfkit.DumpWarning, match="cut short"):
        dump = read(packed[:len(packed) // 2])
    assert len(dump.samples) > 1000 and deltas(dump) == [(len(dump.samples) - 1)**2]


@pytest.mark.parametrize("old, new, number, cause", [
    ('"format_version":1', '"format_version":2', 1, "format version 2 .* is newer"),
    ('"width":48', '"width":65', 1, "column 0: width is 65"),
    ('"reader":0', '"reader":1', 1, "column 0: reader is 1"),
    ('{"format"', 'x{"format"', 1, "not JSON"),
    ("[3,30]", "[3]", 3, "1 values where the header calls for 2"),
    ("[3,30]", "[3,,30]", 3, "not JSON"),
    ("[3,30]", "[3,-30]", 3, "-30 is not a whole number"),
    ("[3,30]", "[3,3.5]", 3, "3.5 is not a whole number"),
    ("[3,30]", "[3,true]", 3, "True is not a whole number"),
    ("[3,30]", "[3,1null]", 3, "not JSON"),
    ("[3,30]", f"[null,{2**64}]", 3, f"{2**64} is not a whole number"),
    ("[3,30]", "[" * 100000, 3, "nested too deeply"),
    ("[3,30]", "[" + "{}," * 6_000_000, 3, "more than 10,000,000 values"),
    ("[3,30]}", "[3,3", 3, "not JSON"),
    ('"sample":2', '"sample":7', 4, "sample 7 follows sample 1"),
    ('"end":"complete"', '"flags":3', 5, "flags is not a list"),
    ('"end":"complete"', '"trial":{"index":0}', 5, "lacks 'seconds'"),
    ("[10,100]}\n", "[10,100]}\n" + PLAIN, 6, "two dumps joined"),
], ids=lambda value: str(value)[:20])
def test_a_malformed_dump_gives_its_name_the_line_and_the_cause(read, old, new, number, cause):
    with pytest.raises(sfkit.FormatError, match=f"dump.jsonl: line {number}: .*{cause}"), \
            warnings.catch_warnings():
        warnings.simplefilter("ignore", sfkit.DumpWarning)
        read(PLAIN.replace(old, new, 1))


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), (b"hello\n", "not an sfkit dump"), (PLAIN.encode("utf-16"), "UTF-16"),
    (b"\x1f\x8b" + bytes(50), "compressed data is damaged"),
    (PLAIN.replace("\n", "\r").encode(), "CR alone")], ids=range(5))
def test_other_files_are_refused(read, content, cause):
    with pytest.raises(sfkit.FormatError, match=cause):
        read(content)


def test_damage_anywhere_never_escapes_as_another_error(read):
    generator, clean = random.Random(3), ensemble([1, 2])
    junk = ["null", "[]", "{}", '"x"', "-1", "1e999", "true", "9" * 30, "[[1]]", "0.5"]
    refused = 0
    for _ in range(250):
        lines = [json.loads(each) for each in clean.splitlines()]
        parent, key = lines, generator.randrange(len(lines))
        while parent[key] and isinstance(parent[key], (dict, list)) and generator.random() < 0.9:
            parent = parent[key]
            key = generator.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = json.loads(generator.choice(junk))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sfkit.DumpWarning)
            try:
                read("".join(map(line, lines))).deltas()
            except sfkit.FormatError:
                refused += 1
    assert 100 < refused < 250


@pytest.mark.parametrize("span, cause", [((0, 4), "no sample 4"), ((-1, 2), "no sample -1"),
                                         ((2, 1), "comes after")])
def test_a_range_outside_the_samples_is_refused(read, span, cause):
    with pytest.raises(ValueError, match=cause):
        read(PLAIN).deltas(*span)


def test_reading_needs_neither_the_library_nor_matplotlib(tmp_path):
    (tmp_path / "dump").write_text(PLAIN)
    program = "import sfkit, sys; sfkit.read('dump').deltas(); print('matplotlib' in sys.modules)" \
              "; sfkit.Slices('.')"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, text=True,
                          capture_output=True, env=os.environ | {
                              "SFKIT_BUILD": str(tmp_path), "PYTHONPATH": str(ROOT / "python")})
    assert done.stdout == "False\n" and "maps need libsfkit" in done.stderr


def test_the_reader_has_the_librarys_version():
    assert f'#define SFKIT_VERSION "{sfkit.__version__}"' in (ROOT / "include/sfkit.h").read_text()
