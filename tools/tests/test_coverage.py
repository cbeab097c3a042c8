"""predict says where its logs fall short, and fits nothing to logs that would mislead it."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import GIGABIT, MIB, Command, storage_log, write_log

from aes_cluster_study.coverage import gaps_in
from aes_cluster_study.fitting import Evidence, fit
from aes_cluster_study.log import read_log
from aes_cluster_study.model import PER_NODE, SHARED, Cluster

SIZE = 256 * MIB


def gaps(evidence: Evidence, cluster: Cluster, size: int = SIZE) -> str:
    return " ".join(gaps_in(fit(evidence), evidence, size, cluster))


def scattered(ranks: int, link: float = GIGABIT, seconds: float = 2.0):
    times = {"setup": 0.1, "scatter": seconds, "cipher": 0.01, "gather": seconds}
    return read_log(write_log(f"{ranks}-{link}.h5", ranks, times=times, study_link=link))


def test_one_log_is_too_few_for_other_numbers_of_nodes() -> None:
    one, two = Evidence([scattered(4)]), Evidence([scattered(2), scattered(4)])
    job = Cluster(4, GIGABIT, overlap=False)
    assert gaps(one, job) == ""
    assert "too few numbers of nodes (4)" in gaps(one, replace(job, nodes=6))
    assert gaps(two, replace(job, nodes=6)) == ""
    assert "more than twice the 4 nodes" in gaps(two, replace(job, nodes=9))
    assert "ran with overlap" in gaps(two, replace(job, overlap=True))
    assert "four times faster or slower" in gaps(two, replace(job, link=5 * GIGABIT))
    assert "No --storage-logs" in gaps(two, replace(job, io=SHARED))
    assert "known rate" in gaps(Evidence([scattered(4, link=0)]), job)


def test_the_limit_of_the_hosts_holds_only_for_as_many() -> None:
    evidence = Evidence([scattered(2), scattered(4), scattered(4, 100 * GIGABIT, 0.3)])
    assert gaps(evidence, Cluster(4, 4 * GIGABIT, overlap=False)) == ""
    assert "limit only on 4 nodes" in gaps(evidence, Cluster(6, 4 * GIGABIT, overlap=False))


def test_a_brief_log_supports_no_large_job() -> None:
    evidence, job = Evidence([scattered(4, 100 * GIGABIT, 0.02)]), Cluster(4, 100 * GIGABIT, overlap=False)
    assert gaps(evidence, job) == ""
    assert "too short" in gaps(evidence, job, 1 << 40)


def test_what_storage_logs_do_not_cover() -> None:
    evidence = Evidence(
        [], storage_logs=[read_log(storage_log(ranks)) for ranks in (1, 2, 4)], compress_rate=1e9
    )
    job = Cluster(3, GIGABIT / 2, SHARED)
    assert gaps(evidence, job) == ""
    assert "each other's locks" in gaps(evidence, replace(job, nodes=6))
    assert "take turns" in gaps(evidence, replace(job, ratio=2))
    assert "No --storage-logs are of --per-node" in gaps(evidence, replace(job, io=PER_NODE))
    assert "The file system is the limit" in gaps(evidence, replace(job, file_system=1e6))
    assert "how fast a node itself is" in gaps(evidence, replace(job, link=2 * GIGABIT))


def test_the_tables_and_the_csv_mark_what_is_outside(study: Command) -> None:
    printed = study("predict", write_log("a.h5"), "--nodes", "4,64", "--links", "1gbit", "--csv", "p.csv")
    first_row = next(line for line in printed.splitlines() if line.startswith("1 Gbit/s")).split()
    assert [word.isalpha() for word in first_row[4:7]] == [False, False, True]
    assert "OUTSIDE what the logs cover:\n  a  It has more than twice" in printed
    with Path("p.csv").open(newline="") as file:
        covered, outside, *_ = csv.DictReader(file)
    assert (covered["outside"], outside["outside"][:22]) == ("", "It has more than twice")


def test_no_sync_rate_comes_from_a_job_that_did_not_sync(study: Command) -> None:
    times = {"setup": 0.25, "scatter": 2.0, "cipher": 0.2, "gather": 2.0, "sync": 0.5}
    unsynced = write_log("a.h5", times=times, sync=0)
    model = fit(Evidence([read_log(unsynced)]))
    assert (model.node.sync, model.start.on_two) == (0, pytest.approx(0.75))
    assert "no log has a node's wait for its disk" in study("predict", unsynced)
    mixed = Evidence([read_log(unsynced), read_log(write_log("b.h5", times=times | {"sync": 1.0}, sync=1))])
    assert fit(mixed).node.sync == pytest.approx(1 / SIZE)


def test_a_sync_that_the_storage_logs_include_is_not_added_again() -> None:
    storage = [read_log(storage_log(ranks)) for ranks in (1, 2, 4)]
    slow_disk = read_log(write_log("a.h5", times={"scatter": 2.0, "gather": 2.0, "sync": 50.0}))
    job = Cluster(4, GIGABIT, SHARED)
    assert fit(Evidence([slow_disk], storage_logs=storage)).seconds(SIZE, job) == pytest.approx(
        storage[2].launch_seconds
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"outcome": "stopped"}, "was stopped"),
        ({"outcome": "failed"}, "failed"),
        ({"resumed_bytes": MIB}, "was resumed"),
        ({"verify": 1}, "--verify"),
        ({"working_ranks": 2}, "left ranks out"),
    ],
)
def test_a_run_that_is_not_one_pass_over_a_whole_job_is_refused(
    study: Command, settings: dict, cause: str
) -> None:
    sound, odd = write_log("a.h5"), write_log("b.h5", **settings)
    for words in ((sound, odd), (sound, "--node-logs", odd), (sound, "--check", odd)):
        printed = study("predict", *words, code=2)
        assert "b.h5: " in printed
        assert cause in printed


def test_runs_with_other_fragments_are_checked_apart(study: Command) -> None:
    checks = [write_log(f"{size}.h5", fragment_size=size * MIB) for size in (1, 4, 16)]
    assert "cover 1 of these 3 cases" in study("predict", write_log("a.h5"), "--check", *checks)


def test_a_check_of_another_kind_of_job_is_outside(study: Command) -> None:
    printed = study("predict", write_log("a.h5", sync=0), "--check", write_log("b.h5", sync=1))
    assert "cover 0 of these 1 cases" in printed
    assert "another choice of --no-sync" in printed


@pytest.mark.parametrize("per_node", [0, 1])
def test_a_way_without_logs_starts_as_slowly_as_the_other(per_node: int) -> None:
    logs = [read_log(storage_log(ranks, per_node=per_node)) for ranks in (1, 2, 4)]
    model = fit(Evidence([], storage_logs=logs))
    for io in (SHARED, PER_NODE):
        assert model.seconds(1, Cluster(8, GIGABIT, io)) == pytest.approx(0.7)


def test_predict_takes_the_whole_folder_of_a_study(study: Command) -> None:
    usable = [storage_log(ranks) for ranks in (1, 2, 4)]
    unlinked = storage_log(4, study_link=0)
    printed = study("predict", "--storage-logs", *usable, unlinked, write_log("scatter.h5"))
    assert "left out: 2 of the --storage-logs" in printed
    assert "fitted to 3 logs" in printed
    assert "give the study's sweep a `link`" in study("predict", "--storage-logs", unlinked, code=2)
