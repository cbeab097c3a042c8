"""Compression in logs, reports, sweeps and predictions."""

import csv
from pathlib import Path
from typing import Any

import pytest
from conftest import GIGABIT, MIB, Command, write_log

from aes_cluster_study.errors import StudyError
from aes_cluster_study.log import read_log
from aes_cluster_study.model import Cluster, fit
from aes_cluster_study.plots import timeline_figure

QUARTERED: dict[str, Any] = {"compressor": "libzstd", "compress_level": 3, "compressed_bytes": 64 * MIB}
TIMES = {"read": 0.1, "compress": 2.0, "cipher": 0.5, "write": 0.1}
SWEEP = """\
title: Levels
launcher: none
warm-up: 0
repeats: 1
input-sample: sample
sweeps: {levels: {size: 1M, options: {compress-level: [false, 1, 9]}}}
figures: {ratio: {title: Ratio, x: compress_level, y: compression_ratio}}
"""


def test_a_log_gives_the_ratio_and_the_phase() -> None:
    log = read_log(write_log("a.h5", times=TIMES, resumed_bytes=MIB, **QUARTERED))
    row = log.row()
    assert (row["compression_ratio"], row["compress"], row["compute"]) == (4, 2, 2.5)
    assert row["accounted"] == pytest.approx(1)
    figure = timeline_figure(log)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [f"rank 0: {p}" for p in TIMES]
    assert "compression ratio of 4" in figure.texts[0].get_text()


def test_an_impossible_compressed_size_is_refused() -> None:
    with pytest.raises(StudyError, match="compressed size"):
        read_log(write_log("a.h5", compressed_bytes=-1))


def test_a_report_tells_compressed_runs_apart(study: Command) -> None:
    logs = [write_log("plain.h5"), write_log("small.h5", times=TIMES, **QUARTERED)]
    study("report", *logs, "--output", "page.html")
    page = Path("page.html").read_text()
    for words in ("Run 2", "<th>compression ratio</th>", "compression ratio is 4", "bottleneck is compress"):
        assert words in page
    study("report", logs[0], "--output", "plain.html")
    assert "compression ratio" not in Path("plain.html").read_text()


def test_a_sweep_varies_compression_over_a_sample(study: Command, program: str) -> None:
    Path("c.yaml").write_text(SWEEP)
    Path("sample").touch()
    assert "is empty" in study("run", "c.yaml", "--program", program, code=1)
    Path("sample").write_text("".join(f"line {number}\n" for number in range(30_000)))
    study("run", "c.yaml", "--program", program)
    with Path("c/runs.csv").open(newline="") as file:
        plain, *compressed = csv.DictReader(file)
    assert (plain["compressor"], plain["compression_ratio"], plain["compress"]) == ("none", "1", "0")
    assert [run["compress_level"] for run in compressed] == ["1", "9"]
    for run in compressed:
        assert int(run["size"]) == MIB
        assert float(run["compression_ratio"]) > 2
        assert float(run["compress"]) > 0
    assert "| compress level | compression ratio |" in Path("c/tables.md").read_text()

    Path("c.yaml").write_text(SWEEP.replace("input-sample: sample\n", ""))
    assert "[3/3]" in study("run", "c.yaml", "--program", program)


def test_a_prediction_writes_fewer_bytes_over_the_link() -> None:
    links = [read_log(write_log("links.h5"))]
    plain = fit(links, [read_log(write_log("plain.h5", ranks=1, times=TIMES))])
    small = fit(links, [read_log(write_log("small.h5", ranks=1, times=TIMES, **QUARTERED))])
    assert small.node.compute == pytest.approx(2.5 / (256 * MIB))
    # This file system takes 8 s for the original. Three quarters of that are saved in writing.
    cluster = Cluster(4, GIGABIT, "mpiio", overlap=False, file_system=32 * MIB)
    assert plain.seconds(256 * MIB, cluster) - small.seconds(256 * MIB, cluster) == pytest.approx(6)


def test_a_prediction_does_not_mix_compressed_and_plain_logs(study: Command) -> None:
    links, small = write_log("links.h5"), write_log("small.h5", ranks=1, times=TIMES, **QUARTERED)
    printed = study("predict", links, "--node-logs", small, "--plot", "plot.png")
    assert "compression ratio of 4" in printed
    assert "mpiio" in printed
    assert "scatter" not in printed
    assert "--node-logs" in study("predict", links, small, code=2)
    assert "differ in how they compress" in study("predict", links, "--node-logs", small, links, code=2)
    assert "a check must compress" in study("predict", links, "--check", small, code=2)
