import html
import re
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import MIB, write_log
from matplotlib.figure import Figure

from aes_cluster_study import page, summary
from aes_cluster_study.columns import Spread
from aes_cluster_study.config import read_study
from aes_cluster_study.curves import Panel, curves_of, panels_figure
from aes_cluster_study.log import read_log
from aes_cluster_study.plots import timeline_figure


class Report:
    """The medians in a page's table of runs, and the points of its scaling plots, by column."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        figures: list[Figure] = []
        monkeypatch.setattr(page, "as_png", lambda figure: figures.append(figure) or b"")
        text = page.report_page([read_log(path) for path in sorted(Path().glob("*.h5"))])
        lines = re.findall("<tr>(.*)</tr>", text.split("</table>")[0])
        cells = [map(html.unescape, re.findall("<t[hd]>(.*?)</t[hd]>", line)) for line in lines]
        (scaling,) = [figure for figure in figures if figure.legends]
        self.plotted = {
            axes.get_ylabel(): sorted(y for bars in axes.containers for y in bars[0].get_ydata())
            for axes in scaling.axes
        }
        self.listed = {
            name: sorted(float(cell.split()[0]) for cell in column if cell)
            for name, *column in zip(*cells, strict=True)
            if name in self.plotted
        }

    def agreed(self, column: str) -> list[float]:
        for name, points in self.plotted.items():
            assert self.listed[name] == pytest.approx(points, rel=0.005), name
        return self.listed[column]


def test_table_and_plot_give_the_median_of_the_repeats(monkeypatch: pytest.MonkeyPatch) -> None:
    write_log("a.h5", ranks=2, times={"cipher": 0.338, "scatter": 1.0})
    write_log("b.h5", ranks=2, times={"cipher": 1.002, "scatter": 1.0})
    write_log("c.h5", ranks=4, times={"cipher": 0.1, "scatter": 1.0})
    assert Report(monkeypatch).agreed("compute / communication") == [0.1, 0.67]


@pytest.mark.parametrize("other", [{"threads": 8}, {"fragment_size": MIB + 16}, {"study_scaling": "weak"}])
def test_two_runs_never_share_a_point(monkeypatch: pytest.MonkeyPatch, other: dict[str, object]) -> None:
    write_log("a.h5", ranks=2, times={"cipher": 0.338, "scatter": 1.0})
    write_log("b.h5", ranks=2, times={"cipher": 2.0, "scatter": 1.0}, **other)
    write_log("c.h5", ranks=4, times={"cipher": 0.1, "scatter": 1.0})
    assert Report(monkeypatch).agreed("compute / communication") == [0.1, 0.338, 2]


def write_scaling_logs() -> list[Path]:
    runs = [("strong", 1, 8.0), ("strong", 4, 2.5), ("weak", 1, 2.0), ("weak", 4, 4.0)]
    return [
        write_log(
            f"{scaling}{ranks}.h5",
            ranks=ranks,
            size=64 * MIB * (ranks if scaling == "weak" else 4),
            times={"cipher": seconds},
            fragment_size=MIB * ranks,  # the program's default also depends on the ranks
            study_scaling=scaling,
        )
        for scaling, ranks, seconds in runs
    ]


def test_the_page_has_strong_and_weak_efficiency(monkeypatch: pytest.MonkeyPatch) -> None:
    write_scaling_logs()
    assert Report(monkeypatch).agreed("parallel efficiency") == [0.5, 0.8, 1, 1]


def medians_of(figure: str, rows: list[dict], settings: tuple[str, ...] = ()) -> dict[str, list[float]]:
    Path("s.yaml").write_text(
        f"title: S\nsweeps: {{s: {{size: 1M}}}}\nfigures: {{f: {{title: F, {figure}}}}}\n"
    )
    (panel,) = summary._panels_of(read_study(Path("s.yaml")).figures[0], rows, (*summary._SWEPT, *settings))
    return {label: [round(y.median, 3) for y in curve.values()] for label, curve in panel.curves.items()}


def row_of(ranks: int, seconds: float, **settings: object) -> dict:
    return read_log(write_log("a.h5", ranks=ranks, times={"read": seconds}, **settings)).row()


@pytest.mark.parametrize("asked", ["mpiio", "auto"])
def test_one_rank_is_the_baseline_of_every_transport(monkeypatch: pytest.MonkeyPatch, asked: str) -> None:
    logs = [
        write_log("one.h5", ranks=1, times={"read": 4.7}, io="posix", io_asked=asked),
        write_log("two.h5", ranks=2, times={"read": 5.0}, io="mpiio", io_asked="mpiio"),
    ]
    assert Report(monkeypatch).agreed("parallel efficiency") == [0.47, 1]
    curves = medians_of("x: ranks, y: efficiency, series: io", [read_log(path).row() for path in logs])
    assert curves["mpiio"] == ([1, 0.47] if asked == "mpiio" else [0.47])


def test_a_curve_without_one_rank_names_its_baseline() -> None:
    assert medians_of("x: ranks, y: efficiency", [row_of(2, 4.0), row_of(4, 2.5)]) == {
        "baseline ranks 2": [1, 0.8]
    }


def test_a_speed_up_is_never_over_a_mixture_of_baselines() -> None:
    runs = ((1, 8.0, 1), (2, 4.0, 1), (1, 2.0, 4), (2, 1.6, 4))
    rows = [row_of(ranks, seconds, study_link=link * 125e6) for ranks, seconds, link in runs]
    curves = medians_of("x: ranks, y: speed_up, series: link, relative-to: {ranks: 1}", rows)
    assert curves == {"1 Gbit/s": [1, 2], "4 Gbit/s": [1, 1.25]}


def test_a_setting_that_a_figure_does_not_name_gets_curves_of_its_own() -> None:
    rows = [row_of(1, seconds) | {"threads": threads} for threads, seconds in ((1, 8.0), (4, 2.0), (4, 3.0))]
    assert medians_of("x: ranks, y: seconds", rows, ("threads",)) == {"threads 1": [8], "threads 4": [2.5]}


def test_a_speed_up_over_ranks_has_its_ideal_line_in_view() -> None:
    logs = [read_log(write_log(f"{n}.h5", ranks=n, times={"read": 8 / n**0.5})) for n in (1, 2, 8)]
    (axes,) = [axes for axes in page.scaling_figure(logs, ()).axes if axes.get_ylabel() == "speed-up"]
    (ideal,) = [line for line in axes.lines if line.get_label() == "ideal"]
    assert ideal.get_xydata().tolist() == [[1, 1], [2, 2], [8, 8]]
    assert axes.get_ylim()[1] > 8


@pytest.mark.parametrize("baseline", ["", ", relative-to: {ranks: 1}"])
def test_a_study_draws_strong_and_weak_efficiency(baseline: str) -> None:
    figure = f"{{title: E, x: ranks, y: efficiency, series: io, panels: scaling{baseline}}}"
    Path("s.yaml").write_text(f"title: S\nsweeps: {{s: {{size: 1M}}}}\nfigures: {{e: {figure}}}\n")
    rows = [read_log(path).row() for path in write_scaling_logs()]
    panels = summary._panels_of(read_study(Path("s.yaml")).figures[0], rows)
    medians = {panel.title: [y.median for y in panel.curves["scatter"].values()] for panel in panels}
    assert medians == {"strong": pytest.approx([1, 0.8]), "weak": pytest.approx([1, 0.5])}


def test_curves_whose_labels_round_alike_are_both_kept() -> None:
    rows = [{"size": size, "ranks": 1, "seconds": 1.0} for size in (10**9 + 1, 10**9 + 2)]
    assert list(curves_of(rows, "ranks", ["seconds"], ["size"])) == ["1 GB", "1 GB (2)"]


@pytest.mark.parametrize(("log", "lowest"), [(False, 0.01), (True, 0.01), (True, 0.0)])
def test_panels_share_scales_that_hold_every_point(log: bool, lowest: float) -> None:
    small = Panel("small", "ranks", "read", {"a": {1: Spread(1, lowest, 2)}}, log)
    large = Panel("large", "ranks", "write", {"a": {8: Spread(50, 40, 90)}}, log, {"paper": {16: 200}})
    rate = Panel("rate", "ranks", "gb_per_s", {"a": {2: Spread(3, 3, 3)}})
    first, second, third = panels_figure("", [small, large, rate]).axes
    assert first.get_xlim() == second.get_xlim() == third.get_xlim()
    assert first.get_ylim() == second.get_ylim() != third.get_ylim()
    assert first.get_xlim()[0] < 1 and first.get_xlim()[1] > 16
    assert first.get_ylim()[0] <= lowest and first.get_ylim()[1] > 200


def test_the_labels_of_close_points_do_not_overlap() -> None:
    curve = dict.fromkeys([1.0, 2.1, 3.51, 3.58, 5.8], Spread(1, 1, 1))
    figure = panels_figure("", [Panel("", "compression_ratio", "seconds", {"a": curve})] * 2)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) == 4
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_long_titles_and_many_labels_stay_inside_the_picture() -> None:
    words = "a rather long name, " * 9
    curves = {f"{words}{number}": {1: Spread(1, 1, 1)} for number in range(12)}
    figure = panels_figure(words, [Panel(words[:70], "ranks", "seconds", curves)] * 3)
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert drawn.x0 >= 0 and drawn.x1 <= figure.get_figwidth()
    assert drawn.y0 >= 0 and drawn.y1 <= figure.get_figheight()
    assert all(axes.bbox.height > 1.5 * figure.dpi for axes in figure.axes)


def test_the_timeline_holds_an_event_that_ends_after_the_wall_time() -> None:
    log = read_log(write_log("a.h5", seconds=1.0, times={"write": 1.5}))
    assert timeline_figure(log).axes[0].get_xlim() == (0, 1.5)


def test_the_timeline_names_its_job_and_what_it_leaves_out() -> None:
    figure = timeline_figure(read_log(write_log("a.h5", ranks=8, times={"read": 1.5}, dropped_events=7)))
    for words in ("256 MiB on 8 ranks with --io scatter, in 1.5 s", "first 4 of 8 ranks", "last 7 events"):
        assert words in figure.texts[0].get_text()
    (totals,) = figure.axes[0].child_axes
    assert [label.get_text() for label in totals.get_yticklabels()] == ["1.500"]
