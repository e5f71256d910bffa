"""sfkit.read() on the files that McCalpin's tools write."""

import re

import pytest
import sfkit
from harness import ROOT, data

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error")]

LUA = (ROOT / "tests/python/fixtures/periodic.lua").read_text()
LOG = (ROOT / "tests/python/fixtures/mapper.log").read_text()


@pytest.fixture(scope="module")
def real():
    return sfkit.read(data("dumps/c591-803.perfcounts.lua.gz")).place_cpus(lambda cpu: cpu % 2)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (tmp_path / "file").write_bytes(content.encode())
        return sfkit.read(tmp_path / "file")
    return write_and_read


def published(pattern):
    return re.findall(pattern, data("dumps/output_samples_19-51.txt").read_text(), re.MULTILINE)


def test_every_total_of_the_real_dump_matches_its_authors(real):
    deltas = real.deltas(19, 51)

    def sums(unit, *keys):
        found = deltas[deltas["unit"] == unit].groupby([*keys, "event"])["delta"].sum()
        return {(*map(str, key if keys else [key]), str(total)) for key, total in found.items()}

    by_cpu = r"^{} (\d+) Elapsed_TSC \d+ Event (\S+) TotalDelta (\d+)"
    assert set(published(by_cpu.format("Lproc"))) == sums("fixed", "box")
    assert set(published(by_cpu.format("LogicalProcessor"))) == sums("core", "box")
    assert set(published(r"Event (\S+) AllCoreDelta (\d+)")) == sums("fixed")
    chas = set(published(r"^Socket (\d) cha (\d+) Event (\S+) TotalDelta (\d+)"))
    assert len(chas) == 2 * 24 * 4
    assert chas == {row for row in sums("cha", "socket", "box") if int(row[1]) < 24}
    memory = {(socket, f"CAS_COUNT.{kind.upper()}", total)
              for socket, kind, total in published(r"^Socket (\d) IMC (\w+) +(\d+)")}
    assert len(memory) == 4 and memory <= sums("imc", "socket")


def test_the_real_dumps_derived_figures_match_its_authors(real):
    assert round(real.derived(19, 51, by=["socket"]).set_index("socket")["read_gb_per_s"][0], 1) \
        == 57.9
    assert round(real.deltas(19, 51)["seconds"][0], 3) == 32.283
    cpus = real.derived(19, 51, by=["unit", "socket", "box"]).query("unit == 'fixed'")
    assert {(str(row.socket), str(row.box), f"{row.ghz:.3f}", f"{row.ipc:.3f}")
            for row in cpus.itertuples()} == set(published(r"^([01]) [01] (\d+) (\S+) \S+ (\S+)$"))


def test_the_real_dumps_counters_were_reset_just_outside_its_authors_range(real):
    assert real.samples.query("flags == 'implausible'").index.tolist() == [18, 52]
    assert real.derived()["ipc"].isna().all()


@pytest.mark.parametrize("change", [str, lambda clean: "\ufeff" + clean.replace("\n", " \r\n\r\n"),
                                    lambda clean: clean.replace(" = ", "="), str.rstrip,
                                    lambda clean: clean + "-- the end"])
def test_lua_counters_wrap_at_48_bits_and_energy_at_32(read, change):
    dump = read(change(LUA))
    assert dump.deltas()[["unit", "socket", "box", "delta"]].values.tolist() == \
        [["rapl", 1, -1, 400], ["fixed", -1, 5, 3000], ["imc", 1, 2, 30]]
    assert dump.derived()["package_watts"].tolist() == [100]
    assert dump.samples["pkg_temperature[1]"].tolist() == [40, 41, 42]


def test_a_lua_dump_cut_in_its_last_sample_gives_the_others(read):
    for length in range(len(LUA) - 2, LUA.index("tsc[2]"), -5):
        with pytest.warns(sfkit.DumpWarning, match="cut short"):
            assert read(LUA[:length]).deltas()["delta"].tolist() == [200, 1000, 20]


