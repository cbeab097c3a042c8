"""Rows of named values, as CSV, Markdown, HTML and aligned text. Each format escapes its own markup."""

import csv
import html
import io
import re
from collections.abc import Sequence

from .units import show_number

Value = str | int | float
Row = dict[str, Value]


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    names = columns_of(rows)
    values = [[row.get(name, "") for name in names] for row in rows]
    return [names] + [[show_number(v) if isinstance(v, float) else str(v) for v in line] for line in values]


def _csv_cell(value: Value) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return "'" + value if re.match(r"[\t\r\n]|\s*[=+\-@]", value) else value


def as_csv(rows: Sequence[Row]) -> str:
    names = columns_of(rows)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, names))
    writer.writerows([_csv_cell(row.get(name, "")) for name in names] for row in rows)
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]|(?<![a-z0-9])_", r"\\\g<0>", " ".join(text.split()))


def as_markdown(rows: Sequence[Row]) -> str:
    head, *body = ["| " + " | ".join(map(markdown_text, line)) + " |\n" for line in _cells(rows)]
    return head + "|---" * len(columns_of(rows)) + "|\n" + "".join(body)


def as_html(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    head, *body = _cells(rows)
    lines = line("th", head) + "".join(line("td", cells) for cells in body)
    return f'<div class="wide"><table>\n{lines}</table></div>\n'


def as_text(rows: Sequence[Row]) -> str:
    lines = [[cell if cell.isprintable() else ascii(cell) for cell in line] for line in _cells(rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.rjust, line, widths)).rstrip() + "\n" for line in lines)
