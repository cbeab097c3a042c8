"""The report: one HTML page that needs no other file and runs no script."""

import base64
from collections import defaultdict
from html import escape

from matplotlib.figure import Figure

from .columns import Spread, grouped, label_of, show, title_of, varying
from .curves import Panel, curves_of, panels_figure
from .diagnosis import verdict
from .log import COMPUTE, Log
from .plots import as_png, phases_figure, timeline_figure
from .scaling import with_efficiency
from .tables import Row, as_html
from .units import show_number, show_size

_SETTINGS = (
    *("ranks", "size", "link", "io", "overlap", "backend", "kernel", "format"),
    *("compressor", "compress_level", "fragment_size"),
)
# These settings are shown only if they differ between runs.
_FINER_SETTINGS = ("command", "cipher", "key_bits", "threads", "streams", "sync", "split", "version")
# Unless they are given, these follow from the number of ranks.
_DERIVED = ("hosts", "fragment_size", "threads setting", "streams setting")
_MEASURES = ("seconds", "gb_per_s", "compression_ratio", "ratio", "efficiency")
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>aes_cluster: where the time went</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 62em; margin: 2em auto; padding: 0 1em }
h2 { border-top: 1px solid #ccc; padding-top: .8em; margin-top: 1.5em; overflow-wrap: anywhere }
img { max-width: 100% }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 90%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .2em .7em; border-bottom: 1px solid #e4e4e4 }
td { white-space: nowrap }
.verdict { background: #fff6e0; border-left: 4px solid #e69f00; padding: .6em 1em }
summary { cursor: pointer }
</style>
<h1>Where the time went</h1>
"""


def _row_of(log: Log) -> Row:
    return log.row() | {f"{name} setting": log.settings.get(name, "") for name in _FINER_SETTINGS}


def _repeats_of(logs: list[Log]) -> list[list[Log]]:
    """Logs with the same settings are repeats of one run. Each list is sorted by elapsed time."""
    groups = defaultdict(list)
    for log in sorted(logs, key=lambda log: (log.ranks, log.size, log.link, log.overlap, log.seconds)):
        row = _row_of(log)
        groups[tuple(row[name] for name in _identity())].append(log)
    return list(groups.values())


def _identity() -> list[str]:
    return [*_SETTINGS, "hosts", "scaling", "device", *(f"{name} setting" for name in _FINER_SETTINGS)]


def _typical(repeats: list[Log]) -> Log:
    return repeats[(len(repeats) - 1) // 2]


def _image(figure: Figure, description: str) -> str:
    data = base64.b64encode(as_png(figure)).decode()
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{data}"></p>\n'


def _paragraph(text: str, kind: str = "") -> str:
    return (f'<p class="{kind}">' if kind else "<p>") + escape(text) + "</p>\n"


def _overview(rows: list[Row], names: list[str]) -> str:
    table: list[Row] = []
    for number, repeats in enumerate(grouped(rows, _identity()), 1):
        line: Row = {"run": number, **{title_of(name): show(name, repeats[0][name]) for name in names}}
        line["repeats"] = len(repeats)
        for name in _MEASURES:
            if name in repeats[0]:
                values = [row[name] for row in repeats if row[name] != ""]
                line[name if name == "seconds" else title_of(name)] = str(Spread.of(values)) if values else ""
        table.append(line)
    text = _paragraph("Each figure is the median of the repeats, with the lowest and highest.")
    return "<h2>Runs</h2>\n" + text + as_html(table)


def _by_problem(row: Row) -> Row:
    """Blanks the size that changes along a curve over ranks."""
    return row | {"size" if row["scaling"] == "weak" else "size_per_rank": ""}


def _series_over_ranks(rows: list[Row]) -> list[str]:
    """Returns the settings that tell curves apart. No two runs may share a point of one curve.

    A derived setting would split every curve into points, so it counts only where it alone separates runs.
    """
    rows = [_by_problem(row) for row in rows]
    names = [*_identity(), "size_per_rank"]
    runs = len(grouped(rows, names))
    for derived in _DERIVED:
        others = [name for name in names if name != derived]
        if len(grouped(rows, others)) == runs:
            names = others
    return varying(rows, [name for name in names if name != "ranks"])


def _measured(runs: list[list[Log]]) -> list[Row]:
    """Returns one row for each log. The table and the curves are both made from these."""
    rows = [_row_of(log) for repeats in runs for log in repeats]
    if not any(repeats[0].compresses for repeats in runs):
        for row in rows:
            del row["compression_ratio"]
    if not varying(rows, ["ranks"]):
        return rows
    series = _series_over_ranks(rows)
    for curve in grouped(rows, [name for name in series if name not in ("size", "size_per_rank")]):
        for row, rated in zip(curve, with_efficiency(curve, []), strict=True):
            row["efficiency"] = rated["efficiency"]
    return rows


def _scaling(rows: list[Row]) -> str:
    axes = varying(rows, ("ranks", "size", "link", "fragment_size"))
    if not axes:
        return ""
    x = axes[0]
    text = "Lines join the medians, and bars span the repeats."
    if x == "ranks":
        series = _series_over_ranks(rows)
        rows = [_by_problem(row) for row in rows]
        text += " Parallel efficiency is the rate for each rank, divided by that at the curve's fewest ranks."
    else:
        series = varying(rows, [name for name in _identity() if name != x])
    panels = [Panel("", x, y, curves_of(rows, x, [y], series)) for y in _MEASURES]
    figure = panels_figure("", [panel for panel in panels if panel.curves])
    return "<h2>Scaling</h2>\n" + _paragraph(text) + _image(figure, f"The table's figures by {title_of(x)}")


def _ratio_text(log: Log) -> str:
    ratio = log.ratio()
    if ratio is None:
        return "Nothing was scattered or gathered. A shared file system's traffic counts as read and write."
    return (
        f"In this log, the ratio of compute ({', '.join(COMPUTE)}) to communication is"
        f" {show_number(ratio)}, with {show_number(log.communication())} s on the link."
    )


def _compression_text(log: Log) -> str:
    if not log.compresses:
        return ""
    return f" The compression ratio is {show_number(log.compression_ratio)}."


def _details(log: Log) -> str:
    ranks: list[Row] = [
        {"rank": rank, "host": host, "device": device, "size": show_size(size), "CPU seconds": seconds}
        for rank, (host, device, size, seconds) in enumerate(
            zip(log.hosts, log.devices, log.rank_bytes, log.cpu_seconds, strict=True)
        )
    ]
    settings: list[Row] = [{"setting": name, "value": value} for name, value in log.settings.items()]
    return f"<details><summary>Ranks and settings</summary>\n{as_html(ranks)}{as_html(settings)}</details>\n"


def _run_section(number: int, repeats: list[Log], names: list[str]) -> str:
    log = _typical(repeats)
    source = f"{log.path.name}, of {log.settings.get('input', 'an unknown input')} on {log.hosts[0]}"
    source += f", has the middle time of {len(repeats)} repeats." if len(repeats) > 1 else "."
    stacking = "Phases overlap, so a bar can pass the wall time." if log.overlap else "One phase at a time."
    return (
        f"<h2>Run {number}: {escape(label_of(_row_of(log), names))}</h2>\n"
        + _paragraph(verdict(log), "verdict")
        + _paragraph(f"{source} {_ratio_text(log)}{_compression_text(log)}")
        + "<h3>Phases by rank</h3>\n"
        + _paragraph(stacking)
        + _image(phases_figure(log), "Phases stacked by rank")
        + "<h3>Timeline</h3>\n"
        + _image(timeline_figure(log), "A timeline of the fragments")
        + _details(log)
    )


def report_page(logs: list[Log]) -> str:
    runs = _repeats_of(logs)
    rows = _measured(runs)
    names = list(dict.fromkeys(["ranks", "size", "io", *varying(rows, _identity())]))
    sections = [_run_section(number, repeats, names) for number, repeats in enumerate(runs, 1)]
    return _HEAD + _overview(rows, names) + _scaling(rows) + "".join(sections) + "</html>\n"
