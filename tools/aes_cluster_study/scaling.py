"""Parallel efficiency: the rate of each rank, as a share of what each rank reached in a baseline run.

For a baseline of one rank this is T(1) / (n T(n)) in strong scaling, and T(1) / T(n) in weak scaling.
"""

from collections.abc import Sequence

from .columns import Spread, grouped
from .tables import Row, Value

# These can grow with the number of ranks, so they do not tell one curve from another.
_GROWING = ("ranks", "hosts", "size", "size_per_rank")


def _rate_per_rank(row: Row) -> float:
    return float(row["gb_per_s"]) / float(row["ranks"])


def _problem_of(row: Row) -> tuple[str, Value]:
    """Returns the size that stays the same as ranks are added."""
    column = "size_per_rank" if row.get("scaling") == "weak" else "size"
    return column, row[column]


def with_efficiency(
    rows: Sequence[Row], settings: Sequence[str], baselines: Sequence[Row] | None = None
) -> list[Row]:
    """Adds the column `efficiency`, which is empty for a row that has no baseline.

    A row is compared with the runs of its problem that have the fewest ranks. Those are taken from
    `baselines`, or else from the rows that agree with it in `settings`.
    """
    result = []
    for family in grouped(rows, [name for name in settings if name not in _GROWING]):
        jobs = [row for row in (family if baselines is None else baselines) if "ranks" in row and row["size"]]
        rates = {}
        for peers in grouped(sorted(jobs, key=lambda row: -int(row["ranks"])), ["scaling", *_GROWING]):
            rates[_problem_of(peers[0])] = Spread.of(map(_rate_per_rank, peers)).median  # the last one stays
        for row in family:
            rate = rates.get(_problem_of(row)) if "ranks" in row else None
            result.append(row | {"efficiency": _rate_per_rank(row) / rate if rate else ""})
    return result
