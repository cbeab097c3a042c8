"""Kernel times beside the bounds of Mukherjee et al."""

from pathlib import Path

from .bench import read_bench
from .columns import Spread, grouped
from .errors import UsageError
from .tables import Row, as_text
from .units import show_size


def kernel_text(paths: list[Path]) -> str:
    """Compares kernel times with MAX and SUM. Those assume a busy GPU, so only the largest size is shown."""
    runs = [row for path in paths for row in read_bench(path)[0] if "max_seconds" in row]
    if not runs:
        raise UsageError("no published design was timed here; run aes_cluster bench --json --only designs")
    size = max(int(row["size"]) for row in runs)
    settings = ["kernel", "name", "block_threads", "multiprocessors"]
    rows: list[Row] = []
    for group in grouped((row for row in runs if row["size"] == size), settings):
        measured = Spread.of(row["seconds"] for row in group).median
        fastest, slowest = float(group[0]["max_seconds"]), float(group[0]["sum_seconds"])
        place = "below" if measured < fastest else "above" if measured > slowest else "between"
        rows.append(
            {name: group[0][name] for name in settings}
            | {"MAX": 1e3 * fastest, "measured": 1e3 * measured, "SUM": 1e3 * slowest, "lies": place}
        )
    return f"Milliseconds for {show_size(size)}. MAX and SUM are a PREDICTION.\n" + as_text(rows)
