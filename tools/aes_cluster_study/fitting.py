"""Fits the model to timing logs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import linear_regression, median

from .errors import UsageError
from .log import COMPUTE, WORK, Log
from .model import PER_NODE, SCATTER, SHARED, Compressor, Model, Node, Start, Storage, Wire


@dataclass(frozen=True)
class Evidence:
    """What a model is fitted to. `node_logs` and `node` describe other hosts than the rest do."""

    logs: Sequence[Log]
    node_logs: Sequence[Log] = ()
    storage_logs: Sequence[Log] = ()
    node: Node | None = None
    compress_rate: float | None = None  # bytes of the original a second, on one node

    @property
    def everything(self) -> list[Log]:
        return [*self.logs, *self.node_logs, *self.storage_logs]

    @property
    def has_other_hosts(self) -> bool:
        return bool(self.node or self.node_logs)

    @property
    def scattered(self) -> list[Log]:
        return [log for log in self.logs if log.io == SCATTER and log.communication() > 0]

    @property
    def of_node(self) -> list[Log]:
        """Only those without overlap count. In the others, a phase's time includes waiting for others."""
        serial = [] if self.node else _serial(self.node_logs or self.logs)
        return [log for log in serial if not log.compresses] or serial

    @property
    def of_threaded_node(self) -> list[Log]:
        """In these a phase lasts nearly as long as the job, so they give the least that a node can do."""
        return [log for log in self.node_logs if log.overlap and log.ranks == 1 and not log.compresses]

    @property
    def of_compressor(self) -> list[Log]:
        """Those with overlap come first, since the others compress on one thread."""
        sources = () if self.compress_rate else self.node_logs if self.has_other_hosts else self.storage_logs
        logs = [log for log in sources if log.compresses]
        return [log for log in logs if log.overlap] or logs

    def of_storage(self, io: str) -> list[Log]:
        return [log for log in self.storage_logs if way_of(log) == io and not log.compresses]


def way_of(log: Log) -> str:
    """Returns the model's name for the way in which the job reached its data."""
    return PER_NODE if log.per_node else SCATTER if log.io == SCATTER else SHARED


def syncs(log: Log) -> bool:
    return log.settings.get("sync") != "0"


def require_plain_run(log: Log) -> None:
    """The model is of one pass over a whole job's data, by all its ranks."""
    faults = {
        f"this job was {log.outcome}" if log.outcome != "failed" else "this job failed": log.outcome
        != "done",
        "--verify made it read everything twice": log.settings.get("verify") == "1",
        "it expanded compressed data": log.longest("expand") > 0,
        "it left ranks out, which did not share the files": log.leaves_ranks_out,
        "it has no data": log.size == 0,
    }
    for fault, applies in faults.items():
        if applies:
            raise UsageError(f"{log.path}: {fault}, so the model cannot use it")


def _serial(logs: Sequence[Log]) -> list[Log]:
    return [log for log in logs if not log.overlap]


def _require_alike(logs: Sequence[Log], names: Sequence[str], fault: str) -> None:
    if len({tuple(log.settings.get(name) for name in names) for log in logs}) > 1:
        raise UsageError(f"these logs {fault}; fit one kind of job at a time")


def _fit_node(logs: Sequence[Log]) -> Node:
    if not logs:
        raise UsageError("a node's speed needs a log made with --no-overlap, or --node-rates")
    _require_alike(logs, ("backend", "kernel"), "mix backends or kernels")
    _require_alike(logs, ("command", "cipher"), "mix commands or ciphers")

    def cost(some: Sequence[Log], *phases: str) -> float:
        """All but reading is done to the compressed bytes."""
        costs = [
            sum(float(log.phases[phase].sum()) for phase in phases)
            / log.size
            * (1 if phases == ("read",) else log.compression_ratio)
            for log in some
        ]
        return median(costs or [0])

    cipher = [phase for phase in COMPUTE if phase != "compress"]
    # Under --no-sync, that phase is only closing and renaming, which says nothing of a disk.
    synced = list(filter(syncs, logs))
    compute = max(cost(logs, phase) for phase in cipher) if logs[0].overlap else cost(logs, *cipher)
    return Node(cost(logs, "read"), compute, cost(logs, "write"), cost(synced, "sync"))


def _fit_compressor(evidence: Evidence) -> Compressor:
    logs = evidence.of_compressor
    if not logs:
        return Compressor(1 / evidence.compress_rate if evidence.compress_rate else 0)
    _require_alike(logs, ("compressor", "compress_level"), "differ in how they compress")
    return Compressor(
        median(float(log.phases["compress"].sum()) / log.size for log in logs),
        median(log.fragment_size * int(log.settings.get("threads", 1)) for log in logs),
    )


def start_of(log: Log) -> float:
    """Returns the time of the setup phase, plus any time that no byte accounts for."""
    fixed = ("setup",) if syncs(log) else ("setup", "sync")
    return log.longest(*fixed) + max(0, log.seconds - log.longest(*WORK))


