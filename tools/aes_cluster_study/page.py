"""The report: one HTML page that needs no other file and runs no script."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

from .ceiling import Ceiling, ceiling_of, row_with_share
from .columns import Spread, grouped, label_of, show, title_of, varying
from .curves import Panel, curves_of, panels_figure, scaling_panel
from .diagnosis import verdict
from .log import COMPUTE, Log
from .plots import as_png, phases_figure, timeline_figure
from .scaling import with_scaling
from .tables import Row, as_html
from .units import show_number, show_size

_SETTINGS = (
    *("ranks", "size", "link", "io", "overlap", "backend", "kernel", "format"),
    *("per_node", "compressor", "compress_level", "fragment_size", "outcome", "sample", "input_cache"),
)
# These settings are shown only if they differ between runs.
_FINER_SETTINGS = (
    *("command", "cipher", "key_bits", "threads", "streams", "sync", "split", "verify", "pack", "files"),
    *("read_mode", "write_mode", "input_file_system", "output_file_system", "version"),
)
# Unless they are given, these follow from the number of ranks.
_DERIVED = (
    "hosts",
    "left_out_ranks",
    "fragment_size",
    "threads setting",
    "streams setting",
    "files setting",
    "backend",
    "device",
)
_MEASURES = ("seconds", "gb_per_s", "ceiling_share", "compression_ratio", "ratio", "speed_up", "efficiency")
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
th, td { text-align: left; padding: .2em .5em; border-bottom: 1px solid #e4e4e4 }
.verdict { background: #fff6e0; border-left: 4px solid #e69f00; padding: .6em 1em }
summary { cursor: pointer }
</style>
<h1>Where the time went</h1>
"""


def _row_of(log: Log, ceilings: Sequence[Ceiling] = ()) -> Row:
    finer: Row = {f"{name} setting": log.settings.get(name, "") for name in _FINER_SETTINGS}
    return row_with_share(log, ceilings) | finer | {"left_out_ranks": log.ranks - log.working_ranks}


def _repeats_of(logs: list[Log]) -> list[list[Log]]:
    """Logs with the same settings are repeats of one run. Each list is sorted by elapsed time."""
    groups = defaultdict(list)
    for log in sorted(logs, key=lambda log: (log.ranks, log.size, log.link, log.overlap, log.seconds)):
        row = _row_of(log)
        groups[tuple(row[name] for name in _identity())].append(log)
    return list(groups.values())


def _identity() -> list[str]:
    return [
        *_SETTINGS,
        "hosts",
        "left_out_ranks",
        "scaling",
        "device",
        *(f"{name} setting" for name in _FINER_SETTINGS),
    ]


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
        if any(row.get("baseline_ranks", 1) != 1 for row in rows):
            line["ranks of the baseline"] = repeats[0].get("baseline_ranks", "")
        for name in _MEASURES:
            if any(row.get(name, "") != "" for row in rows):
                values = [row[name] for row in repeats if row.get(name, "") != ""]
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


def _measured(runs: list[list[Log]], ceilings: Sequence[Ceiling]) -> list[Row]:
    """Returns one row for each log. The table and the curves are both made from these."""
    rows = [_row_of(log, ceilings) for repeats in runs for log in repeats]
    if not any(repeats[0].compresses for repeats in runs):
        for row in rows:
            del row["compression_ratio"]
    whole = _whole_jobs(rows)
    if not varying(whole, ["ranks"]):
        return rows
    scaled = iter(with_scaling(whole, _series_over_ranks(whole)))
    return [next(scaled) if row["outcome"] == "done" else row for row in rows]


def _whole_jobs(rows: list[Row]) -> list[Row]:
    """A run that did only a part of its job belongs on no curve."""
    return [row for row in rows if row["outcome"] == "done"]


def _scaling_figure(rows: list[Row]) -> Figure | None:
    rows = _whole_jobs(rows)
    axes = varying(rows, ("ranks", "size", "link", "fragment_size"))
    if not axes:
        return None
    x = axes[0]
    if x == "ranks":
        series = _series_over_ranks(rows) + ["baseline_ranks"] * any(
            row["baseline_ranks"] != 1 for row in rows
        )
        rows = [_by_problem(row) for row in rows]
    else:
        series = varying(rows, [name for name in _identity() if name != x])
    panels = [Panel("", x, y, curves_of(rows, x, [y], series)) for y in _MEASURES]
    return panels_figure("", [scaling_panel(panel, rows) for panel in panels if panel.curves])