@pytest.mark.parametrize("old, new, number, cause", [
    ("nr_cpus = 8", 'os.execute("touch ran")', 3, "not the assignment of a number"),
    ("= 2000\n", "= 2000 + 1\n", 14, "not the assignment of a number"),
    ("= 2000\n", "= -1\n", 14, "-1 is not a whole number"),
    ("imc_counts[1][2]", "imc_counts[1]", 10, r"should be \[socket\]\[box\]\[event\]\[sample\]"),
    ("rapl_pkg_energy[1][1] = 104\n", "", 11, r"sample 1 has no rapl_pkg_energy\[1\]"),
    ("tsc[2]", "tsc[0]", 16, "comes twice"),
    ("TSC_ratio = 20", "", 1, "TSC_ratio"),
])
def test_lua_is_never_run_and_a_bad_line_is_named(read, old, new, number, cause):
    with pytest.raises(sfkit.FormatError, match=f"file: line {number}: .*{cause}"):
        read(LUA.replace(old, new, 1))


@pytest.mark.parametrize("change", [str, str.upper,
                                    lambda clean: clean.replace(" ", "\t ").replace("\n", "\r\n")])
def test_a_log_gives_its_results_and_counts_nothing_twice(read, change):
    dump = read(change(LOG))
    [trial] = dump.trials().to_dict("records")
    assert (trial["gb_per_s"], trial["sf_eviction_rate"], trial["seconds"]) == (1234.5, 0.012, 0.02)
    assert trial["lines_by_cha"] == [500, 510, 490] and trial["pages"] == [0x200000, 0x1a00000]
    assert trial["core_utilization"] == [0.99, 1] and trial["core_ghz"] == [2, 2.1]
    assert trial["core_ipc"] == [1.5, 1.25] and trial["thread_seconds"] == [0.019, 0.0195]
    assert trial["core_pkg0_counter2"] == 99
    assert dump.deltas()[["unit", "box", "event", "delta"]].values.tolist() == [
        ["cha", 0, "counter0", 10], ["cha", 1, "counter0", 0], ["cha", 2, "counter0", 2**53 + 1],
        ["core", 0, "counter2", 44], ["core", 1, "counter2", 55], ["fixed", -1, "counter0", 300],
        ["fixed", -1, "counter1", 200], ["imc", -1, "counter0", 5]]


def test_logs_that_were_joined_are_a_trial_each(read):
    dump = read(LOG + LOG.replace("1234.5", "600"))
    assert dump.trials()["gb_per_s"].tolist() == [1234.5, 600]
    assert dump.deltas(2, 3)["delta"][0] == 10 and dump.deltas()["delta"][0] == 20


def test_mesh_traffic_is_not_taken_for_evictions(read):
    assert "sf_evictions_per_s" in read(LOG).derived()
    mesh = read(LOG.replace("0x40073d", "0x4003ab"))
    assert "sf_evictions_per_s" not in mesh.derived()
    assert mesh.trials()["sf_eviction_rate"].isna().all()


def test_a_log_warns_of_a_sum_that_disagrees(read):
    with pytest.warns(sfkit.DumpWarning, match="adds up to 99, but its sum_delta is 98"):
        read(LOG.replace("sum_delta 99", "sum_delta 98"))


@pytest.mark.parametrize("ending, lost", [("1234.5 GB/s", 1), ("seconds to execute", 1),
                                          ("Rate 0.012", 4), ("1.2500", 2), ("1.2500", 7),
                                          ("44 55", 1), ("44 55", 3)])
def test_a_logs_last_line_needs_no_newline_but_must_be_whole(read, ending, lost):
    log = LOG[:LOG.index(ending) + len(ending)]
    whole, unended = read(log + "\n"), read(log)
    assert unended.trials().equals(whole.trials()) and unended.deltas().equals(whole.deltas())
    with pytest.warns(sfkit.DumpWarning, match="no newline and may be cut short"):
        read(log[:-lost])


@pytest.mark.parametrize("old, new", [("1234.5 GB/s", "1234,5 GB/s"), ("1234.5 GB/s", "1 MB/s"),
                                      ("44 55", "44 -55"), ("sum_delta 99", "sum_delta")])
def test_a_bad_result_in_a_log_is_named(read, old, new):
    number = LOG[:LOG.index(old)].count("\n") + 1
    with pytest.raises(sfkit.FormatError, match=f"file: line {number}: cannot read the result"):
        read(LOG.replace(old, new))
