"""Folders of dumps from many nodes, and their ranking."""

import gzip
import json
import sys

import pytest
import sfkit
from dumps import ensemble
from sfkit.__main__ import main

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::sfkit.DumpWarning")]


@pytest.fixture
def cluster(tmp_path):
    for number in range(8):
        ms = 1 + number / 500
        (tmp_path / f"ok{number}.jsonl").write_text(ensemble([ms, ms, ms], host=f"n{number}"))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(ensemble([2] * 3, host="sick").encode()))
    (tmp_path / "b.jsonl").write_text(ensemble([1, 1.6, 1.6], tags={"node": "unlucky"}, host="h"))
    (tmp_path / "c.jsonl").write_text(ensemble([1, 1], host="killed")[:-20])
    (tmp_path / "stillborn.jsonl").touch()
    (tmp_path / "damaged.jsonl").write_text(ensemble([1]).replace("[7,7]", "[7,"))
    (tmp_path / "slurm-1.out").write_text("Bandwidth of the quickest trial\n")
    (tmp_path / "hash.json").write_text('{"format":"sfkit-hash"}\n')
    (tmp_path / "slurm-1.err").touch()
    return tmp_path


def command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["sfkit", *map(str, arguments)])
    return main()


def test_a_folder_joins_its_dumps_and_warns_of_those_it_cannot_read(cluster):
    with pytest.warns(sfkit.DumpWarning, match="damaged.jsonl: left out: line 2"):
        folder = sfkit.read(cluster)
    assert sorted(folder.unread) == ["damaged.jsonl", "stillborn.jsonl"]
    totals = folder.deltas().groupby("node")["delta"].sum()
    assert len(totals) == 11 and totals["sick"] == 12000 and totals["killed"] == 2000
    assert len(folder.trials()) == 31 and folder.meta["b.jsonl"]["host"] == "h"


def test_slow_nodes_come_first_and_dead_ones_last(cluster):
    table = sfkit.read(cluster).nodes().set_index("node")
    assert list(table.index[:3]) == ["sick", "unlucky", "n7"]
    assert table[table["outlier"]]["verdict"].to_dict() == \
        {"sick": "slow in every trial", "unlucky": "slow in most trials"}
    assert table["gb_per_s"]["sick"] == 32 and table["slow_trials"]["unlucky"] == 2
    assert table.loc["killed", ["trials", "status"]].tolist() == [1, "cut short"]
    assert table["trials"].tail(2).to_dict() == {"damaged": 0, "stillborn": 0}


def test_a_node_whose_every_trial_had_evictions_is_not_blamed(cluster):
    (cluster / "d.jsonl").write_text(ensemble([6, 8], host="evicting"))
    assert sfkit.read(cluster).nodes().loc[0, ["node", "verdict"]].tolist() == \
        ["evicting", "evictions in every trial"]


def test_nodes_are_compared_only_with_those_that_ran_the_same(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jsonl").write_text(ensemble([1], host="same"))
    (tmp_path / "d.jsonl").write_text(ensemble([1], host="same", run={"threads": 1}))
    (tmp_path / "e.jsonl").write_text(ensemble([9], host="same", simulated=False))
    table = sfkit.read(tmp_path).nodes()
    assert table["node"].tolist() == list("abcde") and table["group"].tolist() == [0, 0, 0, 1, 2]
    assert not table["outlier"].any()


def test_the_command_names_outliers_and_dead_jobs(cluster, monkeypatch, capsys):
    (cluster / "d.jsonl").write_text(ensemble([1], host="\x1b[2J"))
    assert command(monkeypatch, "nodes", cluster) == 0
    text = capsys.readouterr().out
    for words in ("12 of 14 nodes", "(simulated)", "sick: slow in every trial, 50%", "\\x1b[2J",
                  "killed: cut short", "stillborn: unreadable: the file is empty"):
        assert words in text

    assert command(monkeypatch, "nodes", cluster, "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["simulated"] and found["nodes"][0]["outlier"]
    assert found["nodes"][-1]["gb_per_s"] is None


def test_a_cluster_whose_jobs_all_died_is_still_listed(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.jsonl").write_text(ensemble([]))
    assert command(monkeypatch, "nodes", tmp_path) == 0
    assert "a: cut short; trials: 0" in capsys.readouterr().out


@pytest.mark.parametrize("name, cause", [("", "no dump"), ("absent", "No such file")])
def test_a_folder_without_dumps_is_misuse(tmp_path, monkeypatch, capsys, name, cause):
    assert command(monkeypatch, "nodes", tmp_path / name) == 2
    assert cause in capsys.readouterr().err