def _fit_start(logs: Sequence[Log], seconds_of: Callable[[Log], float]) -> Start:
    alone = [seconds_of(log) for log in logs if log.ranks == 1]
    parallel = [log for log in logs if log.ranks > 1]
    doublings = [math.log2(log.ranks / 2) for log in parallel]
    starts = [seconds_of(log) for log in parallel]
    slope = max(0, linear_regression(doublings, starts).slope) if len(set(doublings)) > 1 else 0
    on_two = max(
        0, median([start - slope * x for x, start in zip(doublings, starts, strict=True)] or alone or [0])
    )
    return Start(median(alone or [on_two]), on_two, slope)


def payload_rate(log: Log) -> float:
    """Returns the bytes a second that rank 0 scattered."""
    return (log.size - log.rank_bytes[0]) / (log.communication() / (1 if log.overlap else 2))


def _fit_wire(logs: Sequence[Log], same_hosts: bool) -> Wire:
    """The slowest link in the logs gives the efficiency.

    If the fastest link carried less than half of what that efficiency allows, then the hosts were the limit,
    and the two links together give both the efficiency and the hosts' ceiling.
    """
    rates: dict[float, list[float]] = {}
    for log in logs:
        if log.link:
            rates.setdefault(log.link, []).append(payload_rate(log))
    if not rates:
        return Wire()
    slow, fast = min(rates), max(rates)
    least, most = median(rates[slow]), median(rates[fast])
    if not least < most < least / slow * fast / 2:
        return Wire(least / slow)
    # In the model, 1 / rate^2 = 1 / (efficiency * link)^2 + 1 / ceiling^2.
    of_link = (least**-2 - most**-2) / (slow**-2 - fast**-2)
    return Wire(of_link**-0.5, (most**-2 - of_link / fast**2) ** -0.5 if same_hosts else math.inf)


def _fit_storage(logs: Sequence[Log]) -> Storage:
    """Fits a straight line: after its setup, a job takes (share + lag) / (efficiency * link) seconds."""
    shares = [log.size / log.ranks for log in logs]
    if len(set(shares)) < 2 or all(log.ranks == 1 for log in logs):
        raise UsageError(
            f"the storage needs {way_of(logs[0])} logs with different sizes for each rank,"
            " and with several ranks"
        )
    _require_alike(logs, ("command", "sync"), "mix commands, or jobs with and without --no-sync")
    link_bytes = [(log.seconds - log.longest("setup")) * log.link for log in logs]
    slope, intercept = linear_regression(shares, link_bytes)
    if slope < 1:
        raise UsageError(
            "these jobs were not limited by their links; measure on shared storage, with input-cache: drop,"
            " and give each rank so much that locks and start-up hardly count"
        )
    start = _fit_start(logs, lambda log: log.longest("setup") + log.launch_seconds - log.seconds)
    return Storage(1 / slope, max(0, intercept / slope), start)


def _require_usable(evidence: Evidence) -> None:
    for log in evidence.everything:
        require_plain_run(log)
    for log in evidence.logs:
        # A link's rate is fitted to the bytes of the original, which must therefore be what it carried.
        if log.compresses:
            raise UsageError(f"{log.path}: links cannot be fitted to compressed data; give it to --node-logs")
    for log in evidence.storage_logs:
        needs = {
            "posix or mpiio, and this job used scatter": way_of(log) != SCATTER,
            "overlap, and this job had --no-overlap": log.overlap,
            "one rank on each node, and this job had several": log.host_count == log.ranks,
            "the rate of the links: give the study's sweep a `link`, and run it again": log.link,
        }
        for need, is_met in needs.items():
            if not is_met:
                raise UsageError(f"{log.path}: the storage needs {need}")
    if not _serial(evidence.scattered) and not any(not log.compresses for log in evidence.storage_logs):
        raise UsageError(
            "the model needs a log of several ranks with --io scatter --no-overlap, or --storage-logs"
        )


def fit(evidence: Evidence) -> Model:
    """If no log records its link's nominal rate, the model takes every link rate to be all payload."""
    _require_usable(evidence)
    scattered, same_hosts = evidence.scattered, not evidence.has_other_hosts
    one_way = _fit_wire(_serial(scattered), same_hosts)
    overlapped = [log for log in scattered if log.overlap and log.link]
    knows_no_node = not (evidence.logs or evidence.has_other_hosts)
    return Model(
        Node(0, 0, 0, 0) if knows_no_node else evidence.node or _fit_node(evidence.of_node),
        _fit_start(_serial(evidence.logs), start_of),
        one_way=one_way,
        both_ways=_fit_wire(overlapped, same_hosts) if overlapped else one_way,
        fragment_size=round(median(log.fragment_size for log in scattered or evidence.storage_logs)),
        storage={io: _fit_storage(logs) for io in (SHARED, PER_NODE) if (logs := evidence.of_storage(io))},
        compressor=_fit_compressor(evidence),
        threaded_node=_fit_node(evidence.of_threaded_node) if evidence.of_threaded_node else None,
    )
