"""sfinfo layout and sfinfo events."""

import json

import pytest
from harness import run, run_json


def found(*arguments):
    (register,) = run_json("sfinfo", "layout", *arguments)["registers"]
    return register


def test_cray_x2_is_numbered_as_in_libpfm_and_said_to_be_a_description():
    layout = run_json("sfinfo", "layout", "cray-x2")
    assert (layout["counters"], layout["controls"], layout["drivable"]) == (496, 9, False)
    assert [(unit["instances"], unit["first_counter"], unit["first_control"], unit["width"],
             unit["event_choices"]) for unit in layout["units"]] == [
        (1, 0, 0, 63, 4), (1, 32, 3, 63, 4), (16, 48, 6, 63, 4)]
    assert "description only" in run("sfinfo", "layout", "Cray-X2").stdout


@pytest.mark.parametrize("kind, number, name", [
    ("counter", 31, "cpu.counter31"), ("counter", 32, "cache.counter0"),
    ("counter", 48 + 28 * 5 + 7, "memory5.counter7"), ("counter", 495, "memory15.counter27"),
    ("control", 1, "cpu.events"), ("control", 8, "memory.enable")])
def test_look_up_goes_both_ways(kind, number, name):
    assert found("cray-x2", f"--{kind}", number)["name"] == name
    register = found("cray-x2", "--register", name)
    assert (register["kind"], register["number"]) == (kind, number)


@pytest.mark.parametrize("part, name, address", [
    ("skx", "s0.cha2.counter0", "0xe28"), ("hsx", "s0.cha1.filter1", "0xe16"),
    ("icx", "s0.cha18.box_control", "0xf0a"), ("icx", "s0.cha39.counter3", "0xbb1"),
    ("spr", "s0.cha1.control0", "0x2012"), ("gnr", "fixed0.counter2", "0x30b")])
def test_a_xeons_registers_have_their_documented_addresses(part, name, address):
    assert found(part, "--register", name)["address"] == f"MSR {address}"


def test_a_dumps_columns_come_in_the_layouts_order(tmp_path):
    machine = ["--machine", "sim:skx4,sockets=2,smt=2,watchdog=0"]
    run("sfstat", *machine, "-c", "default,power", "-o", tmp_path / "d", 1, 1)
    columns = json.loads((tmp_path / "d").read_text().splitlines()[0])["columns"]

    def name(column):
        unit, socket, box, counter = (column[key] for key in ("unit", "socket", "box", "counter"))
        place = {"core": f"core{box}", "fixed": f"fixed{box}", "rapl": f"s{socket}.rapl"}
        register = "clock" if counter == 4 else f"counter{counter}"
        return f"{place.get(unit, f's{socket}.{unit}{box}')}.{register}"

    layout = run_json("sfinfo", "layout", "--all", *machine)
    assert layout["simulated"] and layout["counters"] == 16 * 7 + 8 * 4 + 12 * 5 + 2 * 2
    assert [name(column) for column in columns] == [
        register["name"] for register in layout["registers"] if register["kind"] == "counter"]


@pytest.mark.parametrize("arguments, words", [
    ("pentium", "cray-x2"), ("cray-x2 --counter 496", "0 to 495"),
    ("cray-x2 --register memory16.counter0", "did you mean memory1")])
def test_what_does_not_exist_is_refused(arguments, words):
    assert words in run("sfinfo", "layout", *arguments.split(), status=2).stderr


def events(spec, *arguments):
    listing = run_json("sfinfo", "events", "--machine", spec, *arguments)
    names = [event["name"] for event in listing["events"]]
    assert len(names) == len(set(names))
    return dict(zip(names, listing["events"]))


@pytest.mark.parametrize("access", ["direct", "perf"])
def test_every_listed_event_can_be_counted(access):
    names = [name for name in events("sim:icx2", "--access", access)
             if access == "perf" or "/" not in name]
    assert len(names) > 40
    for first in range(0, len(names), 16):
        batch = names[first:first + 16]
        run("sfstat", "--machine", "sim:icx2", "--access", access,
            *(f"-c{name}" for name in batch), 1, len(batch))


def test_events_are_marked_when_unconfirmed_and_give_a_reason_when_out_of_reach():
    assert events("sim:spr4", "evict")["SF_EVICTION"]["unconfirmed"]
    assert "cycles" not in events("sim:spr4", "evict")
    assert "CAS_COUNT.RD" not in events("sim:skx4,hide=imc,perf=0")
    assert events("sim:skx4,hide=imc,perf=0", "--all")["CAS_COUNT.RD"]["unavailable"]


def test_a_perfmon_files_text_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(
        [{"EventName": "MINE", "EventCode": "0x3c", "BriefDescription": "a\x1b[2Jb"}]))
    text = run("sfinfo", "events", "mine", "--machine", "sim:skx4", "--perfmon",
               tmp_path / "mine.json").stdout
    assert "a\\x1b[2Jb" in text
