"""The results of `aes_cluster bench`, with Mukherjee et al.'s bounds beside each kernel's time."""

import json
from pathlib import Path
from typing import Any

import h5py

from .bounds import BlockCost, kernel_bounds
from .errors import StudyError
from .files import is_hdf5
from .tables import Row

_SETUP = ("group", "name", "kernel", "block_threads", "multiprocessors", "threads", "streams")


def _bounds(report: dict[str, Any], result: dict[str, Any]) -> Row:
    if result["group"] != "designs" or not result["block_bytes"]:
        return {}
    cost = BlockCost(**{name: result[name] for name in BlockCost._fields})
    multiprocessors = result["multiprocessors"] or report["gpu_multiprocessors"]
    fastest, slowest = kernel_bounds(cost, result["bytes"], multiprocessors, report["gpu_clock_hz"])
    return {"max_seconds": fastest, "sum_seconds": slowest}


def _cluster(report: dict[str, Any], result: dict[str, Any]) -> Row:
    """Only the storage is measured on all ranks."""
    if result["group"] != "storage":
        return {}
    return {name: report[name] for name in ("ranks", "hosts", "file_system")} | {
        "link": round(report.get("study_link", 0)),
        "size_per_rank": result["bytes"] // report["ranks"],
        "scaling": report.get("study_scaling", ""),
    }


def _rows(report: dict[str, Any]) -> list[Row]:
    if report["schema_version"] != 1:
        raise ValueError(f"its schema is {report['schema_version']!r}, not 1")
    return [
        {
            **{name: result.get(name, "") for name in _SETUP},
            "cores": result.get("cores") or "",  # 0 where they were not measured
            **_cluster(report, result),
            "size": result["bytes"],
            "fragment_size": result.get("fragment_bytes") or "",
            "device": report["gpu" if result["group"] in ("designs", "transfers") else "cpu"],
            "seconds": seconds,
            "gb_per_s": result["bytes"] / seconds / 1e9,
            **_bounds(report, result),
            **{name: report.get(name, "") for name in ("start_time", "version")},
        }
        for result in report["results"]
        if result.get("name") != "one trial"  # these only chose the way in which the ceiling is measured
        for seconds in result["seconds"]
    ]


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _as_json_has_it(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream, h5py.File(stream) as file:
        table, repeats = file["results"][:], file["repeats"][:]
        results = [
            {name: _plain(line[name]) for name in table.dtype.names}
            | {"seconds": repeats["seconds"][repeats["result"] == number].tolist()}
            for number, line in enumerate(table)
        ]
        left_out = list(map(_plain, file["left_out"][:]["note"]))
        settings = {name: _plain(value) for name, value in file.attrs.items()}
        return settings | {"results": results, "left_out": left_out}


def is_bench(path: Path) -> bool:
    """Whether a file is to be read as a benchmark's, and not as the log of a job."""
    if not is_hdf5(path):
        return path.suffix.lower() == ".json"
    try:
        with path.open("rb") as stream, h5py.File(stream) as file:
            return "results" in file
    except (OSError, RuntimeError, OverflowError):
        return False  # read_log says what is wrong with it


def read_bench(path: Path) -> tuple[list[Row], list[str]]:
    """Reads the output of --json or the file of --timings.

    Returns one row for each repeat, and the benchmark's notes on what it could not run.
    """
    try:
        report = _as_json_has_it(path) if is_hdf5(path) else json.loads(path.read_bytes())
        return _rows(report), [str(note) for note in report["left_out"]]
    except (ValueError, TypeError, KeyError, AttributeError, ZeroDivisionError, RuntimeError) as error:
        raise StudyError(f"{path}: not the output of aes_cluster bench: {error!r}") from error
