import csv
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import h5py
import pytest
from conftest import Command, write_log

from aes_cluster_study.curves import curves_of
from aes_cluster_study.diagnosis import verdict
from aes_cluster_study.log import read_log
from aes_cluster_study.plots import phases_figure, timeline_figure


class Page(HTMLParser):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.sources: list[str] = []
        self.text = ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.sources += [value or "" for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data: str) -> None:
        self.text += data


def test_the_page_stands_alone_and_names_stay_text(study: Command) -> None:
    name, host, source = '<b>&amp;".h5', "<script>alert(1)</script>", "=<i>$x_$</i>"
    write_log(name, host=host, input=source, kernel=source)
    write_log("two.h5", ranks=2)
    study("report", name, "two.h5", "--output", "page.html", "--csv", "runs.csv")
    page = Page("page.html")
    assert not page.tags & {"b", "i", "script", "link"}
    for text in (name, host, source, "Scaling", "The bottleneck is the link"):
        assert text in page.text
    assert len(page.sources) == 5
    assert all(source.startswith("data:image/png;base64,") for source in page.sources)

    with Path("runs.csv").open(newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["log"], row["input"]) == (name, "'" + source)
    assert float(row["ratio"]) == pytest.approx(0.2 / 4)


def test_the_plots_show_the_logs_figures() -> None:
    log = read_log(write_log("a.h5", ranks=2, times={"read": 1.0, "cipher": 2.0}))
    bars = phases_figure(log).axes[0].patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == [(0, 1), (0, 0), (1, 2), (0, 2)]
    axes = timeline_figure(log).axes[0]
    spans = [path.get_extents().intervalx.tolist() for row in axes.collections for path in row.get_paths()]
    assert spans == [[0, 1], [1, 3]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["rank 0: read", "rank 0: cipher"]


def test_a_curve_has_the_median_and_the_range() -> None:
    rows = [{"io": "mpiio", "ranks": 2, "seconds": seconds} for seconds in (3.0, 1.0, 11.0)]
    assert curves_of(rows, "ranks", ["seconds"], ["io"]) == {"mpiio": {2: (3, 1, 11)}}


@pytest.mark.parametrize(
    ("phase", "settings", "advice"),
    [
        ("gather", {}, "drop --no-overlap"),
        ("scatter", {"overlap": 1}, "--io posix"),
        ("write", {"overlap": 1, "io": "mpiio"}, "--split"),
        ("cipher", {"overlap": 1}, "--backend gpu"),
        ("cipher", {"overlap": 1, "backend": "gpu", "kernel": "pousa"}, "--kernel auto"),
        ("setup", {"backend": "gpu"}, "--backend cpu"),
        ("sync", {}, "--no-sync"),
    ],
)
def test_the_verdict_follows_the_longest_phase(phase: str, settings: dict[str, Any], advice: str) -> None:
    sentence = verdict(read_log(write_log("a.h5", times={"read": 1.0, phase: 3.0}, **settings)))
    assert phase in sentence
    assert "3 s of 4 s (75%)" in sentence
    assert advice in sentence


def replace(file: h5py.File, name: str, values: list[float]) -> None:
    del file[name]
    file[name] = values


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.attrs.clear(), "no attribute schema_version"),
        (lambda file: file.attrs.update(schema_version=3), "its schema is '3'"),
        (lambda file: file.attrs.update(wall_seconds=float("nan")), "impossible"),
        (lambda file: file.create_group("results"), "a benchmark's file"),
        (lambda file: file.pop("phases/read"), "no /phases/read"),
        (lambda file: replace(file, "phases/read", [1.0]), "one value for each rank"),
        (lambda file: replace(file, "phases/read", [-1.0] * 4), "impossible time"),
        (lambda file: replace(file, "events", [1, 2]), "not a timing log"),
    ],
)
def test_a_foreign_log_is_named(study: Command, damage: Callable[[h5py.File], object], message: str) -> None:
    with h5py.File(write_log("a.h5"), "r+") as file:
        damage(file)
    printed = study("report", "a.h5", "--csv", "runs.csv", code=1)
    assert "a.h5: " in printed
    assert message in printed
    assert not Path("runs.csv").exists()


@pytest.mark.parametrize("length", [0, 7, 2000])
def test_a_cut_file_is_named(study: Command, length: int) -> None:
    Path("cut.h5").write_bytes(write_log("a.h5").read_bytes()[:length])
    assert "cut.h5: not an HDF5 file, or a damaged one" in study("report", "cut.h5", "--csv", "x", code=1)


def test_no_log_is_overwritten(study: Command) -> None:
    content = write_log("a.h5").read_bytes()
    assert "not overwritten" in study("report", "--output", "a.h5", write_log("b.h5"), code=2)
    assert Path("a.h5").read_bytes() == content


@pytest.mark.parametrize(
    "other",
    [
        {"verify": 1},
        {"per_node": 1},
        {"read_mode": "direct"},
        {"working_ranks": 1},
        {"outcome": "stopped"},
        {"study_input_cache": "keep"},
        {"output_file_system": "nfs on /home"},
    ],
)
def test_unlike_jobs_are_not_repeats(study: Command, other: dict[str, Any]) -> None:
    study("report", write_log("a.h5"), write_log("b.h5", **other), "--output", "page.html")
    assert "Run 2" in Page("page.html").text


def test_a_rate_is_that_of_the_run_itself_in_both_versions() -> None:
    old = write_log("old.h5", size=400, times={"read": 1.0}, resumed_bytes=300)
    new = write_log(
        "new.h5", size=100, times={"read": 1.0}, resumed_bytes=300, job_bytes=400, schema_version=2
    )
    assert [(log.rate, log.outcome) for log in map(read_log, (old, new))] == [(100, "resumed")] * 2


def test_the_page_says_that_a_job_did_not_finish(study: Command) -> None:
    failed = write_log("a.h5", schema_version=2, outcome="failed", error="data: rank 1 was killed")
    study("report", failed, write_log("b.h5", ranks=1), write_log("c.h5", ranks=2), "--output", "page.html")
    assert "It did not finish (data: rank 1 was killed)" in Page("page.html").text


@pytest.mark.parametrize("option", ["--timeline", "--phases", "--scaling"])
def test_a_picture_has_the_format_of_its_name(study: Command, option: str) -> None:
    logs = [write_log("a.h5"), write_log("b.h5", ranks=2)][: 1 + (option == "--scaling")]
    for name, start in (("p.svg", b"<?xml"), ("p.PDF", b"%PDF"), ("p.png", b"\x89PNG")):
        study("report", *logs, option, name)
        assert Path(name).read_bytes().startswith(start)
    assert b"/Type3" not in Path("p.PDF").read_bytes()
    assert "must end in .svg, .pdf or .png" in study("report", *logs, "--csv", "x", option, "p.jpg", code=2)
    assert not Path("x").exists()
