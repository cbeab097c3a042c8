"""Compression in logs, reports, sweeps and predictions."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from conftest import GIGABIT, MIB, Command, storage_log, write_log

from aes_cluster_study.errors import StudyError
from aes_cluster_study.fitting import Evidence, fit
from aes_cluster_study.log import read_log
from aes_cluster_study.model import PER_NODE, SHARED, Cluster, Model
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


def test_a_sweep_takes_several_samples_and_each_nodes_own_input(study: Command, program: str) -> None:
    Path("zeros").write_bytes(bytes(1000))
    Path("text").write_text("".join(f"line {number}\n" for number in range(30_000)))
    Path("c.yaml").write_text(
        "title: Samples\nlauncher: none\nwarm-up: 0\nrepeats: 1\n"
        "sweeps: {s: {size: 1M, input-sample: [zeros, text], options: {compress: true, per-node: true}}}"
    )
    assert "needs --local-scratch" in study("run", "c.yaml", "--program", program, code=2)
    Path("own disk").mkdir()
    study("run", "c.yaml", "--program", program, "--local-scratch", "own disk")
    with Path("c/runs.csv").open(newline="") as file:
        zeros, text = csv.DictReader(file)
    assert (zeros["sample"], text["sample"], text["per_node"]) == ("zeros", "text", "yes")
    assert float(zeros["compression_ratio"]) > float(text["compression_ratio"]) > 2
    assert all("own disk" in read_log(path).settings["input"] for path in Path("c/logs").iterdir())
    assert not list(Path("own disk").iterdir())


def model_of(compress_rate: float) -> Model:
    storage = [read_log(storage_log(ranks)) for ranks in (1, 2, 4)]
    return fit(Evidence([], storage_logs=storage, compress_rate=compress_rate))


def test_compression_pays_where_only_the_output_crosses_a_slow_link() -> None:
    size, model = 1 << 40, model_of(compress_rate=1e9)
    job = Cluster(4, GIGABIT, PER_NODE, ratio=4)
    assert model.seconds(size, replace(job, ratio=None)) / model.seconds(size, job) == pytest.approx(
        4, rel=0.01
    )
    # It stops paying where the link's payload, 90% of its rate, is as fast as the compressor.
    assert model.compression_pays_below(size, job) == pytest.approx(1e9 / 0.9, rel=0.01)
    assert model.bound_by(size, replace(job, link=100 * GIGABIT)) == "compress"


def test_compression_never_pays_where_reading_is_the_limit() -> None:
    model, job = model_of(compress_rate=1e12), Cluster(4, GIGABIT, SHARED, ratio=4)
    assert model.seconds(1 << 40, job) == model.seconds(1 << 40, replace(job, ratio=None))
    assert model.compression_pays_below(1 << 40, job) == 0


def test_the_cipher_of_a_compressing_node_is_fitted_to_the_compressed_bytes() -> None:
    small = read_log(write_log("small.h5", ranks=1, times=TIMES, **QUARTERED))
    model = fit(Evidence([read_log(write_log("links.h5"))], [small]))
    assert model.node.compute == pytest.approx(0.5 / (64 * MIB))
    assert model.compressor.cost == pytest.approx(2 / (256 * MIB))


def test_a_prediction_takes_ratios_and_does_not_mix_compressors(study: Command) -> None:
    def ratios(*words: object) -> set[str]:
        study("predict", links, *words, "--csv", "p.csv", "--plot", "plot.png", "--nodes", "2")
        with Path("p.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert not any(row["compression_ratio"] for row in rows if row["io"] == "scatter")
        return {row["compression_ratio"] for row in rows}

    links, small = write_log("links.h5"), write_log("small.h5", ranks=1, times=TIMES, **QUARTERED)
    assert ratios("--node-logs", small) == {"", "4"}
    assert ratios("--ratios", "1.5,3", "--compress-rate", "2GB/s") == {"", "1.5", "3"}
    assert "give --compress-rate" in study("predict", links, "--ratios", "2", code=2)
    assert "not a compression ratio" in study("predict", links, "--ratios", "0.5", code=2)
    assert "--node-logs" in study("predict", links, small, code=2)
    other = write_log("other.h5", ranks=1, times=TIMES, **QUARTERED | {"compress_level": 19})
    assert "differ in how they compress" in study("predict", links, "--node-logs", small, other, code=2)
    assert "to check a job that compresses" in study("predict", links, "--check", small, code=2)
