"""The scaling job scripts, under the test cluster's Slurm."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from conftest import Command, skip_for_want_of

from aes_cluster_study.log import read_log

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "tests/cluster/test-cluster"
SCRIPT = """
for kind in strong weak; do
  sbatch --nodes=2 --cpus-per-task=1 --output=$kind.log "$0/jobs/$kind-scaling.sbatch" --measure-only
done
while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done
cat strong.log weak.log
"""


def test_the_scaling_jobs_run_their_studies(study: Command, program: str) -> None:
    if subprocess.run([CLUSTER, "check"], check=False).returncode != 0:
        skip_for_want_of("the test cluster")
    Path("configs/studies").mkdir(parents=True)
    smaller = {
        "[1, 2, 4, 8]": "[1, 2]",
        "16G": "1M",
        "4G": "1M",
        "up: 1": "up: 0",
        "repeats: 3": "repeats: 1",
    }
    for kind in ("strong", "weak"):
        name = f"configs/studies/{kind}-scaling.yaml"
        text = (ROOT / name).read_text()
        for old, new in smaller.items():
            text = text.replace(old, new)
        Path(name).write_text(text)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    words = [CLUSTER, "run", "--nodes", "2", "--mpi", "none", "bash", "-ec", SCRIPT, ROOT]
    subprocess.run(words, env=os.environ | {"PATH": path, "AES_CLUSTER": program}, check=True, timeout=120)

    for kind, size_on_two in (("strong", 1 << 20), ("weak", 2 << 20)):
        study("report", *Path(f"{kind}-scaling/logs").iterdir(), "--csv", "runs.csv")
        with Path("runs.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        runs = sorted((int(run["hosts"]), int(run["size"]), run["io"]) for run in rows)
        sizes = ((1, 1 << 20), (2, size_on_two))
        assert runs == [(*each, io) for each in sizes for io in ("mpiio", "posix", "scatter")]
        assert all(float(run["ceiling_share"]) > 0 for run in rows)


def test_every_run_gets_the_nodes_that_have_its_input(program: str) -> None:
    """The first node is busy while the study starts, and free by the time of its jobs."""
    if subprocess.run([CLUSTER, "check"], check=False).returncode != 0:
        skip_for_want_of("the test cluster")
    Path("c.yaml").write_text(
        "title: C\nlauncher: srun\nwarm-up: 0\nrepeats: 2\nshape-link: [sh, -c, scancel 1 || true]\n"
        "sweeps: {own: {ranks: [1, 2], size: 1M, link: 1gbit, options: {per-node: true}}}"
    )
    script = f"""salloc --no-shell --exclusive --nodelist=node0
        {sys.executable} -m aes_cluster_study run c.yaml --program "$0" --local-scratch /run/local"""
    subprocess.run([CLUSTER, "run", "--nodes", "3", "bash", "-ec", script, program], check=True, timeout=120)
    assert {tuple(read_log(log).hosts) for log in Path("c/logs").iterdir()} == {
        ("node1",),
        ("node1", "node2"),
    }
