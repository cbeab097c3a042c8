"""Which MPI type a study asks srun for. scontrol is a stand-in."""

import os
from pathlib import Path

import pytest

from aes_cluster_study import launcher


@pytest.mark.parametrize(
    ("users", "sites", "expected"),
    [
        ("", "cray_shasta", "cray_shasta"),
        ("pmi2", "pmix", "pmi2"),
        ("", "none", "pmix"),
        ("", "(null)", "pmix"),
    ],
)
def test_srun_gets_the_users_mpi_type_or_the_sites(tmp_path, monkeypatch, users, sites, expected):
    scontrol = tmp_path / "scontrol"
    scontrol.write_text(f"#!/bin/sh\necho 'MpiDefault              = {sites}'\n")
    scontrol.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_MPI_TYPE", users)
    launcher._mpi_type.cache_clear()
    assert f"--mpi={expected}" in launcher.launch_words(
        launcher.Site("aes_cluster", "srun", [], Path(), None), 2
    )
