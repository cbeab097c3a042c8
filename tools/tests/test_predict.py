import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import GIGABIT, MIB, Command, storage_log, write_log

from aes_cluster_study.bounds import BlockCost, kernel_bounds, lookup_cycles
from aes_cluster_study.fitting import Evidence
from aes_cluster_study.fitting import fit as fit_to
from aes_cluster_study.log import Log, read_log
from aes_cluster_study.model import Cluster, Model

SIZE = 256 * MIB


def fit(logs: list[Log], **more: list[Log]) -> Model:
    return fit_to(Evidence(logs, **more))


def check_row(printed: str) -> list[str]:
    return printed.split("\nThe logs cover")[0].splitlines()[-1].split()


def pousa_log(name: str = "a.h5") -> Path:
    """Table 3 of Pousa et al., for 256 MB on 4 hosts."""
    return write_log(name, times={"scatter": 1.76, "cipher": 0.237, "gather": 1.76}, backend="gpu")


def test_pousas_table_3_predicts_their_other_tables() -> None:
    model = fit([read_log(pousa_log())])
    for size, nodes, published in ((SIZE, 8, 4.189), (4 * SIZE, 8, 16.856), (4 * SIZE, 1, 3.67)):
        assert model.seconds(size, Cluster(nodes, GIGABIT, overlap=False)) == pytest.approx(
            published, rel=0.04
        )


def test_overlap_halves_a_job_that_the_link_bounds() -> None:
    model = fit([read_log(pousa_log())])
    assert model.seconds(SIZE, Cluster(4, GIGABIT)) == pytest.approx(1.76, rel=0.01)
    assert model.bound_by(SIZE, Cluster(4, GIGABIT)) == "link"


def test_a_file_system_bounds_mpiio() -> None:
    model = fit([read_log(pousa_log())])
    cluster = Cluster(1024, 100 * GIGABIT, "mpiio", file_system=1e9)
    assert model.seconds(10**12, cluster) == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("nodes", [2, 1024])
def test_without_overlap_the_link_must_be_twice_as_fast_as_the_gpu(nodes: int) -> None:
    model = fit([read_log(pousa_log())])
    link = model.break_even(SIZE, Cluster(nodes, 1, overlap=False))
    assert link is not None
    payload_rate = link * model.one_way.efficiency
    assert payload_rate == pytest.approx(2 * SIZE / (4 * 0.237), rel=0.001)


def test_a_link_that_the_hosts_cannot_fill_shows_their_ceiling() -> None:
    def fitted(link: float, seconds: float, **more: list[Log]) -> Model:
        times = {"scatter": seconds, "cipher": 0.237, "gather": seconds}
        fast = replace(read_log(write_log("fast.h5", times=times, backend="gpu")), link=link)
        return fit([read_log(pousa_log()), fast], **more)

    def on_link(model: Model, link: float) -> float:
        return (model.seconds(SIZE, Cluster(4, link, overlap=False)) - 0.237) / 2

    limited = fitted(100 * GIGABIT, 0.3)
    assert [on_link(limited, rate * GIGABIT) for rate in (1, 100)] == pytest.approx([1.76, 0.3])
    assert 0.88 < on_link(limited, 2 * GIGABIT) < 0.95
    assert 0.3 < on_link(limited, 10 * GIGABIT) < 0.36
    assert on_link(fitted(2 * GIGABIT, 0.9), 10 * GIGABIT) == pytest.approx(0.176)
    other_nodes = fitted(100 * GIGABIT, 0.3, node_logs=[read_log(pousa_log())])
    assert on_link(other_nodes, 10 * GIGABIT) == pytest.approx(0.176, rel=0.02)


def test_no_link_helps_when_writing_bounds_the_job() -> None:
    times = {"setup": 0.3, "scatter": 1.0, "cipher": 0.01, "gather": 1.0, "write": 5.0}
    alone = write_log("one.h5", ranks=1, times={"setup": 0.01, "cipher": 0.04, "write": 5.0})
    model = fit([read_log(write_log("a.h5", times=times)), read_log(alone)])
    assert model.break_even(SIZE, Cluster(4, 1)) is None


