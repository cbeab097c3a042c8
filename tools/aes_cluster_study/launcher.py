"""Runs commands on the machine that a study measures."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from .errors import StudyError

_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Site:
    """The settings that come from the command line, because they depend on the machine and not the study."""

    program: str
    launcher: str
    launcher_options: list[str]
    scratch: Path
    timeout: float | None
    local_scratch: Path | None = None  # a folder on each node's own disk
    nodes: tuple[str, ...] = ()  # a run under srun takes the first of these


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
    nodes = [f"--nodelist={','.join(site.nodes[:ranks])}"] if site.nodes else []
    counts = [f"--nodes={ranks}", f"--ntasks={ranks}"]
    return ["srun", f"--mpi={_mpi_type()}", *counts, *nodes, *site.launcher_options]


def _end(process: subprocess.Popen[bytes]) -> None:
    """Sends SIGTERM first and waits, because a launcher that is killed leaves its ranks running."""
    process.terminate()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


def call(site: Site, words: list[str], folder: Path) -> bytes:
    """Runs a command in `folder`, and returns its standard output."""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
        try:
            output, errors = process.communicate(timeout=site.timeout)
        except subprocess.TimeoutExpired as error:
            raise StudyError(f"not done after {error.timeout:g} s: {shlex.join(words)}") from error
        finally:
            if process.poll() is None:
                _end(process)
    if process.returncode != 0:
        said = errors.decode(errors="replace").strip()
        raise StudyError(f"exit {process.returncode} from {shlex.join(words)}\n{said}")
    return output


def check_launcher(site: Site, folder: Path) -> None:
    """A launcher that can start nothing should fail once, and not for each point."""
    if site.launcher == "none":
        return
    try:
        call(site, [*launch_words(site, 1), "true"], folder)
    except StudyError as error:
        hint = "\nWithout Slurm, add --launcher mpirun." * (site.launcher == "srun")
        raise StudyError(f"{site.launcher} cannot start a job here: {error}{hint}") from error


def with_fixed_nodes(site: Site, ranks: int, folder: Path) -> Site:
    """Otherwise srun may give a job other nodes than those whose caches and disks were prepared for it."""
    if site.launcher != "srun":
        return site
    names = set(
        call(site, [*launch_words(site, ranks), "printenv", "SLURMD_NODENAME"], folder).decode().split()
    )
    # The user's own options may have put several ranks on a node, or labels on the lines.
    return replace(site, nodes=tuple(sorted(names))) if len(names) == ranks else site
