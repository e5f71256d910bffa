"""Probes as a user's program has them; scenes.c is that program."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, need, need_root, run

SCENES = BUILD / "tests" / "probe" / "scenes"
AWKWARD = ['say "hi", twice', "line\nbreak\ttab", "\x1b[31mred", "back\\slash", "größe", "%s%n", "",
           "<script>alert(1)</script>", "=1+1"]


def play(*arguments, program=SCENES, **settings):
    environment = os.environ | {f"SFKIT_PROBE_{key}": str(value) for key, value in settings.items()}
    done = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True,
                          timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def reports(*arguments, **settings):
    return [json.loads(line) for line in play(*arguments, JSON="-", **settings).stderr.splitlines()]


def probes(report, window="start"):
    return {probe["name"]: probe for probe in report["windows"][window]["probes"]}


def calls(report):
    return {name: probe["calls"] for name, probe in probes(report).items() if probe["calls"]}


def test_nothing_is_printed_unless_asked():
    done = play("basics")
    assert done.stdout == done.stderr == ""


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_the_figures_add_up_on_either_clock(clock):
    [report] = reports("basics", CLOCK=clock)
    found, whole = probes(report), report["windows"]["start"]
    assert calls(report) == {"outer": 1, "sleep": 1, "scoped": 10, "second half": 5}
    assert list(found)[:2] == ["outer", "sleep"]
    assert 0.0499 < found["sleep"]["total_s"] < found["outer"]["total_s"] < whole["elapsed_s"]
    assert sum(probe["self_s"] for probe in found.values()) == \
        pytest.approx(found["outer"]["total_s"])
    assert 0 < whole["unaccounted_s"] < whole["elapsed_s"] - found["outer"]["total_s"]
    assert whole["overhead_s"] == pytest.approx(17 * report["pair_s"]) and report["pair_s"] > 0
    assert list(report["windows"]) == "start 1s 5s 30s 1min 5min 30min 1h 5h 24h".split()
    assert report["clock"] == "monotonic" or not clock


def test_misuse_is_reported_and_what_never_ended_has_no_mean():
    [report] = reports("basics")
    assert report["problems"] == ["never begun: 1 ended without a begin"]
    assert probes(report)["still open"]["open"] == 1
    assert probes(report)["still open"]["mean_s"] is None


def test_the_table_is_appended_to_a_file(tmp_path):
    for _ in range(2):
        play("basics", TABLE=tmp_path / "table")
    text = (tmp_path / "table").read_text()
    for words in "Probes since the start", "(unaccounted)", "(probe overhead)", "without a begin":
        assert text.count(words) == 2


def test_a_report_that_cannot_be_written_says_so(tmp_path):
    assert "No such file" in play("basics", TABLE=tmp_path / "absent" / "table").stderr


def test_names_stay_text_in_json_and_dumps(tmp_path):
    [report] = reports("names", *AWKWARD, DUMP=tmp_path / "dump")
    assert calls(report) == dict.fromkeys(AWKWARD, 1)
    header, _, _ = map(json.loads, (tmp_path / "dump").read_text().splitlines())
    assert {column["probe"] for column in header["columns"]} == set(AWKWARD)


def test_names_cannot_steer_a_terminal():
    table = play("names", *AWKWARD, b"bad\xff", TABLE="-").stderr
    assert len(table.splitlines()) == 2 + len(AWKWARD) + 1 + 2
    assert all(line.isprintable() for line in table.splitlines())
    assert "bad\\xff" in table.lower() and "%s%n" in table


def test_threads_that_have_exited_still_count():
    [report] = reports("threads")
    assert calls(report) == {"shared": 80000} | dict.fromkeys("abcd", 20000)
    assert report["threads"] == 4 and report["problems"] == []


@pytest.mark.once
@pytest.mark.parametrize("settings", [{}, {"EVENTS": "page-faults"}], ids=["timers", "events"])
def test_thread_sanitizer_finds_no_race(settings):
    # Its shadow memory does not fit under every kernel's address randomisation.
    done = play("-R", f"{SCENES}-tsan", "threads", program="setarch", JSON="-", **settings)
    assert calls(json.loads(done.stderr))["shared"] == 80000


def test_openmp_threads_count():
    [report] = reports("openmp")
    assert calls(report) == {"iteration": 3000} and report["threads"] == 3


def test_a_forked_child_reports_only_its_own_calls(tmp_path):
    child, parent = reports("forks", DUMP=tmp_path / "dump")
    assert calls(parent) == {"scoped": 1, "across": 1}
    assert calls(child) == {"scoped": 1, "second half": 1, "across": 1}
    assert {path.name for path in tmp_path.iterdir()} == {"dump", f"dump.{child['pid']}"}


@pytest.mark.once
def test_forking_is_safe_while_other_threads_probe_and_report():
    [report] = reports("forks-among-threads")
    assert calls(report)["shared"] == 80000


def test_a_dump_at_exit_never_replaces_a_file(tmp_path):
    (tmp_path / "dump").write_text("precious")
    [report] = reports("basics", DUMP=tmp_path / "dump")
    assert (tmp_path / "dump").read_text() == "precious"
    assert (tmp_path / f"dump.{report['pid']}").stat().st_size > 0


def test_reports_come_on_demand(tmp_path):
    report = json.loads(play("on-demand", tmp_path / "dump").stdout)
    assert list(report["windows"]) == ["1h"] and probes(report, "1h")["scoped"]["calls"] == 1
    header = json.loads((tmp_path / "dump").read_text().splitlines()[0])
    assert header["kind"] == "probe" and header["command"][1] == "on-demand"


@pytest.mark.parametrize("events", ["page-faults", "page-faults,page-faults"])
def test_each_thread_counts_its_own_events(events):
    [report] = reports("faults", EVENTS=events)
    [main], [other] = (probes(report)[name]["events"] for name in ("main thread", "other thread"))
    assert 1000 <= main["count"] < 1900 and 3000 <= other["count"] < 3900
    assert not main["socket_wide"] and report["problems"] == []


@pytest.mark.once
def test_the_page_faults_of_a_first_call_are_not_the_regions():
    [report] = reports("names", *map(str, range(300)), EVENTS="page-faults")
    assert sum(probes(report)[str(name)]["events"][0]["count"] for name in range(1, 300)) == 0


@pytest.mark.once
def test_a_thread_outlives_a_plugin_with_the_static_library(tmp_path):
    libraries = subprocess.check_output("pkg-config --libs hwloc libpci numa jansson zlib".split())
    subprocess.run(["cc", "-shared", "-fopenmp", "-usf_probe_begin", BUILD / "lib/libsfkit.a",
                    *libraries.split(), "-lm", "-o", tmp_path / "plugin.so"], check=True)
    host = """import _ctypes, ctypes, os, sys, threading, time
