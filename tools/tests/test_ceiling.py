"""Jobs as a share of what bench --only storage reached."""

import csv
import json
import subprocess
from pathlib import Path

import pytest
from conftest import GIGABIT, MIB, Command, write_log

LUSTRE = "lustre on /scratch"
ON_LUSTRE = {"io": "posix", "overlap": 1, "input_file_system": LUSTRE, "output_file_system": LUSTRE}


def write_ceiling(name: str, seconds: list[float], size: int = 256 * MIB, **settings: object) -> str:
    result = {"group": "storage", "name": "ceiling", "bytes": size, "threads": 2, "seconds": seconds}
    trial = result | {"name": "one trial", "seconds": [0.001]}
    report = {"schema_version": 1, "cpu": "x", "results": [result, trial], "left_out": []}
    cluster = {"ranks": 4, "hosts": 1, "file_system": LUSTRE, "study_link": GIGABIT}
    Path(name).write_text(json.dumps(report | cluster | settings))
    return name


def shares(study: Command, *files: object) -> list[str]:
    study("report", *files, "--csv", "runs.csv")
    with Path("runs.csv").open(newline="") as file:
        return [row["ceiling_share"] for row in csv.DictReader(file)]


def test_a_job_is_compared_with_the_fastest_copy_of_the_nearest_size(study: Command) -> None:
    job = write_log("a.h5", times={"read": 4.0}, **ON_LUSTRE)
    files = [write_ceiling("near.json", [2, 1.5, 9], 128 * MIB), write_ceiling("far.json", [9], MIB)]
    assert shares(study, job, *files) == ["0.75"]


@pytest.mark.parametrize(
    ("of_ceiling", "of_job"),
    [
        ({"hosts": 2}, {}),
        ({"study_link": 2 * GIGABIT}, {}),
        ({"file_system": "tmpfs on /dev/shm"}, {}),
        ({}, {"input_file_system": "ext4 on /"}),
        ({}, {"working_ranks": 1}),
        ({}, {"outcome": "stopped"}),
    ],
)
def test_a_copy_elsewhere_is_no_ceiling(study: Command, of_ceiling: dict, of_job: dict) -> None:
    job = write_log("a.h5", **ON_LUSTRE | of_job)
    assert shares(study, job, write_ceiling("c.json", [3], **of_ceiling)) == [""]


@pytest.mark.parametrize(("seconds", "advice"), [(3.8, "hardly any faster"), (1, "try --threads 2")])
def test_the_advice_follows_the_ceiling(study: Command, seconds: float, advice: str) -> None:
    job = write_log("a.h5", times={"read": 4.0}, threads=8, study_link=0, **ON_LUSTRE)
    study("report", job, write_ceiling("c.json", [seconds], study_link=0), "--output", "page.html")
    page = Path("page.html").read_text()
    assert advice in page
    assert f"It ran at {seconds / 4:.0%} of the storage" in page


def test_both_files_of_the_real_benchmark_give_the_same_ceiling(study: Command, program: str) -> None:
    def run(words: str) -> bytes:
        return subprocess.run([program, *words.split()], check=True, capture_output=True).stdout

    Path("data").write_bytes(bytes(MIB))
    run("keygen --output key")
    run("--input data --key-file key --timings job.h5")
    Path("c.json").write_bytes(run("bench --only storage --size 1M --repeats 2 --json --timings c.h5"))
    assert shares(study, "job.h5", "c.json") == shares(study, "job.h5", "c.h5") != [""]
    assert "is one of the inputs" in study("report", "job.h5", "c.json", "--csv", "c.json", code=2)


def test_a_study_measures_its_ceiling(study: Command, program: str) -> None:
    Path("c.yaml").write_text(
        "title: C\nwarm-up: 0\nrepeats: 1\n"
        "sweeps: {job: {ranks: 2, size: 2M}, copy: {ranks: 2, size-per-rank: 1M, bench: {only: storage}}}\n"
        "figures: {share.pdf: {title: Share, x: ranks, y: ceiling_share}}"
    )
    study("run", "c.yaml", "--program", program, "--launcher-options=--oversubscribe")
    with Path("c/runs.csv").open(newline="") as file:
        job, copy = csv.DictReader(file)
    assert (copy["name"], copy["ranks"], copy["size"]) == ("ceiling", "2", job["size"])
    assert float(job["ceiling_share"]) == pytest.approx(
        float(copy["seconds"]) / float(job["seconds"]), rel=1e-4
    )
    assert Path("c/share.pdf").read_bytes().startswith(b"%PDF")
