import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np
import pytest

from aes_cluster_study.cli import main
from aes_cluster_study.log import PHASES

MIB = 1 << 20
GIGABIT = 125e6

Command = Callable[..., str]  # the type of the `study` fixture


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def study(capsys: pytest.CaptureFixture[str]) -> Command:
    """Runs the command, checks its exit code, and returns all that it printed."""

    def run(*words: object, code: int = 0) -> str:
        status: str | int | None
        try:
            status = main([str(word) for word in words])
        except SystemExit as refusal:
            status = refusal.code
        printed = "".join(capsys.readouterr())
        assert status == code, printed
        return printed

    return run


@pytest.fixture(scope="session")
def program() -> str:
    path = shutil.which(os.environ.get("AES_CLUSTER", "aes_cluster"))
    if not path:
        skip_for_want_of("the program: set AES_CLUSTER to its path")
    return path


def skip_for_want_of(what: str) -> NoReturn:
    if os.environ.get("AES_CLUSTER_NO_SKIPS"):
        pytest.fail(f"this needs {what}")
    pytest.skip(f"this needs {what}")


def write_log(
    name: str,
    ranks: int = 4,
    size: int = 256 * MIB,
    seconds: float | None = None,
    times: dict[str, float] | None = None,
    host: str = "node",
    **attributes: Any,
) -> Path:
    """A log with known figures: `times` are rank 0's, one after another.

    With an empty `host`, each rank has its own.
    """
    times = times or {"setup": 0.25, "read": 0.1, "scatter": 2.0, "cipher": 0.2, "gather": 2.0, "write": 0.3}
    ends = np.cumsum(list(times.values()))
    events = [
        (0, 0, phase, end - time, end, 0) for (phase, time), end in zip(times.items(), ends, strict=True)
    ]
    settings = {"io": "scatter", "overlap": 0, "backend": "cpu", "fragment_size": MIB, "study_link": GIGABIT}
    with h5py.File(name, "w") as file:
        file.attrs.update(schema_version=1, ranks=ranks, bytes=size, wall_seconds=seconds or ends[-1])
        file.attrs.update(settings | attributes)
        for phase in PHASES:
            on_others = times.get(phase, 0.0) if phase == "cipher" else 0.0
            file[f"phases/{phase}"] = [times.get(phase, 0.0)] + [on_others] * (ranks - 1)
        file["events"] = np.array(
            events,
            [
                ("rank", "i8"),
                ("fragment", "i8"),
                ("phase", "S8"),
                ("start", "f8"),
                ("end", "f8"),
                ("bytes", "i8"),
            ],
        )
        file["ranks"] = np.array(
            [((host or f"node{rank}").encode(), b"cpu", size // ranks, 1.0) for rank in range(ranks)],
            [("host", "S99"), ("device", "S9"), ("bytes", "i8"), ("cpu_seconds", "f8")],
        )
    return Path(name)


def storage_log(ranks: int, link: float = GIGABIT, efficiency: float = 0.9, **settings: Any) -> Path:
    """A job whose writing lags 8 MiB behind. Setup grows by 0.1 s for each doubling, and srun takes 0.3 s."""
    setup = 0.1 * math.log2(2 * ranks)
    times = {"setup": setup, "read": (256 * MIB / ranks + 8 * MIB) / (efficiency * link)}
    notes = {"study_link": link, "study_launch_seconds": sum(times.values()) + 0.3}
    return write_log(
        f"{ranks}-{link}-{len(settings)}.h5",
        ranks,
        times=times,
        io="posix",
        overlap=1,
        host="",
        **notes | settings,
    )