def use():
    plugin = ctypes.CDLL(sys.argv[1])
    plugin.sf_probe_begin(None, b"work")
    plugin.sf_probe_end(None, b"work")
    _ctypes.dlclose(plugin._handle)
threading.Thread(target=use).start()
while len(os.listdir("/proc/self/task")) > 1:
    time.sleep(0.01)"""
    [report] = reports("-c", host, tmp_path / "plugin.so", program=sys.executable)
    assert calls(report) == {"work": 1}


@pytest.mark.once
def test_no_privilege_is_needed():
    need_root()
    need(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2, "perf_event for users")
    with open(SCENES) as program:  # the checkout's folders may be closed to that user
        done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "faults"], user=65534,
                              pass_fds=[program.fileno()], capture_output=True, check=True,
                              env={"SFKIT_PROBE_JSON": "-", "SFKIT_PROBE_EVENTS": "page-faults:u"})
    assert probes(json.loads(done.stderr))["other thread"]["events"][0]["count"] >= 3000


def test_an_unknown_event_is_named_and_the_timers_go_on():
    [report] = reports("faults", EVENTS="no-such-event")
    assert "no-such-event" in report["problems"][0]
    assert calls(report) == {"main thread": 2, "other thread": 1}


def test_uncore_events_are_marked_socket_wide_and_simulated():
    table = play("names", "region", EVENTS="memory", MACHINE="sim:skx24", TABLE="-").stderr
    assert "(simulated)" in table and "socket-wide" in table and "Problems" not in table


@pytest.mark.once
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_probes_work_in_cpp(compiler, tmp_path):
    subprocess.run([compiler, "-std=c++11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
                    "-Werror", f"-I{ROOT}/include", ROOT / "tests/probe/scopes.cpp", "-o",
                    tmp_path / "scopes", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lsfkit"],
                   check=True)
    [report] = reports(program=tmp_path / "scopes")
    once = ["before main", "after main", "first", "second", "abab", "thrower", "handler"]
    assert calls(report) == {"template": 2} | dict.fromkeys(once, 1)
    assert report["problems"] == []


@pytest.mark.once
def test_probes_compile_to_nothing_under_the_macro():
    def assembly(body):
        source = f'#include "sfkit.h"\nint f(const char *name) {{ {body} return *name; }}'
        return subprocess.run(["cc", "-DSFKIT_NO_PROBES", f"-I{ROOT}/include", "-Wall", "-Werror",
                               "-S", "-o-", "-xc", "-"], input=source, capture_output=True,
                              text=True, check=True).stdout

    assert assembly('SF_PROBE(name); SF_PROBE_BEGIN("a"); SF_PROBE_END("a");') == assembly("")


@pytest.mark.parametrize("command", [["sfmap", "--pages", 1], ["sftest", "--trials", 1],
                                     ["sfstat", 0.01, 2]], ids=lambda command: command[0])
def test_the_tools_profile_themselves_with_probes(command):
    table = run(*command, "--machine", "sim:skx16", "--profile").stderr
    rows = table[table.index("Probes since the start"):].splitlines()[2:]
    assert not rows[0].startswith("(unaccounted)")
