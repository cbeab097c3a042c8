"""A study's configuration: the points to measure and the figures to draw. docs/studies.md has the keys."""

import hashlib
import itertools
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from .columns import RUN_COLUMNS, unit_of
from .document import Node, read_document
from .errors import UsageError
from .files import PICTURE_FORMATS
from .tables import Row
from .units import parse_count, parse_number, parse_rate, parse_size

LAUNCHERS = ("srun", "mpirun", "none")
_STUDY_KEYS = (
    *("title", "launcher", "shape-link", "key-bits", "input-cache", "input-sample"),
    *("warm-up", "repeats", "sweeps", "figures"),
)
_BENCH_KEYS = ("ranks", "size", "size-per-rank", "link", "repeats", "bench")
_SWEEP_KEYS = (*_BENCH_KEYS, "input-sample", "warm-up", "options")
_FIGURE_KEYS = ("title", "where", "x", "y", "series", "panels", "relative-to", "log", "published")
_SET_BY_STUDY = (
    "input",
    "output",
    "key-file",
    "timings",
    "no-timings",
    "json",
    "config",
    "resume",
    "repeats",
)

# A few short lists can multiply to more combinations than fit in memory, so they are counted first.
_MOST_POINTS = 10_000
_MOST_RUNS = 100_000
_MOST_OPTIONS = 100


@dataclass(frozen=True)
class Point:
    """One combination of a sweep's values.

    One run of a benchmark makes all its repeats. Its size is 0 if that is left to its options.
    """

    sweep: str
    options: tuple[str, ...]
    warm_up: int
    repeats: int
    bench: bool = False
    ranks: int = 1
    size: int = 0
    weak: bool = False  # whether the size was given for each rank (weak scaling)
    link: float = 0  # bytes per second
    key_bits: str = ""
    cold: bool = False  # whether the nodes drop the input from their caches before each run
    sample: str = ""  # the file that is repeated to make the input, or empty for random bytes

    @property
    def runs(self) -> int:
        return 1 if self.bench else self.warm_up + self.repeats

    @property
    def per_node(self) -> bool:
        return "--per-node" in self.options

    @property
    def input_size(self) -> int:
        """Under --per-node, each node has an input of this size."""
        return self.size // self.ranks if self.per_node else self.size

    @property
    def option_columns(self) -> Row:
        """Returns each of a job's options as a column of a table: `--read-mode=direct` is `read_mode`."""
        columns: Row = {}
        for option in () if self.bench else self.options:
            name, _, value = option.removeprefix("--").partition("=")
            columns[name.replace("-", "_")] = int(value) if value.isdecimal() else value or "yes"
        return columns

    @property
    def name(self) -> str:
        """The name ends in a hash of the settings, so that an edited study never reuses a stale log."""
        identity = (self.options, self.size, self.weak, self.link, self.key_bits, self.bench and self.repeats)
        text = repr(identity) + ("cold" if self.cold else "") + self.sample
        return f"{self.sweep}-n{self.ranks}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class FigureSpec:
    name: str  # of its file, with the extension
    title: str
    x: str
    y: list[str]
    series: list[str]
    panels: list[str]
    where: dict[str, list[str]]
    relative_to: dict[str, list[str]]
    log: bool
    published: dict[str, dict[float, float]]

    def columns(self) -> list[str]:
        return [self.x, *self.y, *self.series, *self.panels, *self.where, *self.relative_to]


@dataclass(frozen=True)
class Study:
    title: str
    launcher: str
    shape_link: list[str]
    key_bits: str
    points: list[Point]
    figures: list[FigureSpec]


def _check_name(name: str, node: Node) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise node.fault(f"{name!r} names files: use up to 64 letters, digits, - and _")


def _option_choices(name: str, node: Node) -> list[tuple[str, ...]]:
    if name in _SET_BY_STUDY:
        raise node.fault(f"the study sets {name!r} itself")
    if not re.fullmatch(r"[a-z][a-z-]*", name):
        raise node.fault(f"{name!r} is not an option's long name, such as fragment-size")
    flags = {"true": (f"--{name}",), "false": ()}
    return [flags.get(value.lower(), (f"--{name}={value}",)) for value in node.texts()]


def _option_sets(sweep: Node, node: Node | None, other_combinations: int = 1) -> list[tuple[str, ...]]:
    """Returns every combination of the options in `node`, unless that makes the sweep too large."""
    choices = [_option_choices(*field) for field in sorted(node.fields().items())] if node else []
    if len(choices) > _MOST_OPTIONS:
        raise sweep.fault(f"this sweep has more than {_MOST_OPTIONS} options")
    if other_combinations * math.prod(map(len, choices)) > _MOST_POINTS:
        raise sweep.fault(f"this sweep's lists make more than {_MOST_POINTS} combinations; shorten them")
    return [tuple(itertools.chain(*combination)) for combination in itertools.product(*choices)]


