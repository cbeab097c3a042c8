"""Timing logs in the Trace Event format of Perfetto. A rank is a process there, and a lane a thread."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .log import NO_LANE, Log

Record = dict[str, Any]


class _Slice(NamedTuple):
    """Its times are whole microseconds, so that rounding cannot make neighbours overlap."""

    start: int
    end: int
    phase: str
    details: dict[str, int]


class _Lane(NamedTuple):
    order: int
    number: int
    name: str


def _lane_of(thread: int, stream: int, phase: str) -> _Lane:
    if stream != NO_LANE:
        return _Lane(1, stream, f"GPU stream {stream}")
    return _Lane(0, thread, f"thread {thread}") if thread != NO_LANE else _Lane(2, 0, phase)


def _slices_by_lane(log: Log, rank: int) -> dict[_Lane, list[_Slice]]:
    lanes = defaultdict(list)
    own = log.events[log.events["rank"] == rank]
    for start, end, phase, fragment, size, thread, stream in own[
        ["start", "end", "phase", "fragment", "bytes", "thread", "stream"]
    ].tolist():
        details = ({"fragment": fragment} if fragment >= 0 else {}) | ({"bytes": size} if size else {})
        lanes[_lane_of(thread, stream, phase)].append(
            _Slice(round(start * 1e6), round(end * 1e6), phase, details)
        )
    return lanes


def _tracks_of(slices: list[_Slice]) -> list[list[_Slice]]:
    """Perfetto drops a slice that overlaps another on its track without lying inside it.

    One thread's slices never do. Those of an older log, which does not name threads, get more tracks.
    """
    tracks: list[tuple[list[_Slice], list[_Slice]]] = []  # each with the slices that are still open
    # One that has no length comes before the others that start with it, and not inside them.
    for piece in sorted(slices, key=lambda piece: (piece.start, piece.end > piece.start, -piece.end)):
        for track, around in tracks:
            while around and around[-1].end <= piece.start:
                around.pop()
            if not around or (piece.end <= around[-1].end and piece.phase != around[-1].phase):
                track.append(piece)
                around.append(piece)
                break
        else:
            tracks.append(([piece], [piece]))
    return [track for track, _ in tracks]


def _naming(kind: str, name: str, pid: int, tid: int) -> Iterator[Record]:
    yield {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}
    yield {"ph": "M", "name": f"{kind}_sort_index", "pid": pid, "tid": tid, "args": {"sort_index": tid}}


def _records_of_rank(log: Log, rank: int, title: str, ids: Iterator[int]) -> Iterator[Record]:
    pid = next(ids)
    yield from _naming("process", title, pid, pid)
    for lane, slices in sorted(_slices_by_lane(log, rank).items()):
        for number, track in enumerate(_tracks_of(slices), 1):
            tid = next(ids)
            yield from _naming("thread", lane.name + (f" ({number})" if number > 1 else ""), pid, tid)
            for start, end, phase, details in track:
                yield {"ph": "X", "cat": "phase", "name": phase, "pid": pid, "tid": tid} | {
                    "ts": start,
                    "dur": end - start,
                    "args": details,
                }


def trace_of(logs: Sequence[Log]) -> str:
    """Each job starts at 0, so that several can be compared."""
    ids = itertools.count(1)  # Perfetto keeps 0 for the kernel, and wants no two threads to share a number
    records: list[Record] = []
    for log in logs:
        for rank, host in enumerate(log.hosts):
            if host:
                title = f"{f'{log.path}: ' if len(logs) > 1 else ''}rank {rank} on {host}"
                records += _records_of_rank(log, rank, title, ids)
    other = {f"{log.path}: {name}": value for log in logs for name, value in log.settings.items()}
    return (
        json.dumps(
            {"traceEvents": records, "displayTimeUnit": "ms", "otherData": other}, separators=(",", ":")
        )
        + "\n"
    )
