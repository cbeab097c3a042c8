"""Runs a study's points. A run is done when its log has its final name, so a study can always continue."""

import json
import os
import shlex
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from .bench import read_bench
from .config import Point, Study
from .errors import StudyError, UsageError
from .files import write_whole
from .inputs import input_name, make_input
from .launcher import Site, call, check_launcher, launch_words, with_fixed_nodes
from .log import annotate, read_log
from .tables import Row
from .units import show_link, show_size


def logs_of(point: Point, folder: Path) -> list[Path]:
    if point.bench:
        return [folder / f"{point.name}.json"]
    return [folder / f"{point.name}-{repeat + 1}.h5" for repeat in range(point.repeats)]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _describe(point: Point) -> str:
    where = [f"ranks {point.ranks}", show_size(point.size)] if point.size else []
    link = [show_link(point.link)] if point.link else []
    return ", ".join(filter(None, [point.sweep, *where, *link, point.sample, shlex.join(point.options)]))


def _empty(folder: Path) -> None:
    """The folder itself stays. Other hosts would go on looking in the old one for a while, and be timed."""
    # A removed file keeps its space for as long as another host remembers it, and an emptied one does not.
    for path in folder.rglob("*"):
        if path.is_file():
            os.truncate(path, 0)
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _notes_on(point: Point) -> Row:
    """Returns what the study knows of a run and the program cannot."""
    return {"link": point.link, "scaling": "weak" if point.weak else "strong"}


class _Runner:
    def __init__(self, study: Study, site: Site, work: Path):
        self._study = study
        self._most_ranks = max(point.ranks for point in study.points)
        check_launcher(site, work)
        self._site = with_fixed_nodes(site, self._most_ranks, work)
        self._work = work
        self._link = 0.0
        self._local_inputs: set[str] = set()
        (work / "out").mkdir()
        self._call([site.program, "keygen", "--output=key", f"--bits={study.key_bits}"])

    def measure(self, point: Point, log: Path | None) -> None:
        """Runs the point once. If `log` is None, the run is a warm-up and nothing is kept."""
        if point.bench and log:
            self._bench(point, log)
        else:
            self._encrypt(point, log)

    def close(self) -> None:
        if self._local_inputs:
            self._launch(self._most_ranks, "rm", "-f", "--", *self._local_inputs)
            self._local_inputs.clear()

    def _bench(self, point: Point, log: Path) -> None:
        self._shape(point.link)
        options = [f"--repeats={point.repeats}", *point.options] + [f"--size={point.size}"] * (point.size > 0)
        result = self._work / "bench.json"
        write_whole(result, self._launch(point.ranks, self._site.program, "bench", "--json", *options))
        rows, left_out = read_bench(result)
        if not rows:
            raise StudyError("nothing could be measured: " + "; ".join(left_out))
        notes = {f"study_{name}": value for name, value in _notes_on(point).items()}
        write_whole(log, json.dumps(json.loads(result.read_bytes()) | notes, indent=2))

    def _encrypt(self, point: Point, log: Path | None) -> None:
        source = self._local_input(point) if point.per_node else self._input(point)
        self._shape(point.link)
        if point.cold:
            # GNU dd drops one file from the cache, without root. It runs on the nodes that the job will get.
            self._launch(point.ranks, "dd", f"if={source}", "iflag=nocache", "count=0")
        timings = self._work / "timings.h5"
        # The names are relative, so that a shared log does not reveal the user's folders.
        output = "out/{node}.enc" if point.per_node else "out/data.enc"
        options = [f"--input={source}", f"--output={output}", "--key-file=key", f"--timings={timings.name}"]
        timings.unlink(missing_ok=True)
        try:
            started = time.monotonic()
            self._launch(point.ranks, self._site.program, *options, "--quiet", *point.options)
            launch_seconds = time.monotonic() - started
        finally:
            _empty(self._work / "out")
        run = read_log(timings)
        if run.ranks != point.ranks:
            raise StudyError(f"the job ran on {run.ranks} ranks; check the launcher's options")
        if point.per_node and run.host_count != point.ranks:
            raise StudyError("per-node needs one rank on each node; check the launcher's options")
        if log:
            notes = _notes_on(point) | {"input_cache": "drop" if point.cold else "keep"}
            notes |= {"sample": Path(point.sample).name, "launch_seconds": launch_seconds}
            annotate(timings, notes | {"load": os.getloadavg()[0]})
            write_whole(log, timings.read_bytes())

    def _input(self, point: Point) -> str:
        """Returns the name of the point's input in the scratch folder."""
        name = input_name(point.input_size, point.sample)
        if not (self._work / name).exists():
            self._shape(0)  # on shared storage, a slow link would slow this down too
            make_input(self._work / name, point.input_size, point.sample)
        return name

    def _local_input(self, point: Point) -> str:
        """Returns the path under which each node has a copy of that."""
        name = self._input(point)
        path = f"{self._site.local_scratch}/{self._work.name}-{name}"
        if path not in self._local_inputs:
            self._shape(0)
            self._local_inputs.add(path)
            try:
                self._launch(self._most_ranks, "dd", f"if={name}", f"of={path}", "bs=1M", "conv=fsync")
            except StudyError:
                self.close()  # or a later point would take the half of it for a whole
                raise
        return path

    def _shape(self, link: float) -> None:
        if self._study.shape_link and link != self._link:
            call(self._site, [*self._study.shape_link, f"{8 * link:.0f}bit" if link else "off"], Path.cwd())
            self._link = link

    def _launch(self, ranks: int, *words: str) -> bytes:
        return self._call([*launch_words(self._site, ranks), *words])

    def _call(self, words: list[str]) -> bytes:
        return call(self._site, words, self._work)


