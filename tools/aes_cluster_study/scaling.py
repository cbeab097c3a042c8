"""Speed-up and parallel efficiency: a run's rate, and each rank's, as a multiple of a baseline run's.

Against one rank, the efficiency is T(1) / (n T(n)) in strong scaling, and T(1) / T(n) in weak scaling.
"""

from collections.abc import Sequence

from .columns import Spread, varying
from .tables import Row, Value

# These can grow with the number of ranks, so they do not tell one curve from another.
GROWING = ("ranks", "hosts", "size", "size_per_rank")
MEASURES = ("speed_up", "efficiency")


def _ranks(row: Row) -> int:
    return int(row.get("ranks", 1))


def _problem_of(row: Row) -> tuple[str, Value]:
    """Returns the size that stays the same as ranks are added."""
    column = "size_per_rank" if row.get("scaling") == "weak" else "size"
    return column, row[column]


def _agreeing(row: Row, candidates: list[Row], names: Sequence[str]) -> list[Row]:
    """A single rank does the same under every transport. So any will do, if none is of the row's own."""

    def agrees(other: Row, ignored: str = "") -> bool:
        return all(other.get(name, "") == row.get(name, "") for name in names if name != ignored)

    exact = list(filter(agrees, candidates))
    alone = [other for other in candidates if _ranks(other) == 1 and agrees(other, "io")]
    return exact if any(_ranks(other) == 1 for other in exact) else alone or exact


def _baseline_of(row: Row, candidates: Sequence[Row], settings: Sequence[str], chosen: bool) -> list[Row]:
    """Returns the repeats of one run, so that no figure is divided by a mixture of runs."""
    peers = [other for other in candidates if _problem_of(other) == _problem_of(row) and other["size"]]
    # Chosen baselines may differ from the row, but where they differ among themselves it must match.
    names = [name for name in settings if name not in GROWING]
    names = varying(peers, names) if chosen else names
    peers = _agreeing(row, peers, names)
    # If they have the row's own number of ranks, they ask what something other than ranks has gained.
    as_many = [other for other in peers if chosen and _ranks(other) == _ranks(row)]
    fewest = min(map(_ranks, peers), default=0)
    return as_many or [other for other in peers if _ranks(other) == fewest]


def with_scaling(
    rows: Sequence[Row], settings: Sequence[str], baselines: Sequence[Row] | None = None
) -> list[Row]:
    """Adds the columns `speed_up`, `efficiency` and `baseline_ranks`, which are empty without a baseline.

    A row is compared with the run of its problem that has the fewest ranks, and that agrees with it in
    `settings`. That is taken from `baselines`, or else from the rows themselves.
    """
    result = []
    for row in rows:
        repeats = _baseline_of(row, rows if baselines is None else baselines, settings, baselines is not None)
        if not repeats:
            result.append(row | dict.fromkeys((*MEASURES, "baseline_ranks"), ""))
            continue
        ranks, size = _ranks(repeats[0]), float(repeats[0]["size"])
        speed_up = float(row["gb_per_s"]) * 1e9 * Spread.of(each["seconds"] for each in repeats).median / size
        result.append(
            row
            | {"speed_up": speed_up, "efficiency": speed_up * ranks / _ranks(row), "baseline_ranks": ranks}
        )
    return result
