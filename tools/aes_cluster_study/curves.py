"""Curves over many runs: the median as a line, and the range of the repeats as bars."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .columns import Spread, grouped, label_of, show, title_of, unit_of
from .plots import new_figure
from .tables import Row, Value

_MARKERS = "osD^v<>P"
_MOST_TICKS = 9
_LEAST_TICK_GAP = 0.06  # of an axis's length; the labels of closer ticks would overlap
_PANELS_ACROSS = 3
_LETTERS_PER_INCH = 11
_LEGEND_LINE_INCHES = 0.2
_MARGIN = 0.05  # of an axis's length, so that markers at its ends are whole
_RELATIVE = ("speed_up", "efficiency", "ceiling_share")  # these have a line at 1
_GUIDE: dict[str, Any] = {"color": "#7f7f7f", "linestyle": "--", "linewidth": 1, "zorder": 1}

Curve = dict[Value, Spread]


@dataclass
class Panel:
    title: str
    x: str
    y: str
    curves: dict[str, Curve]
    log: bool = False
    published: Mapping[str, Mapping[float, float]] = field(default_factory=dict)
    ideal_from: Sequence[
        int
    ] = ()  # draws the linear speed-up over baselines that have these numbers of ranks


def curves_of(rows: Sequence[Row], x: str, ys: Sequence[str], series: Sequence[str]) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for group in grouped(rows, series):
        for y in ys:
            points = grouped((row for row in group if "" not in (row.get(y, ""), row.get(x, ""))), [x])
            names = [label_of(group[0], series), title_of(y) if len(ys) > 1 or not series else ""]
            if points:
                curve = {point[0][x]: Spread.of(row[y] for row in point) for point in points}
                curves[_unused(", ".join(filter(None, names)) or title_of(y), curves)] = curve
    return curves


def _unused(label: str, curves: Mapping[str, Curve]) -> str:
    """Different settings can round to one label, and one curve must not replace the other."""
    unused, number = label, 1
    while unused in curves:
        number += 1
        unused = f"{label} ({number})"
    return unused


def x_values(*panels: Mapping[str, Curve]) -> list[Value]:
    """Returns the x values of all curves: sorted if they are numbers, and otherwise in the order met."""
    values = list(dict.fromkeys(x for curves in panels for curve in curves.values() for x in curve))
    return values if any(isinstance(x, str) for x in values) else sorted(values, key=float)


def scaling_panel(panel: Panel, rows: Sequence[Row]) -> Panel:
    """Adds the ideal line to a speed-up over ranks. `rows` are those of its curves."""
    if panel.y != "speed_up" or panel.x not in ("ranks", "hosts"):
        return panel
    # A row that is compared with as many ranks as it has is the baseline itself, or asks another question.
    scaled = [
        row
        for row in rows
        if row["baseline_ranks"] not in ("", row["ranks"]) and row["ranks"] == row[panel.x]
    ]
    return replace(panel, ideal_from=sorted({int(row["baseline_ranks"]) for row in scaled}))


def _ideal_lines(panel: Panel) -> dict[str, dict[float, float]]:
    xs = list(map(float, x_values(panel.curves))) if panel.ideal_from else []
    return {
        "ideal" if ranks == 1 else f"ideal, from {ranks} ranks": {x: x / ranks for x in xs if x >= ranks}
        for ranks in panel.ideal_from
    }


def _heights(panel: Panel) -> list[float]:
    measured = [y for curve in panel.curves.values() for spread in curve.values() for y in spread]
    drawn = {**panel.published, **_ideal_lines(panel)}
    return measured + [y for points in drawn.values() for y in points.values()]


def _scale_y(axes: Axes, peers: Sequence[Panel]) -> None:
    """Gives the y axis a range that holds every point of these panels."""
    heights = [y for panel in peers for y in _heights(panel)]
    heights += [1] * any(panel.y in _RELATIVE for panel in peers)
    lowest, highest = min(heights), max(heights)
    if lowest > 0 and any(panel.ideal_from for panel in peers):
        # The x axis is logarithmic, so this one must be too, for the ideal to be a straight line.
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        margin = max(highest / lowest, 2) ** _MARGIN
        axes.set_ylim(min(lowest, 1) / margin, highest * margin)
    elif lowest > 0 and any(panel.log for panel in peers):  # a logarithmic axis has no place for 0
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        bottom = 10.0 ** math.floor(math.log10(lowest))
        axes.set_ylim(bottom, highest * max(highest / bottom, 10) ** _MARGIN)
    else:
        bottom = min(lowest, 0)
        axes.set_ylim(bottom, highest + (_MARGIN * (highest - bottom) or 1))


def _scale_x(axes: Axes, places: list[float], logarithmic: bool) -> None:
    if logarithmic:
        axes.set_xscale("log")
        margin = max(max(places) / min(places), 2) ** _MARGIN
        axes.set_xlim(min(places) / margin, max(places) * margin)
    else:
        axes.set_xlim(min(places) - 0.5, max(places) + 0.5)


def _ticks(xs: Sequence[Value]) -> list[Value]:
    """Chooses those of the sorted, positive `xs` whose labels have room on a logarithmic axis."""
    least_factor = (float(xs[-1]) / float(xs[0])) ** _LEAST_TICK_GAP
    ticks: list[Value] = []
    for x in xs[:: math.ceil(len(xs) / _MOST_TICKS)]:
        if not ticks or float(x) / float(ticks[-1]) >= least_factor:
            ticks.append(x)
    return ticks


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, int(_LETTERS_PER_INCH * inches))


def _draw(axes: Axes, panel: Panel, peers: Sequence[Panel], styles: dict[str, int]) -> None:
    """Draws one panel on the x axis that it shares with its peers."""
    xs = x_values(*(peer.curves for peer in peers))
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
            clip_on=False,  # a marker at 0 lies on the axis
        )
    for marker, (label, values) in zip("x+" * len(panel.published), panel.published.items(), strict=False):
        axes.plot(list(values), list(values.values()), f"k{marker}", markersize=9, label=label, clip_on=False)

    for label, values in _ideal_lines(panel).items():
        axes.plot(list(values), list(values.values()), label=label, **_GUIDE)

    published = [x for peer in peers for points in peer.published.values() for x in points]
    _scale_x(axes, [*place.values(), *published], numeric)
    ticks = _ticks(xs) if numeric else xs
    labels = [show(panel.x, x) for x in ticks]
    axes.set_xticks([place[x] for x in ticks], labels)
    axes.set_xticks([], minor=True)
    if sum(map(len, labels)) > 30:
        axes.set_xticklabels(labels, rotation=40, horizontalalignment="right", rotation_mode="anchor")
    if panel.y in _RELATIVE and not panel.ideal_from:
        axes.axhline(1, **_GUIDE)
    axes.set(xlabel=title_of(panel.x), ylabel=unit_of(panel.y))
    axes.grid(axis="y", alpha=0.3)


def _add_legend(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """Puts the legend below the panels, and makes the figure taller by the room that it takes."""
    labels = [_wrapped(label, figure.get_figwidth() - 1) for label in entries]
    widest = max(len(line) for label in labels for line in label.split("\n"))
    columns = max(1, int(12 * figure.get_figwidth()) // (widest + 8))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_figheight(figure.get_figheight() + _LEGEND_LINE_INCHES * lines)
    figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns, frameon=False)


def panels_figure(title: str, panels: Sequence[Panel]) -> Figure:
    """Panels share the x axis if it shows the same column, and the y axis if it has the same unit."""
    across = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    width = 7.5 if across == 1 else 9.5
    figure = new_figure(width, 0.7 + 3.1 * down)
    styles: dict[str, int] = {}
    legend: dict[str, Artist] = {}
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        _draw(axes, panel, [peer for peer in panels if peer.x == panel.x], styles)
        _scale_y(axes, [peer for peer in panels if unit_of(peer.y) == unit_of(panel.y)])
        axes.set_title(_wrapped(panel.title, width / across - 0.7))
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    if legend:
        _add_legend(figure, legend)
    figure.suptitle(_wrapped(title, width))
    return figure


def prediction_figure(rows: Sequence[Row]) -> Figure:
    panels = [
        Panel(
            label_of(group[0], ["io", "overlap"]),
            "nodes",
            "gb_per_s",
            curves_of(group, "nodes", ["gb_per_s"], ["link", "file_system", "compression_ratio"]),
            log=True,
        )
        for group in grouped(rows, ["io", "overlap"])
    ]
    title = f"PREDICTION, not measured: {show('size', rows[0]['size'])}"
    if outside := sum(1 for row in rows if row["outside"]):
        title += f". {outside} of these {len(rows)} points are outside what the logs cover"
    return panels_figure(title, panels)
