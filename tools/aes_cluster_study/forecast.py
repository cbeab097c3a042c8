"""The answers of `predict`, as tables that say what was measured and what was not."""

import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from .bench import read_bench
from .columns import Spread, grouped, show
from .errors import UsageError
from .log import Log
from .model import Cluster, Model, Node, Start, Wire, fit, launch_seconds, uses_shared_storage
from .tables import Row, as_text
from .units import show_link, show_number, show_size


@dataclass(frozen=True)
class Question:
    nodes: list[int]
    links: list[float]
    file_systems: list[float]
    size: int | None
    node: Node | None = None  # its speeds, if they are not to be fitted


@dataclass(frozen=True)
class Answer:
    rows: list[Row]
    text: str


def _show_rate(bytes_per_second: float) -> str:
    return f"{show_number(bytes_per_second / 1e9)} GB/s"


def _show_wire(wire: Wire) -> str:
    limit = f", up to {_show_rate(wire.ceiling)}" if math.isfinite(wire.ceiling) else ""
    return f"{wire.efficiency:.0%} of its nominal rate{limit}"


def _show_start(start: Start) -> str:
    return (
        f"{show_number(start.alone)} s alone, {show_number(start.on_two)} s on two nodes,"
        f" {show_number(start.per_doubling)} s more for each doubling"
    )


def _storage_text(model: Model, logs: list[Log]) -> str:
    if not model.storage:
        return ""
    ranks = ", ".join(map(str, sorted({log.ranks for log in logs})))
    return (
        f"Shared storage is fitted to {len(logs)} logs, with rank counts {ranks}.\n"
        f"  link: {model.storage.efficiency:.0%} of its nominal rate;"
        f" writing lags {show_number(model.storage.lag / 1e6)} MB behind reading\n"
        f"  start, with the launcher: {_show_start(model.storage.start)}\n"
    )


def _fitted_text(model: Model, logs: list[Log], source: str) -> str:
    costs = ", ".join(f"{name} {_show_rate(1 / cost)}" for name, cost in vars(model.node).items() if cost)
    if model.compression_ratio != 1:
        costs += f", with a compression ratio of {show_number(model.compression_ratio)}"
    ranks = ", ".join(map(str, sorted({log.ranks for log in logs})))
    link = f"one way {_show_wire(model.one_way)}; both ways {_show_wire(model.both_ways)}"
    if not any(log.link for log in logs):
        link = "the logs do not give its nominal rate, so the rates below are of payload"
    return (
        f"Fitted to {len(logs)} logs, with rank counts {ranks}.\n"
        f"  node ({source}): {costs}\n  link: {link}\n"
        f"  start: {_show_start(model.start)}\n"
    )


def _kinds(model: Model, question: Question, link: float) -> list[Cluster]:
    shared = [Cluster(1, link, "mpiio", True, rate) for rate in question.file_systems]
    if model.compression_ratio != 1:
        return shared  # a job that compresses does not scatter
    return [Cluster(1, link, "scatter", overlap) for overlap in (False, True)] + shared


def _describe(cluster: Cluster) -> Row:
    return {
        "io": cluster.io,
        "overlap": "yes" if cluster.overlap else "no",
        "file_system": "" if cluster.io == "scatter" else _show_rate(cluster.file_system),
    }


def _predictions(model: Model, size: int, question: Question) -> list[Row]:
    rows: list[Row] = []
    for link in question.links:
        for kind, nodes in product(_kinds(model, question, link), question.nodes):
            seconds = model.seconds(size, replace(kind, nodes=nodes))
            rows.append(
                {"kind": "prediction", "size": size, "link": round(link), **_describe(kind), "nodes": nodes}
                | {"seconds": seconds, "gb_per_s": size / seconds / 1e9}
                | {"bound_by": model.bound_by(size, replace(kind, nodes=nodes))}
            )
    return rows


def _seconds_text(rows: list[Row]) -> str:
    settings = ["link", "io", "overlap", "file_system"]
    return as_text(
        [
            {name: show(name, group[0][name]) for name in settings}
            | {str(row["nodes"]): row["seconds"] for row in group}
            | {"bound at the last by": group[-1]["bound_by"]}
            for group in grouped(rows, settings)
        ]
    )


