"""What a study leaves beside its logs: runs.csv, a plot for each figure, and the same numbers as tables."""

import sys
from collections.abc import Sequence
from pathlib import Path

from .bench import read_bench
from .ceiling import ceilings_in, row_with_share
from .columns import grouped, label_of, matches, show, title_of, unit_of, varying
from .config import FigureSpec, Study
from .curves import Panel, curves_of, panels_figure, scaling_panel, x_values
from .errors import UsageError
from .files import write_whole
from .log import read_log
from .plots import save_picture
from .runner import logs_of
from .scaling import MEASURES, with_scaling
from .tables import Row, as_csv, as_markdown, columns_of, markdown_text

# A sweep's lists show in these columns, and in those of its options.
_SWEPT = (
    "scaling",
    "size",
    "ranks",
    "link",
    "io",
    "overlap",
    "per_node",
    "compressor",
    "compress_level",
    "sample",
)
# Those that tell a benchmark's rows apart.
_BENCH_SETUP = ("group", "kernel", "name", "block_threads", "multiprocessors")
# These options have columns above, which say what the job really did.
_SHOWN_BY_THE_LOG = ("no_overlap", "compress")


def _read_rows(study: Study, folder: Path) -> tuple[list[Row], list[str]]:
    """Returns the rows of all finished runs, and notes on what is missing."""
    benches: list[Row] = []
    jobs = []
    notes = []
    for point in study.points:
        for log in logs_of(point, folder):
            if not log.exists():
                notes.append(f"{point.name} failed")
            elif point.bench:
                found, left_out = read_bench(log)
                benches += [{"sweep": point.sweep, **row} for row in found]
                notes += left_out
            else:
                jobs.append((point, read_log(log)))
    ceilings = ceilings_in(benches)
    rows = []
    for point, job in jobs:
        row: Row = {"sweep": point.sweep, **row_with_share(job, ceilings)}
        rows.append(row | {name: value for name, value in point.option_columns.items() if name not in row})
    return rows + benches, list(dict.fromkeys(notes))


def _settings_of(study: Study) -> list[str]:
    """Returns the columns in which two runs must agree, to be repeats of one point."""
    options = [
        name for point in study.points for name in point.option_columns if name not in _SHOWN_BY_THE_LOG
    ]
    return list(dict.fromkeys([*_SWEPT, *options, *_BENCH_SETUP]))


def _series_of(spec: FigureSpec, rows: list[Row], settings: Sequence[str]) -> list[str]:
    """Adds the settings that the figure does not name, where runs that differ in them would share a point."""
    series = list(spec.series)
    if any(row.get("baseline_ranks") not in (None, "", 1) for row in rows) and spec.x in ("ranks", "hosts"):
        series += ["baseline_ranks"] * (not spec.relative_to)  # such a curve starts at 1 however slow it is
    for name in settings:
        if any(varying(point, [name]) for point in grouped(rows, [*spec.panels, *series, spec.x])):
            series.append(name)
    return series


def _check_columns(spec: FigureSpec, rows: list[Row]) -> None:
    known = [*columns_of(rows), *MEASURES]
    for column in spec.columns():
        # A figure of the ceiling is only left out if that failed, as any other is.
        if column not in known and column != "ceiling_share":
            raise UsageError(f"figure {spec.name}: no column {column!r}; there are {', '.join(known)}")
    for column in spec.y:
        if any(isinstance(value := row.get(column, ""), str) and value for row in rows):
            raise UsageError(f"figure {spec.name}: column {column!r} holds text, and cannot be y")


def _panels_of(spec: FigureSpec, everything: list[Row], settings: Sequence[str] = _SWEPT) -> list[Panel]:
    _check_columns(spec, everything)
    rows = [row for row in everything if matches(row, spec.where)]
    if spec.relative_to or set(MEASURES) & set(spec.columns()):
        baselines = [row for row in everything if matches(row, spec.relative_to)]
        rows = with_scaling(rows, settings, baselines if spec.relative_to else None)
    rows = [row for row in rows if row.get(spec.x, "") != "" and any(row.get(y, "") != "" for y in spec.y)]
    series = _series_of(spec, rows, settings)
    return [
        scaling_panel(
            Panel(
                label_of(group[0], spec.panels),
                spec.x,
                spec.y[0],
                curves_of(group, spec.x, spec.y, series),
                spec.log,
                spec.published,
            ),
            group,
        )
        for group in grouped(rows, spec.panels)
    ]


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


def _when(rows: list[Row]) -> str:
    versions = ", ".join(sorted({str(row["version"]) for row in rows if row["version"]}))
    days = sorted({str(row["start_time"]).partition("T")[0] for row in rows if row["start_time"]})
    return f"; aes_cluster {versions}; {' to '.join(dict.fromkeys([days[0], days[-1]]))}" if days else ""


def write_summary(study: Study, output: Path) -> None:
    rows, notes = _read_rows(study, output / "logs")
    write_whole(output / "runs.csv", as_csv(rows))
    devices = ", ".join(dict.fromkeys(str(row["device"]) for row in rows))
    text = f"# {markdown_text(study.title)}: tables\n\n"
    text += f"Measured on: {markdown_text(devices + _when(rows))}."
    text += " Each cell is the median, then the range of the repeats.\n\n"
    for spec in study.figures:
        panels = _panels_of(spec, rows, _settings_of(study))
        plot = output / spec.name
        if not panels:
            plot.unlink(missing_ok=True)
            notes.append(f"no run matches figure {spec.name}")
            continue
        save_picture(plot, panels_figure(spec.title, panels))
        text += f"## {markdown_text(spec.title)}\n\n" + "".join(map(_table_of, panels))
    if notes:
        text += "## Left out\n\n" + "".join(f"- {markdown_text(note)}\n" for note in notes)
        print("".join(f"left out: {note}\n" for note in notes), end="", file=sys.stderr)
    write_whole(output / "tables.md", text.rstrip() + "\n")
