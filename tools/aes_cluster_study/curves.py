"""Curves over many runs: the median as a line, and the range of the repeats as bars."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .columns import Spread, grouped, label_of, show, title_of, unit_of
from .plots import new_figure
from .tables import Row, Value

_MARKERS = "osD^v<>P"
_MOST_TICKS = 9
_PANELS_ACROSS = 3

Curve = dict[Value, Spread]


@dataclass
class Panel:
    title: str
    x: str
    y: str
    curves: dict[str, Curve]
    log: bool = False
    published: Mapping[str, Mapping[float, float]] = field(default_factory=dict)


def curves_of(rows: Sequence[Row], x: str, ys: Sequence[str], series: Sequence[str]) -> dict[str, Curve]:
    curves = {}
    for group in grouped(rows, series):
        for y in ys:
            points = grouped((row for row in group if "" not in (row.get(y, ""), row.get(x, ""))), [x])
            names = [label_of(group[0], series), title_of(y) if len(ys) > 1 or not series else ""]
            if points:
                curve = {point[0][x]: Spread.of(row[y] for row in point) for point in points}
                curves[", ".join(filter(None, names))] = curve
    return curves


def x_values(curves: Mapping[str, Curve]) -> list[Value]:
    """Returns the x values of all curves: sorted if they are numbers, and otherwise in the order met."""
    values = list(dict.fromkeys(x for curve in curves.values() for x in curve))
    return values if any(isinstance(x, str) for x in values) else sorted(values, key=float)


def _draw(axes: Axes, panel: Panel, styles: dict[str, int]) -> None:
    xs = x_values(panel.curves)
    numeric = all(not isinstance(x, str) and x > 0 for x in xs)
    place = {x: float(x) if numeric else float(i) for i, x in enumerate(xs)}
    for label, curve in panel.curves.items():
        style = styles.setdefault(label, len(styles))
        points = [(place[x], curve[x]) for x in xs if x in curve]
        axes.errorbar(
            [x for x, _ in points],
            [y.median for _, y in points],
            [[y.median - y.lowest for _, y in points], [y.highest - y.median for _, y in points]],
            label=label,
            color=f"C{style % 10}",
            marker=_MARKERS[style % len(_MARKERS)],
            markersize=4,
            linewidth=1.2 if numeric else 0,
            elinewidth=1,
            capsize=3,
        )
    for marker, (label, values) in zip("x+" * len(panel.published), panel.published.items(), strict=False):
        axes.plot(list(values), list(values.values()), f"k{marker}", markersize=9, label=label)

    if numeric and xs:
        axes.set_xscale("log")
    ticks = xs[:: math.ceil(len(xs) / _MOST_TICKS)] if numeric and xs else xs
    labels = [show(panel.x, x) for x in ticks]
    axes.set_xticks([place[x] for x in ticks], labels)
    axes.set_xticks([], minor=True)
    if sum(map(len, labels)) > 30:
        axes.set_xticklabels(labels, rotation=40, horizontalalignment="right", rotation_mode="anchor")
    if panel.log:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        lowest, highest = axes.get_ylim()
        axes.set_ylim(10 ** math.floor(math.log10(lowest)), highest)
    else:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.set(title=panel.title, xlabel=title_of(panel.x), ylabel=unit_of(panel.y))
    axes.grid(axis="y", alpha=0.3)


def panels_figure(title: str, panels: Sequence[Panel]) -> Figure:
    across = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    figure = new_figure(7.5 if across == 1 else 9.5, 0.9 + 3.1 * down)
    styles: dict[str, int] = {}
    legend: dict[str, Artist] = {}
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        _draw(axes, panel, styles)
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    widest = max(map(len, legend), default=1)
    columns = max(1, int(12 * figure.get_figwidth()) // (widest + 8))
    figure.legend(
        list(legend.values()), list(legend), loc="outside lower center", ncols=columns, frameon=False
    )
    figure.suptitle(title)
    return figure


def prediction_figure(rows: Sequence[Row]) -> Figure:
    panels = [
        Panel(
            label_of(group[0], ["io", "overlap"]),
            "nodes",
            "gb_per_s",
            curves_of(group, "nodes", ["gb_per_s"], ["link", "file_system"]),
            log=True,
        )
        for group in grouped(rows, ["io", "overlap"])
    ]
    return panels_figure(f"PREDICTION, not measured: {show('size', rows[0]['size'])}", panels)
