"""What Perfetto's trace processor makes of the output of `trace`."""

import subprocess
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import Command, write_log
from perfetto_processor import query

from aes_cluster_study.log import read_log

OLD_LOG = Path(__file__).resolve().parents[2] / "tests/golden/31210bc/timings.h5"
SLICES = """
select process.name as rank, thread.name as lane, slice.name as phase, ts, dur,
  extract_arg(slice.arg_set_id, 'args.bytes') as bytes
from slice join thread_track on track_id = thread_track.id join thread using (utid) join process using (upid)
order by ts, dur desc
"""
FAULTS = "select name, value from stats where severity != 'info' and value != 0"


def slices_of(study: Command, *logs: object) -> list[tuple]:
    study("trace", *logs, "--output", "trace.json")
    slices, faults = query(Path("trace.json"), SLICES, FAULTS)
    assert faults == []
    return slices


def with_events(path: Path, events: list[tuple], *lanes: str) -> Path:
    """Each event is a phase, its start and its end, and then a number for each of `lanes`."""
    numbers = [(name, "i8") for name in ("rank", "fragment", "bytes")]
    fields = [*numbers, ("phase", "S8"), ("start", "f8"), ("end", "f8"), *((name, "i8") for name in lanes)]
    with h5py.File(path, "r+") as file:
        del file["events"]
        file["events"] = np.array([(0, -1, 0, *event) for event in events], fields)
    return path


def test_a_real_job_has_its_ranks_and_lanes(study: Command, program: str) -> None:
    Path("data").write_bytes(bytes(8 << 20))
    subprocess.run([program, "keygen", "--output=key"], check=True)
    job = [program, "--input=data", "--key-file=key", "--threads=3", "--fragment-size=64K", "--timings=a.h5"]
    subprocess.run(["mpirun", "--oversubscribe", "-n", "2", *job], check=True)
    log = read_log(Path("a.h5"))
    slices = slices_of(study, "a.h5")

    assert Counter(phase for _, _, phase, *_ in slices) == Counter(log.events["phase"].tolist())
    assert {rank for rank, *_ in slices} == {f"rank {rank} on {log.hosts[rank]}" for rank in (0, 1)}
    assert {lane for _, lane, *_ in slices} == {f"thread {number}" for number in log.events["thread"]}
    assert sum(size or 0 for _, _, phase, _, _, size in slices if phase == "read") == 8 << 20
    assert max(start + length for *_, start, length, _ in slices) == pytest.approx(
        log.events["end"].max() * 1e9, abs=1000
    )


def test_gpu_streams_are_lanes_whose_phases_follow_each_other(study: Command) -> None:
    edges = [0.1000004, 0.2000005, 0.3000006, 0.4]
    events = [(phase, edges[i], edges[i + 1], -1, 2) for i, phase in enumerate(("h2d", "cipher", "d2h"))]
    log = with_events(write_log("a.h5", ranks=1), [("read", 0, 0.15, 1, -1), *events], "thread", "stream")
    lanes = [(lane, phase) for _, lane, phase, *_ in slices_of(study, log)]
    assert lanes == [("thread 1", "read"), *(("GPU stream 2", phase) for phase in ("h2d", "cipher", "d2h"))]


def test_an_event_of_under_a_microsecond_stays_in_its_lane(study: Command) -> None:
    events = [("sync", 0.1, 0.1000001, 1, -1), ("sync", 0.1000002, 0.2, 1, -1)]
    log = with_events(write_log("a.h5", ranks=1), events, "thread", "stream")
    assert [lane for _, lane, *_ in slices_of(study, log)] == ["thread 1"] * 2


def test_a_log_without_lanes_loses_no_event(study: Command) -> None:
    log = with_events(write_log("a.h5", ranks=1), [("read", 0, 2), ("read", 1, 3), ("read", 2, 4)])
    assert [lane for _, lane, *_ in slices_of(study, log)] == ["read", "read (2)", "read"]
    assert len(slices_of(study, OLD_LOG)) == len(read_log(OLD_LOG).events)


def test_several_logs_lie_side_by_side_under_their_names(study: Command) -> None:
    logs = [write_log(name, ranks=1, host='"h"', times={"read": 1.0}) for name in ("a.h5", "b\\ é.h5")]
    slices = slices_of(study, *logs)
    assert sorted((rank, start) for rank, _, _, start, *_ in slices) == [
        (f'{log}: rank 0 on "h"', 0) for log in logs
    ]


def test_lost_events_are_named_and_no_log_is_replaced(study: Command) -> None:
    log = write_log("a.h5", dropped_events=7)
    assert "lacks its last 7 events" in study("trace", log, "--output", "trace.json")
    assert "not overwritten" in study("trace", log, "--output", log, code=2)
