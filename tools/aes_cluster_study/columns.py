"""What the columns of a table of runs mean, and how their values are shown and selected."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from .log import PHASES
from .tables import Row, Value
from .units import show_link, show_number, show_size

# The columns that runs.csv can have: first those of jobs (log.py), and then those of benchmarks (bench.py).
RUN_COLUMNS: tuple[str, ...] = (
    *("sweep", "ranks", "hosts", "size", "link", "io", "overlap", "backend", "kernel", "format"),
    *("per_node", "outcome", "sample", "input_cache", "start_time", "version", "file_system"),
    *("compressor", "compress_level", "fragment_size", "device", "seconds", "gb_per_s", "compression_ratio"),
    *PHASES,
    *("compute", "communication", "ratio", "accounted", "cores", "size_per_rank", "scaling"),
    *(
        "group",
        "name",
        "block_threads",
        "multiprocessors",
        "threads",
        "streams",
        "max_seconds",
        "sum_seconds",
    ),
)
# A job's share of the storage's ceiling is added to its row (ceiling.py). The others are worked out for each
# figure (scaling.py).
RUN_COLUMNS += ("ceiling_share", "speed_up", "efficiency")
_INPUTS = {"no": "one shared input", "yes": "an input on each node"}  # by the column per_node
_SIZES = ("size", "size_per_rank", "fragment_size")
_SECONDS = ("seconds", *PHASES, "compute", "communication", "max_seconds", "sum_seconds")
_TITLES = {
    "seconds": "elapsed",
    "gb_per_s": "GB/s",
    "max_seconds": "MAX",
    "sum_seconds": "SUM",
    "ratio": "compute / communication",
    "accounted": "phases / wall time",
    "speed_up": "speed-up",
    "efficiency": "parallel efficiency",
    "ceiling_share": "share of the storage's ceiling",
    "per_node": "per-node",
    "cores": "host cores busy",
    "block_threads": "threads per block",
    "multiprocessors": "SMs",
}


class Spread(NamedTuple):
    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: Iterable[Value]) -> "Spread":
        numbers = [float(value) for value in values]
        return cls(median(numbers), min(numbers), max(numbers))

    def __str__(self) -> str:
        middle, lowest, highest = map(show_number, self)
        return middle if lowest == highest else f"{middle} ({lowest} to {highest})"


def title_of(column: str) -> str:
    return _TITLES.get(column, column.replace("_", " "))


def unit_of(column: str) -> str:
    return "seconds" if column in _SECONDS else title_of(column)


def show(column: str, value: Value) -> str:
    if isinstance(value, str):
        return value
    if column in _SIZES:
        return show_size(value)
    if column == "link":
        return show_link(value) if value else "unknown"
    return show_number(value) if isinstance(value, float) else str(value)


def label_of(row: Row, columns: Iterable[str]) -> str:
    """Returns a label such as `scatter, ranks 4, overlap no`. Only unclear values get their column's name."""
    parts = []
    for column in columns:
        text = show(column, row.get(column, ""))
        named = (
            text.isdigit()
            or text in ("yes", "no", "none", "unknown")
            or column in ("size_per_rank", "fragment_size", "compression_ratio", "input_cache")
        )
        if column == "per_node" and text in _INPUTS:
            parts.append(_INPUTS[text])
        elif text and text != "0":
            parts.append(f"{title_of(column)} {text}" if named else text)
    return ", ".join(parts)


def matches(row: Row, wanted: Mapping[str, Sequence[str]]) -> bool:
    return all(show(column, row.get(column, "")) in values for column, values in wanted.items())


def grouped(rows: Iterable[Row], columns: Sequence[str]) -> list[list[Row]]:
    """Groups the rows that agree in `columns`. The groups are in the order of their first rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column, "") for column in columns)].append(row)
    return list(groups.values())


def varying(rows: Sequence[Row], columns: Iterable[str]) -> list[str]:
    return [column for column in columns if len(grouped(rows, [column])) > 1]
