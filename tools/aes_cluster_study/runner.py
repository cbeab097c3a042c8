"""Runs a study's points. A run is done when its log has its final name, so a study can always continue."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .bench import read_bench
from .config import Point, Study
from .errors import StudyError, UsageError
from .files import partial_of, write_whole
from .log import annotate, read_log
from .tables import Row
from .units import show_link, show_size

_BLOCK_BYTES = 1 << 24
_GRACE_SECONDS = 10
_COARSE_TIME_SECONDS = 2


@dataclass(frozen=True)
class Site:
    """The settings that come from the command line, because they depend on the machine and not the study."""

    program: str
    launcher: str
    launcher_options: list[str]
    scratch: Path
    timeout: float | None


def logs_of(point: Point, folder: Path) -> list[Path]:
    if point.bench:
        return [folder / f"{point.name}.json"]
    return [folder / f"{point.name}-{repeat + 1}.h5" for repeat in range(point.repeats)]


@cache
def _mpi_type() -> str:
    """Returns how srun's ranks are to find each other: as the user says, or the site, or else by PMIx."""
    if chosen := os.environ.get("SLURM_MPI_TYPE"):
        return chosen
    config = subprocess.getoutput("scontrol show config")
    default = re.search(r"^MpiDefault\s*= (?!none)(\w+)", config, re.MULTILINE)
    return default[1] if default else "pmix"


def launch_words(site: Site, ranks: int) -> list[str]:
    """Returns the launcher's command. The user's options come last, so that they override ours."""
    if site.launcher == "none":
        return []
    if site.launcher == "mpirun":
        return ["mpirun", "-n", str(ranks), "--bind-to", "none", *site.launcher_options]
    return ["srun", f"--mpi={_mpi_type()}", f"--nodes={ranks}", f"--ntasks={ranks}", *site.launcher_options]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _describe(point: Point) -> str:
    where = [f"ranks {point.ranks}", show_size(point.size)] if not point.bench else []
    link = [show_link(point.link)] if point.link else []
    return ", ".join(filter(None, [point.sweep, *where, *link, shlex.join(point.options)]))


def _end(process: subprocess.Popen[bytes]) -> None:
    """Sends SIGTERM first and waits, because a launcher that is killed leaves its ranks running."""
    process.terminate()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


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


def _blocks_of(sample: str) -> Iterator[bytes]:
    """Reads the file again and again."""
    with Path(sample).open("rb") as file:
        while True:
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
            if file.tell() == 0:
                raise StudyError(f"{sample}: the input-sample is empty")
            file.seek(0)


class _Runner:
    def __init__(self, study: Study, site: Site, work: Path):
        self._study = study
        self._site = site
        self._work = work
        self._link = 0.0
        (work / "out").mkdir()
        self._call([site.program, "keygen", "--output=key", f"--bits={study.key_bits}"])

    def measure(self, point: Point, log: Path | None) -> None:
        """Runs the point once. If `log` is None, the run is a warm-up and nothing is kept."""
        if point.bench and log:
            self._bench(point, log)
        else:
            self._encrypt(point, log)

    def _bench(self, point: Point, log: Path) -> None:
        words = [self._site.program, "bench", "--json", f"--repeats={point.repeats}", *point.options]
        partial = partial_of(log)
        write_whole(partial, self._call(launch_words(self._site, 1) + words))
        rows, left_out = read_bench(partial)
        if not rows:
            raise StudyError("nothing could be measured: " + "; ".join(left_out))
        partial.replace(log)

    def _encrypt(self, point: Point, log: Path | None) -> None:
        source = self._input(point.size, point.sample)
        self._shape(point.link)
        if point.cold:
            self._drop_from_caches(source, point.ranks)
        timings = self._work / "timings.h5"
        # The names are relative, so that a shared log does not reveal the user's folders.
        words = [self._site.program, f"--input={source}", "--output=out/data.enc"]
        words += ["--key-file=key", f"--timings={timings.name}", "--quiet", *point.options]
        timings.unlink(missing_ok=True)
        try:
            started = time.monotonic()
            self._call(launch_words(self._site, point.ranks) + words)
            launch_seconds = time.monotonic() - started
        finally:
            _empty(self._work / "out")
        if (ranks := read_log(timings).ranks) != point.ranks:
            raise StudyError(f"the job ran on {ranks} ranks; check the launcher's options")
        if log:
            notes: Row = {"link": point.link, "scaling": "weak" if point.weak else "strong"}
            annotate(timings, notes | {"launch_seconds": launch_seconds, "load": os.getloadavg()[0]})
            write_whole(log, timings.read_bytes())

    def _drop_from_caches(self, name: str, ranks: int) -> None:
        """GNU dd does that for one file, without root. It runs on the nodes that the job will get."""
        self._call([*launch_words(self._site, ranks), "dd", f"if={name}", "iflag=nocache", "count=0"])

    def _input(self, size: int, sample: str) -> str:
        """Returns the name of an input of this size."""
        path = self._work / f"{size}.bin"
        if not path.exists():
            self._shape(0)  # on shared storage, a slow link would slow this down too
            # The default is random, so that no file system can compress it.
            blocks = _blocks_of(sample) if sample else itertools.repeat(os.urandom(min(size, _BLOCK_BYTES)))
            with partial_of(path).open("wb") as file:
                for block in blocks:
                    file.write(block[: size - file.tell()])
                    if file.tell() == size:
                        break
                file.flush()
                os.fsync(file.fileno())
            partial_of(path).replace(path)
            # Where times are in whole seconds, a job waits until its input is this old.
            if path.stat().st_mtime_ns % 10**9 == 0:
                time.sleep(_COARSE_TIME_SECONDS)
        return path.name

    def _shape(self, link: float) -> None:
        if self._study.shape_link and link != self._link:
            self._call([*self._study.shape_link, f"{8 * link:.0f}bit" if link else "off"], Path.cwd())
            self._link = link

    def _call(self, words: list[str], folder: Path | None = None) -> bytes:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            words, cwd=folder or self._work, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
        ) as process:
            try:
                output, errors = process.communicate(timeout=self._site.timeout)
            except subprocess.TimeoutExpired as error:
                raise StudyError(f"not done after {error.timeout:g} s: {shlex.join(words)}") from error
            finally:
                if process.poll() is None:
                    _end(process)
        if process.returncode != 0:
            said = errors.decode(errors="replace").strip()
            raise StudyError(f"exit {process.returncode} from {shlex.join(words)}\n{said}")
        return output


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


def _check_room(sizes: set[int], scratch: Path) -> None:
    """A mistyped size would otherwise fill the disk before it failed."""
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
    _check_room({point.size for point, _ in runs}, site.scratch)
    folder.mkdir(parents=True, exist_ok=True)
    failed: list[Point] = []
    with tempfile.TemporaryDirectory(prefix="aes-cluster-study-", dir=site.scratch) as work:
        runner = _Runner(study, site, Path(work))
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