def _read_sweep(name: str, node: Node, study: dict[str, Node], key_bits: str) -> list[Point]:
    _check_name(name, node)
    own = node.fields(_SWEEP_KEYS)
    fields = study | own
    warm_up = fields["warm-up"].parsed(lambda text: parse_count(text, 0)) if "warm-up" in fields else 1
    repeats = fields["repeats"].parsed(parse_count) if "repeats" in fields else 3
    bench, weak = "bench" in own, "size-per-rank" in own
    if bench:
        node.fields(_BENCH_KEYS)
    size_keys = [key for key in ("size", "size-per-rank") if key in own]
    if len(size_keys) > 1 or not (size_keys or bench):
        raise node.fault(f"sweep {name!r} needs one of size, size-per-rank and bench")
    if bench and size_keys and "size" in own["bench"].fields():
        raise own["bench"].fault("the sweep gives the size already")
    sizes = [item.parsed(parse_size) for item in own[size_keys[0]].items()] if size_keys else [0]
    ranks = [item.parsed(parse_count) for item in own["ranks"].items()] if "ranks" in own else [1]
    links = [item.parsed(parse_rate) for item in own["link"].items()] if "link" in own else [0.0]
    if len(links) > 1 and "shape-link" not in study:
        raise own["link"].fault("several links need a shape-link command, to change from one to the next")
    samples = fields["input-sample"].texts() if "input-sample" in fields and not bench else [""]
    others = (links, samples, sizes, ranks)
    combinations = len(links) * len(samples) * len(sizes) * len(ranks)
    option_sets = _option_sets(node, own.get("bench" if bench else "options"), combinations)
    cold = "input-cache" not in study or study["input-cache"].choice(("keep", "drop")) == "drop"
    common = Point(name, (), warm_up, repeats, key_bits=key_bits, cold=cold)
    if bench:
        common = Point(name, (), 0, repeats, bench=True)
    return [
        replace(
            common,
            options=options,
            ranks=n,
            size=size * n if weak else size,
            weak=weak,
            link=link,
            sample=sample,
        )
        for link, sample, size, n, options in itertools.product(*others, option_sets)
    ]


def _read_points(path: Path, study: dict[str, Node], key_bits: str) -> list[Point]:
    points: list[Point] = []
    for name, node in study["sweeps"].fields().items():
        points += _read_sweep(name, node, study, key_bits)
        if len(points) > _MOST_POINTS:
            raise node.fault(f"with this sweep the study has more than {_MOST_POINTS} combinations; split it")
    if not points:
        raise UsageError(f"{path}: it has no sweeps")
    if (runs := sum(point.runs for point in points)) > _MOST_RUNS:
        raise UsageError(f"{path}: it needs {runs} runs, more than {_MOST_RUNS}; lower repeats or warm-up")
    return list(dict.fromkeys(points))


def _read_curve(node: Node) -> dict[float, float]:
    pairs = [item.items() for item in node.items()]
    if any(len(pair) != 2 for pair in pairs):
        raise node.fault("expected pairs, such as [[256M, 1.76], [1G, 7.07]]")
    return {x.parsed(parse_size): y.parsed(parse_number) for x, y in pairs}


def _read_figure(name: str, node: Node, option_columns: list[str]) -> FigureSpec:
    stem, dot, extension = name.partition(".")
    _check_name(stem, node)
    if dot and extension not in PICTURE_FORMATS:
        raise node.fault(f"{name!r} names a picture: end it in .svg, .pdf or .png")
    fields = node.fields(_FIGURE_KEYS, required=("title", "x", "y"))

    def mapping(key: str) -> dict[str, Node]:
        return fields[key].fields() if key in fields else {}

    figure = FigureSpec(
        name=name if dot else f"{name}.png",
        title=fields["title"].text(),
        x=fields["x"].text(),
        y=fields["y"].texts(),
        series=fields["series"].texts() if "series" in fields else [],
        panels=fields["panels"].texts() if "panels" in fields else [],
        where={column: values.texts() for column, values in mapping("where").items()},
        relative_to={column: values.texts() for column, values in mapping("relative-to").items()},
        log="log" in fields and fields["log"].choice(("true", "false")) == "true",
        published={label: _read_curve(points) for label, points in mapping("published").items()},
    )
    known = list(dict.fromkeys([*RUN_COLUMNS, *option_columns]))
    for column in figure.columns():
        if column not in known:
            raise node.fault(f"figure {name}: no column {column!r}; there are {', '.join(known)}")
    for column in (*figure.series, *figure.panels, *figure.where, *figure.relative_to):
        if unit_of(column) == "seconds":
            hint = "; for the option, write compressor" * (column == "compress")
            raise node.fault(f"figure {name}: {column!r} is a measured time, which names no runs{hint}")
    return figure


def read_study(path: Path) -> Study:
    fields = read_document(path).fields(_STUDY_KEYS, required=("title", "sweeps"))
    key_bits = fields["key-bits"].choice(("128", "192", "256")) if "key-bits" in fields else "256"
    figures = fields["figures"].fields() if "figures" in fields else {}
    points = _read_points(path, fields, key_bits)
    option_columns = [name for point in points for name in point.option_columns]
    return Study(
        title=fields["title"].text(),
        launcher=fields["launcher"].choice(LAUNCHERS) if "launcher" in fields else "mpirun",
        shape_link=fields["shape-link"].texts() if "shape-link" in fields else [],
        key_bits=key_bits,
        points=points,
        figures=[_read_figure(name, node, option_columns) for name, node in figures.items()],
    )