def scaling_figure(logs: list[Log], ceilings: Sequence[Ceiling]) -> Figure | None:
    """Returns the page's curves, unless the logs are all of one number of ranks, size and link."""
    return _scaling_figure(_measured(_repeats_of(logs), ceilings))


def _scaling(rows: list[Row]) -> str:
    figure = _scaling_figure(rows)
    if not figure:
        return ""
    text = "Lines join the medians, and bars span the repeats."
    if any("efficiency" in row for row in rows):
        text += (
            " Speed-up is a run's rate divided by that of its baseline, which has one rank unless the"
            " legend says otherwise. Parallel efficiency is the same for the rate of each rank."
        )
    return "<h2>Scaling</h2>\n" + _paragraph(text) + _image(figure, "The table's figures as curves")


def _ceiling_text(log: Log, ceilings: Sequence[Ceiling]) -> str:
    if not ceilings:
        return ""
    ceiling = ceiling_of(log, ceilings)
    if not ceiling:
        return (
            " No ceiling is given for a whole job on this many hosts, with this link, and with the file"
            " system of both its input and its output."
        )
    return (
        f" It ran at {log.rate / ceiling.rate:.0%} of the storage's ceiling: as many hosts copied"
        f" {show_size(ceiling.size)} at {show_number(ceiling.rate / 1e9)} GB/s with no cipher."
    )


def _outcome_text(log: Log) -> str:
    if log.outcome == "done":
        return ""
    if log.outcome == "resumed":
        return " It resumed a job. Its size is what it added, and its time includes checking the rest."
    absent = log.hosts.count("")
    text = f" It did not finish ({log.settings.get('error', '')}), and its size is what it had done."
    return text + f" {absent} of its ranks could not report." * (absent > 0)


def _ratio_text(log: Log) -> str:
    ratio = log.ratio()
    if ratio is None:
        return "Nothing was scattered or gathered. A shared file system's traffic counts as read and write."
    return (
        f"In this log, the ratio of compute ({', '.join(COMPUTE)}) to communication is"
        f" {show_number(ratio)}, with {show_number(log.communication())} s on the link."
    )


def _compression_text(log: Log) -> str:
    if not log.compresses or not log.knows_ratio:
        return ""
    return f" The compression ratio is {show_number(log.compression_ratio)}."


def _details(log: Log) -> str:
    ranks: list[Row] = [
        {"rank": rank, "host": host, "device": device, "ciphered": show_size(size), "CPU seconds": seconds}
        for rank, (host, device, size, seconds) in enumerate(
            zip(log.hosts, log.devices, log.rank_bytes, log.cpu_seconds, strict=True)
        )
    ]
    settings: list[Row] = [{"setting": name, "value": value} for name, value in log.settings.items()]
    return f"<details><summary>Ranks and settings</summary>\n{as_html(ranks)}{as_html(settings)}</details>\n"


def _run_section(number: int, repeats: list[Log], names: list[str], ceilings: Sequence[Ceiling]) -> str:
    log = _typical(repeats)
    source = f"{log.path.name}, of {log.settings.get('input', 'an unknown input')} on {log.hosts[0]}"
    source += f", has the middle time of {len(repeats)} repeats." if len(repeats) > 1 else "."
    stacking = "Phases overlap, so a bar can pass the wall time." if log.overlap else "One phase at a time."
    return (
        f"<h2>Run {number}: {escape(label_of(_row_of(log), names))}</h2>\n"
        + _paragraph(verdict(log, ceiling_of(log, ceilings)), "verdict")
        + _paragraph(
            f"{source}{_outcome_text(log)}{_ceiling_text(log, ceilings)}"
            f" {_ratio_text(log)}{_compression_text(log)}"
        )
        + "<h3>Phases by rank</h3>\n"
        + _paragraph(stacking)
        + _image(phases_figure(log), "Phases stacked by rank")
        + "<h3>Timeline</h3>\n"
        + _image(timeline_figure(log), "A timeline of the fragments")
        + _details(log)
    )


def report_page(logs: list[Log], ceilings: Sequence[Ceiling] = ()) -> str:
    runs = _repeats_of(logs)
    rows = _measured(runs, ceilings)
    per_node = ["per_node"] * any(log.per_node for log in logs)
    names = list(dict.fromkeys(["ranks", "size", "io", *per_node, *varying(rows, _identity())]))
    sections = [_run_section(number, repeats, names, ceilings) for number, repeats in enumerate(runs, 1)]
    return _HEAD + _overview(rows, names) + _scaling(rows) + "".join(sections) + "</html>\n"
