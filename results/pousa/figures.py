"""python3 results/pousa/figures.py

Draws figures 3 and 4 of Pousa et al. from the runs of two studies, and prints their numbers.
"""

import csv
from pathlib import Path

from aes_cluster_study.columns import Spread, show
from aes_cluster_study.curves import Curve, Panel, panels_figure
from aes_cluster_study.plots import save_picture
from aes_cluster_study.tables import Row, as_markdown

HERE = Path(__file__).parent
MIB = 1 << 20
SIZES = (256 * MIB, 512 * MIB, 1024 * MIB)
# Their tables 2, 3 and 4, by the number of GPUs: the seconds without communication, and with it.
THEIRS = {
    1: ((0.958, 1.863, 3.67), (0.958, 1.863, 3.67)),
    4: ((0.237, 0.475, 0.958), (3.757, 7.535, 15.088)),
    8: ((0.119, 0.238, 0.476), (4.189, 8.438, 16.856)),
}


def spread_of(study: str, column: str, **wanted: object) -> Spread:
    with (HERE.parent / study / "runs.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if all(row[name] == str(wanted[name]) for name in wanted)]
    return Spread.of(row[column] for row in rows)


def seconds(size: int, gpus: int, with_communication: bool) -> Spread:
    """A node of theirs takes its share as one fragment, and one GPU takes fragments of up to 256 MiB."""
    share = size // gpus
    compute = spread_of("one-gpu", "compute", kernel="pousa", size=share, fragment_size=min(share, 256 * MIB))
    if gpus == 1 or not with_communication:
        return compute
    link = spread_of("scatter", "communication", size=size, ranks=gpus)
    return Spread(*(a + b for a, b in zip(compute, link, strict=True)))


def label_of(gpus: int) -> str:
    return "1 GPU" if gpus == 1 else f"{gpus} GPUs"


def draw(number: int, with_communication: bool) -> list[Row]:
    ours: dict[str, Curve] = {
        label_of(gpus): {size: seconds(size, gpus, with_communication) for size in SIZES} for gpus in THEIRS
    }
    theirs: dict[str, Curve] = {
        label_of(gpus): {
            size: Spread.of([time]) for size, time in zip(SIZES, times[with_communication], strict=True)
        }
        for gpus, times in THEIRS.items()
    }
    origin = "Here: an H200, and emulated Gigabit links" if with_communication else "Here: an H200"
    panels = [
        Panel(origin, "size", "seconds", ours, log=True),
        Panel("Pousa et al.: GTX 560 Ti", "size", "seconds", theirs, log=True),
    ]
    title = f"One GPU against the cluster, {'with' if with_communication else 'without'} communication"
    save_picture(HERE / f"figure-{number}.svg", panels_figure(title, panels))
    rows: list[Row] = []
    for size in SIZES:
        row: Row = {"figure": number, "input": show("size", size)}
        for label, curve in ours.items():
            row[label] = f"{curve[size].median:.3g} ({theirs[label][size].median:.3g})"
        rows.append(row)
    return rows


if __name__ == "__main__":
    print(as_markdown(draw(3, with_communication=False) + draw(4, with_communication=True)), end="")