def test_predictions_say_what_they_are(study: Command) -> None:
    times = {"scatter": 2.04, "cipher": 0.119, "gather": 2.03}
    check = write_log("check.h5", ranks=8, times=times)
    printed = study("predict", pousa_log(), "--check", check, "--csv", "p.csv", "--plot", "p.png")
    assert printed.count("PREDICTION") == 2
    assert "break even with one GPU" in printed
    assert check_row(printed)[-4:-1] == ["4.19", "4.23", "+1%"]
    with Path("p.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["kind"] for row in rows} == {"prediction"}
    assert max(int(row["nodes"]) for row in rows) == 1024
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_shared_storage_is_fitted_and_checked_on_other_hosts_and_links(study: Command) -> None:
    fitted = [storage_log(ranks) for ranks in (1, 2, 4)]
    model = fit([read_log(pousa_log())], storage_logs=[read_log(path) for path in fitted])
    assert (model.storage["mpiio"].efficiency, model.storage["mpiio"].lag) == pytest.approx((0.9, 8 * MIB))
    assert model.seconds(SIZE, Cluster(8, GIGABIT / 2, "mpiio")) == pytest.approx(0.7 + 40 * MIB / 56.25e6)
    scatter = Cluster(4, GIGABIT)
    assert model.seconds(SIZE, scatter) == fit([read_log(pousa_log())]).seconds(SIZE, scatter)

    slower_than_fitted = storage_log(8, GIGABIT / 2, efficiency=0.45)
    printed = study("predict", pousa_log(), "--storage-logs", *fitted, "--check", slower_than_fitted)
    assert check_row(printed)[-6:-1] == ["posix", "yes", "2.19", "1.45", "-34%"]


def test_logs_that_say_nothing_of_shared_storage_are_refused(study: Command) -> None:
    def refusal(*words: object) -> str:
        return study("predict", pousa_log(), "--storage-logs", *words, code=2)

    assert "needs posix or mpiio" in refusal(pousa_log("b.h5"))
    assert "one rank on each node" in refusal(write_log("c.h5", 4, times={"read": 1}, io="posix", overlap=1))
    assert "different sizes" in refusal(storage_log(2))
    assert "input-cache: drop" in refusal(*(storage_log(ranks, efficiency=5) for ranks in (1, 2)))
    fitted = [storage_log(1), storage_log(2)]
    assert "fitted to this log" in refusal(*fitted, "--check", fitted[0])
    assert "gives `link`" in refusal(*fitted, "--check", storage_log(4, study_link=0))


def test_a_nodes_rates_can_be_given(study: Command) -> None:
    question = ("--size", "100G", "--nodes", "1", "--links", "100gbit", "--csv", "p.csv")
    printed = study("predict", pousa_log(), "--node-rates", "4GB/s,8GB/s,2GB/s", *question)
    assert "Node (as given): read 4 GB/s, compute 8 GB/s, write 2 GB/s" in printed
    with Path("p.csv").open(newline="") as file:
        rates = [float(row["gb_per_s"]) for row in csv.DictReader(file)]
    assert rates == pytest.approx([1 / (1 / 4 + 1 / 8 + 1 / 2), 2, 2, 2], rel=0.01)
    assert "three rates" in study("predict", pousa_log(), "--node-rates", "4GB/s", code=2)


def test_node_logs_with_overlap_give_the_speed_of_all_threads() -> None:
    serial = read_log(write_log("serial.h5", ranks=1, times={"read": 2.0, "cipher": 4.0, "write": 8.0}))
    threaded = read_log(write_log("threaded.h5", ranks=1, times={"read": 0.9, "write": 1.0}, overlap=1))
    model = fit([read_log(pousa_log())], node_logs=[serial, threaded])
    assert model.seconds(SIZE, Cluster(1, GIGABIT, overlap=False)) == pytest.approx(14)
    assert model.seconds(SIZE, Cluster(1, GIGABIT)) == pytest.approx(1, rel=0.01)


def test_refusals(study: Command) -> None:
    log = pousa_log()
    assert "--no-overlap" in study("predict", write_log("b.h5", overlap=1), code=2)
    assert "fitted to this log" in study("predict", log, "--check", log, code=2)
    assert "mix backends" in study("predict", log, write_log("cpu.h5"), code=2)
    assert "from 1 to 1024" in study("predict", log, "--nodes", "1025", code=2)
    assert "not a rate" in study("predict", log, "--links", "10", code=2)
    assert "not the output of aes_cluster bench" in study("predict", "--kernels", log, code=1)


def test_lookups_cost_their_conflicts() -> None:
    assert lookup_cycles("shared", 1) == 1
    assert 3 < lookup_cycles("shared", None) < 3.6
    assert lookup_cycles("constant", None) == pytest.approx(256 * (1 - (255 / 256) ** 32), rel=0.01)


def test_max_and_sum(study: Command) -> None:
    # One warp: 50 cycles of arithmetic; 160 of lookups and 8 of data.
    cost = BlockCost("banked-aes", 16, 160, "shared", 0, 100, 2)
    assert kernel_bounds(cost, 512, 1, 1.0) == (168, 218)
    result = {"group": "designs", "bytes": 1024, "multiprocessors": 2, "seconds": [0.2], **cost._asdict()}
    report = {"schema_version": 1, "gpu": "x", "gpu_clock_hz": 1000, "results": [result], "left_out": []}
    Path("b.json").write_text(json.dumps(report))
    assert study("predict", "--kernels", "b.json").split()[-4:] == ["168", "200", "218", "between"]
