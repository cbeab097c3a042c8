"""A job's rate as a share of what `bench --only storage` reached on as many nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Spread, grouped
from .log import Log
from .tables import Row

_SIDES = ("input_file_system", "output_file_system")


@dataclass(frozen=True)
class Ceiling:
    hosts: int
    ranks: int
    link: int
    file_system: str
    size: int
    threads: int
    rate: float  # bytes a second, in the fastest repeat: a disturbance can only slow a copy down


def ceilings_in(rows: Sequence[Row]) -> list[Ceiling]:
    """`rows` are those of benchmarks."""
    copies = (row for row in rows if row.get("group") == "storage")
    return [
        Ceiling(
            hosts=int(repeats[0]["hosts"]),
            ranks=int(repeats[0]["ranks"]),
            link=int(repeats[0]["link"]),
            file_system=str(repeats[0]["file_system"]),
            size=int(repeats[0]["size"]),
            threads=int(repeats[0]["threads"]),
            rate=1e9 * Spread.of(row["gb_per_s"] for row in repeats).highest,
        )
        for repeats in grouped(copies, ("hosts", "ranks", "link", "file_system", "size"))
    ]


def ceiling_of(log: Log, ceilings: Sequence[Ceiling]) -> Ceiling | None:
    """Returns the copy that had the job's number of hosts, link and file system, and the nearest size.

    A job that reads and writes on two file systems, or writes nothing, is no copy, and has none.
    """
    if log.leaves_ranks_out or log.outcome != "done" or not log.size:
        return None
    alike = [
        ceiling
        for ceiling in ceilings
        if (ceiling.hosts, ceiling.link) == (log.host_count, round(log.link))
        and all(log.settings.get(side, ceiling.file_system) == ceiling.file_system for side in _SIDES)
    ]
    return min(
        alike,
        key=lambda each: (abs(math.log(each.size / log.size)), abs(each.ranks - log.ranks)),
        default=None,
    )


def row_with_share(log: Log, ceilings: Sequence[Ceiling]) -> Row:
    if not ceilings:
        return log.row()
    ceiling = ceiling_of(log, ceilings)
    return log.row() | {"ceiling_share": log.rate / ceiling.rate if ceiling else ""}
