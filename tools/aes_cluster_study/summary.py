"""What a study leaves beside its logs: runs.csv, a plot for each figure, and the same numbers as tables."""

import sys
from pathlib import Path

from .bench import read_bench
from .columns import Spread, grouped, label_of, matches, show, title_of, unit_of
from .config import FigureSpec, Study
from .curves import Panel, curves_of, panels_figure, x_values
from .errors import UsageError
from .files import write_whole
from .log import read_log
from .plots import as_png
from .runner import logs_of
from .scaling import with_efficiency
from .tables import Row, as_csv, as_markdown, columns_of, markdown_text


def _read_rows(study: Study, folder: Path) -> tuple[list[Row], list[str]]:
    """Returns the rows of all finished runs, and notes on what is missing."""
    rows: list[Row] = []
    notes = []
    for point in study.points:
        for log in logs_of(point, folder):
            if not log.exists():
                notes.append(f"{point.name} failed")
                continue
            found, left_out = read_bench(log) if point.bench else ([read_log(log).row()], [])
            rows += [{"sweep": point.sweep, **row} for row in found]
            notes += left_out
    return rows, list(dict.fromkeys(notes))


def _with_speed_up(rows: list[Row], everything: list[Row], baseline: dict[str, list[str]]) -> list[Row]:
    groups = grouped((row for row in everything if matches(row, baseline)), ["size"])
    seconds = {group[0]["size"]: Spread.of(row["seconds"] for row in group).median for group in groups}
    return [
        row | {"speed_up": seconds[row["size"]] / float(row["seconds"])}
        for row in rows
        if row["size"] in seconds
    ]


def _check_columns(spec: FigureSpec, rows: list[Row]) -> None:
    known = [*columns_of(rows), "efficiency"] + (["speed_up"] if spec.relative_to else [])
    for column in spec.columns():
        if column not in known:
            raise UsageError(f"figure {spec.name}: no column {column!r}; there are {', '.join(known)}")
    for column in spec.y:
        if any(isinstance(value := row.get(column, ""), str) and value for row in rows):
            raise UsageError(f"figure {spec.name}: column {column!r} holds text, and cannot be y")


def _panels_of(spec: FigureSpec, everything: list[Row]) -> list[Panel]:
    _check_columns(spec, everything)
    rows = [row for row in everything if matches(row, spec.where)]
    if "efficiency" in spec.y:
        baselines = [row for row in everything if matches(row, spec.relative_to)]
        rows = with_efficiency(
            rows, [spec.x, *spec.series, *spec.panels], baselines if spec.relative_to else None
        )
    if spec.relative_to and ("speed_up" in spec.columns() or "efficiency" not in spec.y):
        rows = _with_speed_up(rows, everything, spec.relative_to)
    panels = []
    for group in grouped(rows, spec.panels):
        if curves := curves_of(group, spec.x, spec.y, spec.series):
            title = label_of(group[0], spec.panels)
            panels.append(Panel(title, spec.x, spec.y[0], curves, spec.log, spec.published))
    return panels


def _table_of(panel: Panel) -> str:
    rows: list[Row] = [
        {
            title_of(panel.x): show(panel.x, x),
            **{label: str(curve.get(x, "")) for label, curve in panel.curves.items()},
        }
        for x in x_values(panel.curves)
    ]
    caption = ": ".join(filter(None, (panel.title, unit_of(panel.y))))
    return f"{markdown_text(caption)}\n\n{as_markdown(rows)}\n"


def write_summary(study: Study, output: Path) -> None:
    rows, notes = _read_rows(study, output / "logs")
    write_whole(output / "runs.csv", as_csv(rows))
    devices = ", ".join(dict.fromkeys(str(row["device"]) for row in rows))
    text = f"# {markdown_text(study.title)}: tables\n\n"
    text += (
        f"Measured on: {markdown_text(devices)}. Each cell is the median, then the range of the repeats.\n\n"
    )
    for spec in study.figures:
        panels = _panels_of(spec, rows)
        plot = output / f"{spec.name}.png"
        if not panels:
            plot.unlink(missing_ok=True)
            notes.append(f"no run matches figure {spec.name}")
            continue
        write_whole(plot, as_png(panels_figure(spec.title, panels)))
        text += f"## {markdown_text(spec.title)}\n\n" + "".join(map(_table_of, panels))
    if notes:
        text += "## Left out\n\n" + "".join(f"- {markdown_text(note)}\n" for note in notes)
        print("".join(f"left out: {note}\n" for note in notes), end="", file=sys.stderr)
    write_whole(output / "tables.md", text.rstrip() + "\n")
