"""The plots of one run, and what all plots share."""

import io
import textwrap
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .files import picture_format, write_whole
from .log import PHASES, WORK, Log
from .units import show_number, show_size

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a name such as $x$ is drawn as it is, and not as a formula
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,  # TrueType, since publishers refuse the default, Type 3
        "svg.hashsalt": "aes_cluster",  # with no date either, the same numbers give the same file
    }
)
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_SCREEN_DPI, _PRINT_DPI = 100, 300
# A viewer is slow to draw more shapes than this, so more bars than this become an image within the picture.
_MOST_SHAPES = 10_000

PHASE_COLOURS = {
    "setup": "#7f7f7f",
    "read": "#56b4e9",
    "scatter": "#e69f00",
    "h2d": "#a6dba0",
    "compress": "#7b3294",
    "cipher": "#009e73",
    "expand": "#f0e442",
    "d2h": "#00441b",
    "gather": "#d55e00",
    "write": "#0072b2",
    "sync": "#cc79a7",
    "wait": "#e4e4e4",
}
_TIMELINE_RANKS = 4
_TITLE_LETTERS = 130
_FRAGMENT_SHADES = (1.0, 0.6)


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def _encoded(figure: Figure, kind: str, dpi: int) -> bytes:
    image = io.BytesIO()
    # The picture grows to hold whatever is drawn, so that no long label is cut off.
    figure.savefig(image, format=kind, dpi=dpi, metadata=_METADATA[kind], bbox_inches="tight")
    return image.getvalue()


def as_png(figure: Figure) -> bytes:
    return _encoded(figure, "png", _SCREEN_DPI)


def save_picture(path: Path, figure: Figure) -> None:
    write_whole(path, _encoded(figure, picture_format(path), _PRINT_DPI))


def _legend(axes: Axes, phases: list[str]) -> None:
    handles = [Patch(color=PHASE_COLOURS[phase], label=phase) for phase in phases]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def phases_figure(log: Log) -> Figure:
    figure = new_figure(9.5, min(2.4 + 0.15 * log.ranks, 6))
    axes = figure.subplots()
    present = [phase for phase in PHASES if log.longest(phase) > 0]
    thickness = 0.8 if log.ranks <= 64 else 1
    left = np.zeros(log.ranks)
    for phase in present:
        axes.barh(range(log.ranks), log.phases[phase], thickness, left, color=PHASE_COLOURS[phase])
        left = left + log.phases[phase]
    axes.axvline(log.seconds, color="black", linestyle="--", linewidth=1)
    axes.set(xlabel="seconds; the dashed line is the wall time", ylabel="rank", ylim=(log.ranks - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _legend(axes, present)
    return figure


def _timeline_title(log: Log) -> str:
    """Names the job, and says what is not drawn, so that the picture can stand without the page."""
    ranks = "1 rank" if log.ranks == 1 else f"{log.ranks} ranks"
    way = "--per-node" if log.per_node else f"--io {log.io}"
    title = f"{show_size(log.size)} on {ranks} with {way}, in {show_number(log.seconds)} s"
    if log.outcome != "done":
        title += f" (the job {'' if log.outcome == 'failed' else 'was '}{log.outcome})"
    if log.compresses and log.knows_ratio:
        title += f", with a compression ratio of {show_number(log.compression_ratio)}"
    notes = ["Rows that are busy at the same moment overlap."]
    if log.ranks > _TIMELINE_RANKS:
        notes.append(f"The first {_TIMELINE_RANKS} of {log.ranks} ranks.")
    if (dropped := log.settings.get("dropped_events", "0")) != "0":
        notes.append(f"The log lacks the last {dropped} events, so rows end early.")
    return f"{textwrap.fill(title, _TITLE_LETTERS)}\n{textwrap.fill(' '.join(notes), _TITLE_LETTERS)}"


def timeline_figure(log: Log) -> Figure:
    """One row for each phase of each rank. Rows that are busy at the same moment overlap."""
    rows = []
    for rank in range(min(log.ranks, _TIMELINE_RANKS)):
        own = log.events[log.events["rank"] == rank]
        rows += [(rank, phase, own[own["phase"] == phase]) for phase in WORK if phase in own["phase"]]
    is_dense = sum(len(events) for _, _, events in rows) > _MOST_SHAPES
    figure = new_figure(9.5, 1.5 + 0.19 * len(rows))
    axes = figure.subplots()
    for y, (rank, phase, events) in enumerate(rows):
        if y and rank != rows[y - 1][0]:
            axes.axhline(y - 0.5, color="#bbbbbb", linewidth=0.6)
        for parity, alpha in enumerate(_FRAGMENT_SHADES):
            some = events[np.maximum(events["fragment"], 0) % 2 == parity]
            spans = list(zip(some["start"], some["end"] - some["start"], strict=True))
            colour = PHASE_COLOURS[phase]
            axes.broken_barh(
                spans, (y - 0.4, 0.8), color=colour, alpha=alpha, linewidth=0.3, rasterized=is_dense
            )
    axes.set_yticks(range(len(rows)), [f"rank {rank}: {phase}" for rank, phase, _ in rows])
    axes.set(xlabel="seconds; odd fragments are paler", xlim=(0, log.events["end"].max(initial=log.seconds)))
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    totals = axes.secondary_yaxis("right")
    totals.set_yticks(range(len(rows)), [f"{log.phases[phase][rank]:.3f}" for rank, phase, _ in rows])
    totals.set_ylabel("seconds in the phase")
    figure.suptitle(_timeline_title(log), fontsize="medium")
    return figure