def _schedule(points: list[Point], folder: Path) -> list[tuple[Point, Path | None]]:
    """Returns the runs that are still missing, in rounds: each round runs every point once.

    A short disturbance then affects one repeat of several points, and so does not shift any median.
    """
    runs: list[tuple[int, Point, Path | None]] = []
    for point in points:
        missing = [log for log in logs_of(point, folder) if not log.exists()]
        warm_ups = [None] * point.warm_up if missing else []
        runs += [(turn, point, log) for turn, log in enumerate([*warm_ups, *missing], -len(warm_ups))]
    return [(point, log) for _, point, log in sorted(runs, key=lambda run: run[0])]


def launch_rows(study: Study, folder: Path) -> list[Row]:
    """Returns what the study itself measured around each finished job."""
    paths = [path for point in study.points if not point.bench for path in logs_of(point, folder)]
    rows: list[Row] = []
    for log in map(read_log, filter(Path.exists, paths)):
        if "study_launch_seconds" in log.settings:
            run = log.row()
            row: Row = {"log": log.path.name}
            row |= {name: run[name] for name in ("ranks", "io", "size", "link", "seconds")}
            row |= {name: float(log.settings[f"study_{name}"]) for name in ("launch_seconds", "load")}
            rows.append(row)
    return rows


def _check_room(points: list[Point], scratch: Path) -> None:
    """A mistyped size would otherwise fill the disk before it failed."""
    sizes = [size for size, _ in {(point.input_size, point.sample) for point in points if not point.bench}]
    disk = shutil.disk_usage(scratch)
    # Some network file systems report a capacity of 0.
    if disk.total and sum(sizes) > disk.total - disk.used:
        raise StudyError(
            f"{scratch}: the inputs need {show_size(sum(sizes))}, but only {show_size(disk.free)} is free;"
            " use smaller sizes or another --scratch"
        )


def run_study(study: Study, site: Site, folder: Path) -> list[Point]:
    """Measures what `folder` lacks. Returns the points that failed; a failure does not stop the others."""
    runs = _schedule(study.points, folder)
    if not runs:
        return []
    if site.launcher == "none" and any(point.ranks > 1 for point, _ in runs):
        raise UsageError("several ranks need a launcher: srun or mpirun")
    for command in filter(None, [site.program, *launch_words(site, 1)[:1], *study.shape_link[:1]]):
        if not shutil.which(command):
            raise UsageError(f"{command}: no such program")
    if not site.local_scratch and any(point.per_node for point, _ in runs):
        raise UsageError("per-node needs --local-scratch: a folder that each node has on a disk of its own")
    for sample in {point.sample for point, _ in runs if point.sample}:
        if not Path(sample).is_file():
            raise UsageError(f"{sample}: the input-sample is not a file")
    _check_room([point for point, _ in runs], site.scratch)
    folder.mkdir(parents=True, exist_ok=True)
    failed: list[Point] = []
    with (
        tempfile.TemporaryDirectory(prefix="aes-cluster-study-", dir=site.scratch) as work,
        closing(_Runner(study, site, Path(work))) as runner,
    ):
        for number, (point, log) in enumerate(runs, 1):
            if point in failed:
                continue
            _say(f"[{number}/{len(runs)}] {_describe(point)}{'' if log else ' (warm-up)'}")
            try:
                runner.measure(point, log)
            except StudyError as error:
                _say(f"failed: {error}")
                failed.append(point)
    return failed