def _break_even_text(model: Model, size: int, question: Question) -> str:
    rows: list[Row] = []
    for (terms, variant), kind in product(
        (("whole job", model), ("no files, no start", model.in_memory())), _kinds(model, question, 1)
    ):
        if variant is model or kind.io == "scatter":
            links = {
                nodes: variant.break_even(size, replace(kind, nodes=nodes))
                for nodes in question.nodes
                if nodes > 1
            }
            cells = {str(nodes): show_link(link) if link else "never" for nodes, link in links.items()}
            rows.append({"counting": terms, **_describe(kind), **cells})
    return as_text(rows)


def _check_text(model: Model, fitted: list[Log], logs: list[Log]) -> str:
    fitted_paths = {log.path.resolve() for log in fitted}
    for log in logs:
        if log.path.resolve() in fitted_paths:
            raise UsageError(f"{log.path}: the model is fitted to this log, so it cannot check the model")
        if log.compresses != (model.compression_ratio != 1):
            raise UsageError(f"{log.path}: a check must compress if, and only if, the --node-logs do")
        if model.storage:
            if not uses_shared_storage(log):
                raise UsageError(f"{log.path}: with --storage-logs, a check needs runs of the same kind")
        elif log.size == 0 or (log.ranks > 1 and (not log.link or log.io != "scatter")):
            raise UsageError(f"{log.path}: a check needs one rank, or scatter from a study that gives `link`")
    settings = ["size", "link", "ranks", "io" if model.storage else "overlap"]
    ordered = sorted(logs, key=lambda log: (log.size, log.link, log.ranks, log.overlap))
    rows: list[Row] = []
    # The fit of shared storage includes the launcher's time, so its check must too.
    runs = [log.row() | ({"seconds": launch_seconds(log)} if model.storage else {}) for log in ordered]
    for group in grouped(runs, settings):
        run = group[0]
        io = str(run["io"]) if model.storage else "scatter"
        cluster = Cluster(int(run["ranks"]), float(run["link"]) or 1, io, run["overlap"] == "yes")
        predicted = model.seconds(int(run["size"]), cluster)
        measured = Spread.of(row["seconds"] for row in group)
        rows.append(
            {
                **{name: show(name, run[name]) for name in settings},
                "measured": str(measured),
                "predicted": predicted,
                "error": f"{predicted / measured.median - 1:+.0%}",
            }
        )
    return as_text(rows)


def forecast(
    logs: list[Log], node_logs: list[Log], storage_logs: list[Log], checks: list[Log], question: Question
) -> Answer:
    model = fit(logs, node_logs, storage_logs, question.node)
    size = question.size or max(log.size for log in logs)
    rows = _predictions(model, size, question)
    typical = (node_logs or logs)[0]
    source, one = repr(typical.devices[0]), "GPU" if typical.settings.get("backend") == "gpu" else "CPU rank"
    if question.node:
        source, one = "as given", "node"
    parts = [
        _fitted_text(model, logs, source) + _storage_text(model, storage_logs),
        f"PREDICTION, not measured: seconds for {show_size(size)}, by nodes\n" + _seconds_text(rows),
        f"PREDICTION, not measured: the link at which that many nodes break even with one {one}\n"
        + _break_even_text(model, size, question),
    ]
    if checks:
        check = _check_text(model, logs + node_logs + storage_logs, checks)
        parts.append("Seconds of runs that the model was not fitted to\n" + check)
    return Answer(rows, "\n".join(parts))


def kernel_text(paths: list[Path]) -> str:
    """Compares kernel times with MAX and SUM. Those assume a busy GPU, so only the largest size is shown."""
    runs = [row for path in paths for row in read_bench(path)[0] if "max_seconds" in row]
    if not runs:
        raise UsageError("no published design was timed here; run aes_cluster bench --json --only designs")
    size = max(int(row["size"]) for row in runs)
    settings = ["kernel", "name", "block_threads", "multiprocessors"]
    rows: list[Row] = []
    for group in grouped((row for row in runs if row["size"] == size), settings):
        measured = Spread.of(row["seconds"] for row in group).median
        fastest, slowest = float(group[0]["max_seconds"]), float(group[0]["sum_seconds"])
        place = "below" if measured < fastest else "above" if measured > slowest else "between"
        rows.append(
            {name: group[0][name] for name in settings}
            | {"MAX": 1e3 * fastest, "measured": 1e3 * measured, "SUM": 1e3 * slowest, "lies": place}
        )
    return f"Milliseconds for {show_size(size)}. MAX and SUM are a PREDICTION.\n" + as_text(rows)
