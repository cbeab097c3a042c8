"""These run the real program."""

import csv
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import Command

from aes_cluster_study.columns import RUN_COLUMNS
from aes_cluster_study.log import read_log

CONFIG = """\
title: Small
launcher: none
warm-up: 1
repeats: 2
sweeps:
  sizes: {size: [40K, 1M], options: {no-sync: true}}
"""


def configure(text: str = CONFIG) -> None:
    Path("c.yaml").write_text(text)


def logs() -> list[Path]:
    return sorted(Path("c/logs").iterdir())


def runs() -> list[dict[str, str]]:
    with Path("c/runs.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_study_under_mpirun_leaves_logs_tables_and_plots(
    study: Command, program: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    configure(
        "title: Weak\nlauncher: mpirun\nwarm-up: 0\nrepeats: 1\n"
        "sweeps: {weak: {ranks: [1, 2], size-per-rank: 1M, options: {io: scatter, no-overlap: true}}}\n"
        "figures: {time: {title: Time, x: ranks, y: seconds}}"
    )
    Path("my scratch; $x").mkdir()
    study(
        "run",
        "c.yaml",
        "--program",
        program,
        "--scratch=my scratch; $x",
        "--launcher-options=--oversubscribe",
    )
    assert [(run["ranks"], run["size"]) for run in runs()] == [("1", "1048576"), ("2", "2097152")]
    assert set(runs()[0]) <= {*RUN_COLUMNS, "no_overlap"}
    assert float(runs()[1]["communication"]) > 0
    assert Path("c/time.png").read_bytes().startswith(b"\x89PNG")
    assert "| ranks | elapsed |" in Path("c/tables.md").read_text()
    assert not list(Path("my scratch; $x").iterdir())
    assert all(str(Path.cwd()).encode() not in log.read_bytes() for log in logs())
    study("report", *logs(), "--output", "page.html")
    assert "Run 2: ranks 2, 2 MiB, scatter" in Path("page.html").read_text()
    assert "PREDICTION" in study("predict", *logs())


def test_a_stopped_study_continues(study: Command, program: str) -> None:
    configure()
    # The fifth call hangs: after keygen, two warm-ups and one run.
    stalling = Path("stalling")
    stalling.write_text(
        f'#!/bin/sh\necho >>../calls\n[ $(wc -l <../calls) -lt 5 ] || exec sleep 60\nexec "{program}" "$@"\n'
    )
    stalling.chmod(0o700)
    calls = Path("calls")
    calls.touch()
    words = [sys.executable, "-m", "aes_cluster_study", "run", "c.yaml", "--program", "./stalling"]
    with subprocess.Popen(words) as process:
        while len(calls.read_text()) < 5 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 75
    assert not list(Path().glob("aes-cluster-study-*"))
    [first] = logs()
    content = first.read_bytes()

    assert "[5/5]" in study("run", "c.yaml", "--program", program)
    assert first.read_bytes() == content
    assert len(runs()) == 4
    assert "[1/" not in study("run", "c.yaml", "--program", "not-needed-now")


def test_an_edited_study_reuses_no_stale_log(study: Command, program: str) -> None:
    configure()
    study("run", "c.yaml", "--program", program)
    configure(CONFIG.replace("no-sync: true", "no-overlap: true"))
    study("run", "c.yaml", "--program", program)
    assert [run["overlap"] for run in runs()] == ["no"] * 4


def test_any_option_is_a_column(study: Command, program: str) -> None:
    configure(
        CONFIG.replace("no-sync: true", "threads: [1, 2]")
        + "figures: {t.svg: {title: T, x: threads, y: seconds}}"
    )
    study("run", "c.yaml", "--program", program)
    assert "| threads | 40 KiB | 1 MiB |" in Path("c/tables.md").read_text()
    assert b"<svg" in Path("c/t.svg").read_bytes()


def test_a_failure_does_not_stop_the_rest(study: Command, program: str) -> None:
    configure(CONFIG.replace("no-sync: true", "backend: [abacus, cpu]"))
    printed = study("run", "c.yaml", "--program", program, code=1)
    assert "'abacus'" in printed
    assert "2 of 4 points failed" in printed
    assert len(runs()) == 4
    assert "Left out" in Path("c/tables.md").read_text()


def test_each_run_has_its_link(study: Command, program: str) -> None:
    configure(
        "title: Links\nlauncher: none\nwarm-up: 0\nrepeats: 2\nshape-link: [sh, -c, echo $0 >>rates]\n"
        "sweeps: {links: {size: 1K, link: [1gbit, 2gbit]}}"
    )
    study("run", "c.yaml", "--program", program, "--measure-only")
    assert Path("rates").read_text().split() == ["1000000000bit", "2000000000bit"] * 2
    assert sorted(read_log(log).link for log in logs()) == [125e6, 125e6, 250e6, 250e6]


def test_an_input_is_dropped_from_the_caches_before_each_run(
    study: Command, program: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("dd").write_text(f'#!/bin/sh\necho "$@" >>"{Path.cwd()}/drops"\nexec "{shutil.which("dd")}" "$@"\n')
    Path("dd").chmod(0o700)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    configure(CONFIG.replace("[40K, 1M]", "1K") + "input-cache: keep\n")
    study("run", "c.yaml", "--program", program, "--measure-only")
    assert not Path("drops").exists()
    configure(CONFIG.replace("[40K, 1M]", "1K"))
    study("run", "c.yaml", "--program", program, "--measure-only")
    assert Path("drops").read_text() == "if=1024.bin iflag=nocache count=0\n" * 3


def test_the_whole_launch_is_timed(study: Command, program: str) -> None:
    Path("late").write_text(f'#!/bin/sh\nsleep 0.2\nexec "{program}" "$@"\n')
    Path("late").chmod(0o700)
    configure(CONFIG.replace("[40K, 1M]", "1K"))
    study("run", "c.yaml", "--program", "./late")
    with Path("c/launches.csv").open(newline="") as file:
        launches = list(csv.DictReader(file))
    assert [launch["log"] for launch in launches] == [log.name for log in logs()]
    assert all(float(launch["launch_seconds"]) > float(launch["seconds"]) + 0.2 for launch in launches)

    assert "one log" in study("report", *logs(), "--timeline", "t.png", code=2)
    study("report", logs()[0], "--timeline", "t.png")
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_a_benchmark_gives_speed_ups(study: Command, program: str) -> None:
    configure(
        "title: Bench\nlauncher: none\nrepeats: 3\n"
        "sweeps: {cpu: {bench: {only: baselines, cipher: aes-ctr, size: '4K,8K', threads: 1}}}\n"
        "figures: {gain: {title: Gain, x: size, y: speed_up, series: kernel, relative-to: {kernel: openssl}}}"
    )
    study("run", "c.yaml", "--program", program)
    assert len(runs()) == 2 * 2 * 3
    assert set(runs()[0]) <= set(RUN_COLUMNS)
    last_cells = [
        line.split("|")[-2] for line in Path("c/tables.md").read_text().splitlines() if "KiB" in line
    ]
    assert [cell.split()[0] for cell in last_cells] == ["1", "1"]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_launcher_that_starts_nothing_fails_once(
    study: Command, program: str, monkeypatch: pytest.MonkeyPatch, launcher: str
) -> None:
    Path(launcher).write_text("#!/bin/sh\necho I refuse >&2\nexit 1\n")
    Path(launcher).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    Path("c.yaml").write_text("title: T\nsweeps: {s: {ranks: [1, 2, 3], size: 1M}}\n")
    printed = study("run", "c.yaml", "--program", program, "--launcher", launcher, code=1)
    assert printed.count("I refuse") == 1
    assert ("add --launcher mpirun" in printed) == (launcher == "srun")
