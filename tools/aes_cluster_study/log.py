"""The timing log of one job, as docs/timing-log.md describes it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from .errors import StudyError
from .tables import Row

# In the order in which data passes through them.
PHASES = (
    *("setup", "read", "scatter", "h2d", "compress", "cipher", "expand"),
    *("d2h", "gather", "write", "sync", "wait"),
)
_NOT_IN_OLDER_LOGS = ("compress", "expand")
WORK = PHASES[:-1]
COMPUTE = ("h2d", "compress", "cipher", "expand", "d2h")  # Pousa et al. count the copies as compute
COMMUNICATION = ("scatter", "gather")
NO_LANE = -1  # an event's thread or stream, where it has none or an older log does not say
_NUMBERS = [(name, "i8") for name in ("rank", "fragment", "bytes", "thread", "stream")]
EVENT = np.dtype([*_NUMBERS, ("phase", "U16"), ("start", "f8"), ("end", "f8")])
_NOT_IN_OLDER_EVENTS = ("thread", "stream")


@dataclass(frozen=True, eq=False)
class Log:
    path: Path
    size: int  # the plaintext that this run did, without what an earlier one had done
    seconds: float
    settings: dict[str, str]  # every root attribute
    phases: dict[str, NDArray[np.float64]]
    events: NDArray[np.void]
    hosts: list[str]  # for each rank; empty for one that could not report
    devices: list[str]
    rank_bytes: list[int]
    cpu_seconds: list[float]
    gpu_bytes: int
    cpu_bytes: int
    compress_level: int
    compression_ratio: float  # the original's size divided by its compressed size, or 1 if that is not known
    fragment_size: int
    link: float  # the link's nominal rate in bytes per second, or 0 if no study recorded it

    @property
    def ranks(self) -> int:
        return len(self.hosts)

    @property
    def host_count(self) -> int:
        return len(set(filter(None, self.hosts)))

    @property
    def outcome(self) -> str:
        """Is `done` only for a run that did a whole job, and otherwise `resumed`, `stopped` or `failed`."""
        outcome = self.settings.get("outcome", "done")
        return "resumed" if outcome == "done" and self.settings.get("resumed_bytes", "0") != "0" else outcome

    @property
    def per_node(self) -> bool:
        return self.settings.get("per_node") == "1"

    @property
    def rate(self) -> float:
        return self.size / self.seconds

    @property
    def launch_seconds(self) -> float:
        """The time of the launcher's whole command if a study recorded it, and otherwise the job's."""
        return float(self.settings.get("study_launch_seconds", self.seconds))

    @property
    def working_ranks(self) -> int:
        return int(self.settings.get("working_ranks", self.ranks))

    @property
    def leaves_ranks_out(self) -> bool:
        """Under --io auto, those that do not share rank 0's files do nothing."""
        return self.working_ranks != self.ranks

    @property
    def overlap(self) -> bool:
        return self.settings["overlap"] != "0"

    @property
    def io(self) -> str:
        """A single rank does the same under every transport, so it belongs to the one that was asked for."""
        asked = self.settings.get("io_asked", "auto")
        return asked if self.ranks == 1 and asked != "auto" else self.settings["io"]

    @property
    def compressor(self) -> str:
        return self.settings.get("compressor", "none")

    @property
    def compresses(self) -> bool:
        return self.compressor != "none"

    @property
    def knows_ratio(self) -> bool:
        """A job that compresses learns its ratio only at its end."""
        return not self.compresses or self.settings.get("compressed_bytes", "0") != "0"

    @property
    def gpu_share(self) -> float:
        """The share of the cipher's work that GPUs did. Older logs only name the backend."""
        if total := self.gpu_bytes + self.cpu_bytes:
            return self.gpu_bytes / total
        return float(self.settings.get("backend") == "gpu")

    def longest(self, *phases: str) -> float:
        """Returns the seconds spent in these phases by the rank that spent the most."""
        return float(np.sum([self.phases[phase] for phase in phases], axis=0).max())

    def ratio(self) -> float | None:
        """Returns compute time divided by communication time, or None if nothing was sent."""
        communication = self.communication()
        return self.longest(*COMPUTE) / communication if communication else None

    def communication(self) -> float:
        """With overlap, scatter and gather run at the same time, so only the longer of them counts."""
        return max(map(self.longest, COMMUNICATION)) if self.overlap else self.longest(*COMMUNICATION)

    def row(self) -> Row:
        ratio = self.ratio()
        return {
            "ranks": self.ranks,
            "hosts": self.host_count,
            "size": self.size,
            "link": round(self.link),
            "io": self.io,
            "overlap": "yes" if self.overlap else "no",
            **{name: self.settings.get(name, "") for name in ("backend", "kernel", "format")},
            "per_node": "yes" if self.per_node else "no",
            "outcome": self.outcome,
            **{name: self.settings.get(f"study_{name}", "") for name in ("sample", "input_cache")},
            "compressor": self.compressor,
            "compress_level": self.compress_level,
            "fragment_size": self.fragment_size,
            "device": self.devices[0],
            "seconds": self.seconds,
            "gb_per_s": self.rate / 1e9,
            # It is rounded, so that the repeats of a run share a place on an axis.
            "compression_ratio": float(f"{self.compression_ratio:.3g}") if self.knows_ratio else "",
            **{phase: self.longest(phase) for phase in PHASES},
            "compute": self.longest(*COMPUTE),
            "communication": self.communication(),
            "ratio": "" if ratio is None else ratio,
            "accounted": self.longest(*WORK) / self.seconds,
            "cores": sum(self.cpu_seconds) / self.seconds,
            "size_per_rank": self.size // self.ranks,
            "scaling": self.settings.get("study_scaling", ""),
            **{name: self.settings.get(name, "") for name in ("start_time", "version")},
        }


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _read_events(table: Any, ranks: int) -> NDArray[np.void]:
    events = np.empty(len(table), EVENT)
    for name in EVENT.names or ():
        is_absent = name in _NOT_IN_OLDER_EVENTS and name not in (table.dtype.names or ())
        events[name] = NO_LANE if is_absent else table[name]
    _require(np.isin(events["phase"], PHASES).all(), "an event has an unknown phase")
    _require(((events["rank"] >= 0) & (events["rank"] < ranks)).all(), "an event has an unknown rank")
    lengths = events["end"] - events["start"]
    _require((np.isfinite(lengths) & (lengths >= 0)).all(), "an event ends before it starts")
    return events


