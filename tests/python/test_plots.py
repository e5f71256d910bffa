"""Plots, the HTML report and the notebooks."""

import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
import sfkit
from dumps import column, ensemble, header, text
from harness import BUILD, ROOT, data
from sfkit import plot
from sfkit.__main__ import main
from sfkit.report import page as report_page

pytestmark = pytest.mark.once

FIXTURES = ROOT / "tests/python/fixtures"
MARKUP = '<script>alert("$\\x$")</script>'


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "run.jsonl").write_text(ensemble([4, 1, 2], picked=[1], slices=60,
                                                 tags={MARKUP: MARKUP}, host=MARKUP))
    return sfkit.read(tmp_path / "run.jsonl")


def points(figure):
    return {dots.get_label(): dots.get_offsets().tolist() for dots in figure.axes[0].collections}


def test_the_plots_of_trials_show_the_trials(dump):
    assert points(plot.spread(dump)) == \
        {"pages as they came": [[25, 16], [75, 32]], "picked pages": [[50, 64]]}
    assert points(plot.evictions_against_time(dump))["picked pages"] == [[6, 1]]
    assert plot.evictions_by_cha(dump).axes[0].images[0].get_array().tolist() == \
        [[4000, 1000, 2000]] * 60


def test_doubtful_evictions_are_not_drawn_as_sound(tmp_path):
    (tmp_path / "run").write_text(ensemble([1, 2, 3], flags={1: ["reprogrammed"]})
                                  .replace('"role"', '"unconfirmed":true,"role"'))
    axes = plot.evictions_by_cha(sfkit.read(tmp_path / "run")).axes[0]
    assert axes.images[0].get_array().tolist() == [[1000, None, 3000]] * 2
    assert "unconfirmed" in axes.get_title()


def test_the_plots_of_maps_show_the_map():
    slices = sfkit.Slices(data("hashes/BaseSequence_SKX_16-slice.tbl"))
    bars = plot.lines_per_slice(slices, [0, 2 << 20]).axes[0].patches
    assert [bar.get_height() for bar in bars] == [4096] * 16
    axes = plot.page_map(slices, "0x200040").axes[0]
    assert axes.get_title() == "L3 slices of page 0x200000"
    assert np.array_equal(axes.images[0].get_array().ravel(), slices.page(2 << 20)[:4096])


def test_bandwidth_over_time_reaches_the_real_dumps_published_rate():
    figure = plot.bandwidth(sfkit.read(data("dumps/c591-803.perfcounts.lua.gz")))
    [reads] = [line for line in figure.axes[0].lines if line.get_label() == "socket 0 reads"]
    assert reads.get_ydata()[19:51].mean() == pytest.approx(57.9, abs=0.2)
    assert figure.axes[0].lines[-1].get_xdata().round().tolist() == [18, 53]  # flagged


def test_a_plot_saves_for_a_paper_and_says_simulated(dump, tmp_path):
    figure = plot.spread(dump)
    figure.savefig(tmp_path / "a.pdf")
    figure.savefig(tmp_path / "a.svg")
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert "(simulated)" in (tmp_path / "a.svg").read_text()


def test_a_plot_of_what_was_not_counted_is_refused(dump):
    with pytest.raises(plot.NothingToPlot, match="no counts of memory reads"):
        plot.bandwidth(dump)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def report(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["sfkit", "report", *map(str, arguments)])
    return main()


def test_a_report_is_self_contained_and_names_stay_text(dump, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert report(monkeypatch, dump.path, "--hash",
                  data("hashes/BaseSequence_SPR_60-slice.tbl")) == 0
    assert report(monkeypatch, tmp_path, "-o", "folder.html") == 0
    for name, images in ("run.jsonl.html", 5), ("folder.html", 4):
        page = Page(tmp_path / name)
        assert [image["src"][:11] for image in page.images] == ["data:image/"] * images
        assert MARKUP in page.text and "not measurements" in page.text
        assert not {"script", "link"} & {tag for tag, _ in page.tags}


@pytest.mark.parametrize("name, title", [("probe.jsonl", "Probes since"),
                                         ("sfstat.jsonl", "Memory bandwidth"),
                                         ("periodic.lua", "Memory bandwidth"),
                                         ("mapper.log", "Lines in each slice")])
def test_every_kind_of_file_has_a_report(name, title, tmp_path, monkeypatch):
    assert report(monkeypatch, FIXTURES / name, "-o", tmp_path / "page") == 0
    assert any(image["alt"].startswith(title) for image in Page(tmp_path / "page").images)


def test_a_report_carries_the_warning_and_replaces_only_a_report(tmp_path, monkeypatch, capsys):
    cut = tmp_path / "cut.jsonl"
    cut.write_text(ensemble([1])[:-9])
    for _ in range(2):
        assert report(monkeypatch, cut, "-o", tmp_path / "page") == 0
    assert "cut short" in Page(tmp_path / "page").text
    assert report(monkeypatch, cut, "-o", cut) == 2
    assert "is not a report" in capsys.readouterr().err and cut.read_text() == ensemble([1])[:-9]


def in_a_checkout(command, folder, **settings):
    (folder / "build").symlink_to(BUILD)
    (folder / "python").symlink_to(ROOT / "python")
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", command], cwd=folder, check=True, timeout=300,
                   env=os.environ | {"PATH": path, "HOME": str(folder)} | settings)


def documented_command():
    page = (ROOT / "docs/python.md").read_text()
    return re.search(r"```sh checkout\n(.*?)```", page, re.DOTALL)[1]


def test_the_documented_command_runs_the_study_and_makes_its_picture(tmp_path):
    in_a_checkout(documented_command(), tmp_path)
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")
    page = Page(tmp_path / "study.html")
    assert len(page.images) == 5
    assert re.search(r"slowest trial: +[1-9][\d.]*% of the lines\s+quickest trial: 0.0%", page.text)


@pytest.mark.parametrize("real", [False, True], ids=["simulated", "real"])
def test_the_tour_runs(tmp_path, real):
    in_a_checkout(documented_command().replace("study", "tour"), tmp_path,
                  DUMP=str(data("dumps/c591-803.perfcounts.lua.gz")) if real else "")
    page = Page(tmp_path / "tour.html")
    assert len(page.images) == 2
    assert ("59 samples of 1180 counters" if real else "<simulated sfstat dump") in page.text


def test_a_reports_totals_leave_out_void_counts(tmp_path):
    rows = [[0], [1], {"flags": ["reprogrammed"], "values": [0]}, [700], [777]]
    (tmp_path / "dump").write_text(text(header([column()]), rows))
    page = report_page(sfkit.read(tmp_path / "dump"))
    assert "Totals, samples 2 to 4" in page and "<td>777</td>" in page
