"""The output of `aes_cluster bench --json`, with Mukherjee et al.'s bounds beside each kernel's time."""

import json
from pathlib import Path
from typing import Any

from .bounds import BlockCost, kernel_bounds
from .errors import StudyError
from .tables import Row

_SETUP = ("group", "name", "kernel", "block_threads", "multiprocessors", "threads", "streams", "cores")


def _bounds(report: dict[str, Any], result: dict[str, Any]) -> Row:
    if result["group"] != "designs" or not result["block_bytes"]:
        return {}
    cost = BlockCost(**{name: result[name] for name in BlockCost._fields})
    multiprocessors = result["multiprocessors"] or report["gpu_multiprocessors"]
    fastest, slowest = kernel_bounds(cost, result["bytes"], multiprocessors, report["gpu_clock_hz"])
    return {"max_seconds": fastest, "sum_seconds": slowest}


def _rows(report: dict[str, Any]) -> list[Row]:
    if report["schema_version"] != 1:
        raise ValueError(f"its schema is {report['schema_version']!r}, not 1")
    return [
        {
            **{name: result.get(name, "") for name in _SETUP},
            "size": result["bytes"],
            "fragment_size": result.get("fragment_bytes") or "",
            "device": report["gpu" if result["group"] in ("designs", "transfers") else "cpu"],
            "seconds": seconds,
            "gb_per_s": result["bytes"] / seconds / 1e9,
            **_bounds(report, result),
        }
        for result in report["results"]
        for seconds in result["seconds"]
    ]


def read_bench(path: Path) -> tuple[list[Row], list[str]]:
    """Returns one row for each repeat, and the benchmark's notes on what it could not run."""
    try:
        report = json.loads(path.read_bytes())
        return _rows(report), [str(note) for note in report["left_out"]]
    except (ValueError, TypeError, KeyError, ZeroDivisionError, RecursionError) as error:
        raise StudyError(f"{path}: not the output of aes_cluster bench --json: {error!r}") from error
