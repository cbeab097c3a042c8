import subprocess
from pathlib import Path
from typing import Any

import pytest
from conftest import write_log

from aes_cluster_study.diagnosis import verdict
from aes_cluster_study.log import read_log

MOSTLY_GPU = {"backend": "mixed", "gpu_bytes": 97, "cpu_bytes": 3}
HALVED = {"compressor": "libzstd", "compress_level": 3, "compressed_bytes": 128 << 20}


def advice_for(phase: str, seconds: float = 3.0, **settings: Any) -> str:
    settings = {"overlap": 1, "io": "posix", "study_link": 0} | settings
    return verdict(read_log(write_log("a.h5", times={phase: seconds}, **settings)))


@pytest.mark.parametrize(
    ("phase", "settings", "offered", "withheld"),
    [
        ("write", {"files": 2}, "faster storage", "--split"),
        ("write", {"command": "decrypt"}, "faster storage", "--split"),
        ("write", {"command": "verify"}, "faster storage", "--split"),
        ("write", {"format": "raw"}, "faster storage", "--split"),
        ("write", {"split": 1 << 30}, "faster storage", "--split"),
        ("write", {"output": "-"}, "standard output", "--split"),
        ("write", {"io": "scatter"}, "--io posix", "mpiio"),
        ("gather", {"io": "scatter", "output": "-"}, "one rank", "--io"),
        ("write", {"io": "scatter", "input": "-"}, "one rank", "--io"),
        ("write", {"working_ranks": 1}, "only 1 of the", "--split"),
        ("read", {"input": "-"}, "fills the pipe", "--threads"),
        ("read", {"input": "/dev/fd/63"}, "fills the pipe", "--threads"),
        ("read", {"study_link": 100e6}, "add nodes", "--threads"),
        ("write", {"study_link": 100e6}, "add nodes", "--split"),
        ("write", {"study_link": 10e9}, "faster storage", "add nodes"),
        ("write", {"study_link": 1e6}, "faster storage", "add nodes"),
        ("read", {"input_file_system": "lustre on /scratch"}, "bench --only storage", "--threads"),
        ("read", {"host": ""}, "bench --only storage", "--threads"),
        ("read", {"input_file_system": "ext4 on /"}, "--threads", "bench"),
        ("sync", {"study_link": 100e6}, "add nodes", "--no-sync"),
        ("read", HALVED | {"host": "", "files": 1}, "take turns", "--threads"),
        ("compress", HALVED | {"compressed_bytes": 0}, "more cores", "drop --compress"),
        ("sync", {"sync": 0}, "faster storage", "--no-sync"),
        ("sync", {"resumed_bytes": 4096}, "faster storage", "--no-sync"),
        ("setup", MOSTLY_GPU, "one rank", "--backend"),
        ("cipher", MOSTLY_GPU, "add GPUs", "--backend"),
        ("cipher", {"backend": "mixed", "gpu_bytes": 1, "cpu_bytes": 3}, "only 25%", "add GPUs"),
        ("cipher", {"cuda_version": ""}, "more cores", "--backend"),
        ("cipher", {"seconds": 0.2}, "more cores", "--backend"),
        ("compress", HALVED, "nvCOMP", "--compress-level"),
        ("compress", HALVED | {"compress_level": 19}, "lower --compress-level", "nvCOMP"),
        ("compress", HALVED | MOSTLY_GPU, "add GPUs", "more cores"),
        ("compress", HALVED | {"compressed_bytes": 255 << 20}, "drop --compress", "more cores"),
        ("expand", MOSTLY_GPU, "more cores", "GPU"),
        ("write", HALVED | {"study_link": 50e6}, "add nodes", "--split"),
    ],
)
def test_advice_suits_the_job(phase: str, settings: dict[str, Any], offered: str, withheld: str) -> None:
    sentence = advice_for(phase, **settings)
    assert offered in sentence
    assert withheld not in sentence


@pytest.mark.parametrize(
    ("job", "allowed"),
    [
        ("encrypt --input tree/a --output out", True),
        ("encrypt --input - --output out", True),
        ("encrypt --input tree --output out", False),
        ("encrypt --input tree/a --output -", False),
        ("decrypt --input a.enc --output out", False),
        ("verify --input a.enc", False),
    ],
)
def test_split_is_offered_just_where_the_program_takes_it(program: str, job: str, allowed: bool) -> None:
    def run(words: str) -> int:
        return subprocess.run([program, *words.split()], input=b"data", capture_output=True).returncode

    Path("tree").mkdir()
    for name in "ab":
        Path("tree", name).write_text(name)
    assert run("keygen --output key") == 0
    assert run("--key-file key --input tree/a --output a.enc") == 0
    assert run(f"{job} --key-file key --timings real.h5") == 0
    real = read_log(Path("real.h5")).settings
    settings = {name: real[name] for name in ("command", "input", "output", "files", "format", "split")}
    assert ("--split" in advice_for("write", **settings)) == allowed
    assert run(f"{job} --key-file key --split 1M".replace(" out ", " other ")) == (0 if allowed else 2)


def test_no_advice_leaves_out_data_or_tunes_a_failure() -> None:
    def of_setup(**settings: object) -> str:
        return verdict(read_log(write_log("a.h5", times={"setup": 1.0}, **settings)))

    assert "one rank" in of_setup()
    assert "only a larger input helps" in of_setup(per_node=1)
    assert "the job failed" in of_setup(outcome="failed")