def _parse(path: Path, file: Any) -> Log:
    settings = {name: _text(value) for name, value in file.attrs.items()}
    _require("results" not in file, "it is a benchmark's file, which has no phases")
    for name in ("schema_version", "ranks", "bytes", "wall_seconds", "io", "overlap", "fragment_size"):
        _require(name in settings, f"it has no attribute {name}")
    schema = settings["schema_version"]
    _require(schema in ("1", "2"), f"its schema is {schema!r}, not 1 or 2")
    recorded = [phase for phase in PHASES if phase not in _NOT_IN_OLDER_LOGS or f"phases/{phase}" in file]
    for name in ("ranks", "events", *(f"phases/{phase}" for phase in recorded)):
        _require(isinstance(file.get(name), h5py.Dataset), f"it has no /{name}")

    ranks, size, seconds = int(settings["ranks"]), int(settings["bytes"]), float(settings["wall_seconds"])
    job_size = int(settings.get("job_bytes", size))
    if schema == "1":
        size -= int(settings.get("resumed_bytes", 0))
    _require(ranks > 0 and size >= 0 and 0 < seconds < math.inf, "its ranks, bytes or time are impossible")
    _require(file["ranks"].shape == (ranks,), "/ranks lacks one row for each rank")
    compressed_bytes = int(settings.get("compressed_bytes", 0))
    _require(compressed_bytes >= 0, "its compressed size is impossible")
    phases = {phase: np.zeros(ranks) for phase in PHASES}
    for phase in recorded:
        _require(file["phases"][phase].shape == (ranks,), f"/phases/{phase} lacks one value for each rank")
        phases[phase] = times = np.asarray(file["phases"][phase][:], np.float64)
        _require((np.isfinite(times) & (times >= 0)).all(), f"/phases/{phase} holds an impossible time")
    _require(0 <= int(settings.get("working_ranks", ranks)) <= ranks, "its working ranks are impossible")
    table = file["ranks"][:]
    return Log(
        path=path,
        size=size,
        seconds=seconds,
        settings=settings,
        phases=phases,
        events=_read_events(file["events"][:], ranks),
        hosts=[_text(host) for host in table["host"]],
        devices=[_text(device) for device in table["device"]],
        rank_bytes=[int(count) for count in table["bytes"]],
        cpu_seconds=[float(time) for time in table["cpu_seconds"]],
        gpu_bytes=int(settings.get("gpu_bytes", 0)),
        cpu_bytes=int(settings.get("cpu_bytes", 0)),
        compress_level=int(settings.get("compress_level", 0)),
        compression_ratio=job_size / compressed_bytes if job_size and compressed_bytes else 1.0,
        fragment_size=int(settings["fragment_size"]),
        link=float(settings.get("study_link", 0)),
    )


def read_log(path: Path) -> Log:
    with path.open("rb") as stream:
        try:
            with h5py.File(stream) as file:
                return _parse(path, file)
        except (OSError, RuntimeError, OverflowError) as error:
            raise StudyError(f"{path}: not an HDF5 file, or a damaged one: {error}") from error
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise StudyError(f"{path}: not a timing log of aes_cluster: {error}") from error


def annotate(path: Path, notes: Row) -> None:
    """Adds what the study knows and the program cannot, such as the link's nominal rate."""
    with h5py.File(path, "r+", locking=False) as file:
        file.attrs.update({f"study_{name}": value for name, value in notes.items()})
