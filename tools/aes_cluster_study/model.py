"""A job's time from the cost of a byte in each phase. docs/studies.md derives the formulas."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import linear_regression, median

from .errors import UsageError
from .log import COMMUNICATION, COMPUTE, WORK, Log

_SLOWEST_LINK, _FASTEST_LINK = 1e3, 1e15  # bytes a second


@dataclass(frozen=True)
class Cluster:
    """One rank on each node. Rates are nominal, in bytes a second."""

    nodes: int
    link: float
    io: str = "scatter"
    overlap: bool = True
    file_system: float = math.inf  # the rate for all nodes together, in each direction


@dataclass(frozen=True)
class Node:
    """The seconds that one node needs for one byte, in each phase."""

    read: float
    compute: float
    write: float
    sync: float


@dataclass(frozen=True)
class Wire:
    """How much payload a link carries in one direction."""

    efficiency: float = 1  # the share of its nominal rate that is payload
    ceiling: float = math.inf  # bytes a second: the most that scatter moves, however fast the link


@dataclass(frozen=True)
class Start:
    """The seconds that a job spends outside the phases that handle data."""

    alone: float = 0  # without MPI
    on_two: float = 0
    per_doubling: float = 0

    def seconds(self, nodes: int) -> float:
        return self.alone if nodes == 1 else self.on_two + self.per_doubling * math.log2(nodes / 2)


@dataclass(frozen=True)
class Storage:
    """What jobs on a shared file system have shown, when each node reads and writes its own share."""

    efficiency: float  # the share of a link's nominal rate that is payload, with both directions in use
    lag: float  # bytes that the slowest node has yet to send when it has read its whole share
    start: Start  # this one includes the launcher's own time


@dataclass(frozen=True)
class Model:
    node: Node
    start: Start
    one_way: Wire
    both_ways: Wire
    fragment_size: int
    storage: Storage | None = None
    compression_ratio: float = 1  # what is written is this many times smaller than the input

    def _start(self, cluster: Cluster) -> float:
        start = self.storage.start if self.storage and cluster.io != "scatter" else self.start
        return start.seconds(cluster.nodes)

    def _stages(self, size: int, cluster: Cluster) -> dict[str, float]:
        """Returns the seconds for which each stage is busy."""
        nodes, node = cluster.nodes, self.node
        wire = self.both_ways if cluster.overlap else self.one_way
        payload = cluster.link * wire.efficiency
        if cluster.io == "scatter":
            link = size * (nodes - 1) / nodes / min(payload, wire.ceiling)
            read, write = size * node.read, size * node.write
            return {
                "read": read,
                "scatter": link,
                "compute": size / nodes * node.compute,
                "gather": link,
                "write": write,
            }
        network = max(size / nodes / payload, size / cluster.file_system)
        if self.storage:
            sent = size / nodes + min(self.storage.lag, size / nodes)
            network = max(sent / (cluster.link * self.storage.efficiency), size / cluster.file_system)
        read = max(network, size / nodes * node.read)
        write = max(network / self.compression_ratio, size / nodes * node.write)
        return {"read": read, "compute": size / nodes * node.compute, "write": write}

    def seconds(self, size: int, cluster: Cluster) -> float:
        stages = self._stages(size, cluster).values()
        writers = 1 if cluster.io == "scatter" else cluster.nodes
        # A pipeline runs at its slowest stage's pace, but one fragment must pass all the others too.
        exposed = min(1, self.fragment_size * writers / size) if cluster.overlap else 1
        if self.storage and cluster.overlap and cluster.io != "scatter":
            exposed = 0  # the lag was measured, and includes that fragment
        moving = max(stages) + exposed * (sum(stages) - max(stages))
        return self._start(cluster) + moving + size / writers * self.node.sync

    def bound_by(self, size: int, cluster: Cluster) -> str:
        stages = self._stages(size, cluster) | {"setup": self._start(cluster)}
        longest = max(stages, key=lambda name: stages[name])
        return "link" if longest in COMMUNICATION else longest

    def break_even(self, size: int, cluster: Cluster) -> float | None:
        """Returns the link rate at which the cluster is as fast as one node with local files, if any."""
        alone = self.seconds(size, Cluster(1, _FASTEST_LINK, "scatter", cluster.overlap))
        slow, fast = _SLOWEST_LINK, _FASTEST_LINK
        if self.seconds(size, replace(cluster, link=fast)) >= alone:
            return None
        while fast / slow > 1.0001:
            middle = math.sqrt(slow * fast)
            ahead = self.seconds(size, replace(cluster, link=middle)) < alone
            slow, fast = (slow, middle) if ahead else (middle, fast)
        return fast

    def in_memory(self) -> "Model":
        """Returns the model that Pousa et al. use: only compute and the link, with no start-up or files."""
        node = Node(0, self.node.compute, 0, 0)
        return replace(self, node=node, start=Start(), storage=None)


def _serial(logs: Sequence[Log]) -> list[Log]:
    return [log for log in logs if not log.overlap and log.size > 0]


def fit_node(logs: Sequence[Log]) -> Node:
    """Uses only logs without overlap. In the others, a phase's time includes waiting for other phases."""
    serial = _serial(logs)
    if not serial:
        raise UsageError("a node's speed needs a log made with --no-overlap")
    if len({(log.settings.get("backend"), log.settings.get("kernel")) for log in serial}) > 1:
        raise UsageError("these logs mix backends or kernels; fit one kind of node at a time")

    if len({(log.compressor, log.compress_level) for log in serial}) > 1:
        raise UsageError("these logs differ in how they compress; fit one kind of node at a time")

    def cost(*phases: str) -> float:
        return median(sum(float(log.phases[phase].sum()) for phase in phases) / log.size for log in serial)

    return Node(read=cost("read"), compute=cost(*COMPUTE), write=cost("write"), sync=cost("sync"))


def _start_of(log: Log) -> float:
    """Returns the time of the setup phase, plus any time that no phase accounts for."""
    return log.longest("setup") + max(0, log.seconds - log.longest(*WORK))


def _fit_start(logs: Sequence[Log], start_of: Callable[[Log], float]) -> Start:
    parallel = [log for log in logs if log.ranks > 1]
    doublings = [math.log2(log.ranks / 2) for log in parallel]
    starts = [start_of(log) for log in parallel]
    slope = max(0, linear_regression(doublings, starts).slope) if len(set(doublings)) > 1 else 0
    on_two = max(0, median(start - slope * x for x, start in zip(doublings, starts, strict=True)))
    return Start(median([start_of(log) for log in logs if log.ranks == 1] or [on_two]), on_two, slope)


def _fit_wire(logs: Sequence[Log], same_hosts: bool) -> Wire:
    """The slowest link in the logs gives the efficiency.

    If the fastest link carried less than half of what that efficiency allows, then the hosts were the limit,
    and the rate that they reached becomes the ceiling.
    """
    rates: dict[float, list[float]] = {}
    for log in logs:
        if log.link:
            seconds = log.communication() / (1 if log.overlap else 2)
            rates.setdefault(log.link, []).append((log.size - log.rank_bytes[0]) / seconds)
    if not rates:
        return Wire()
    efficiency, most = median(rates[min(rates)]) / min(rates), median(rates[max(rates)])
    return Wire(efficiency, most if same_hosts and most < efficiency * max(rates) / 2 else math.inf)


def launch_seconds(log: Log) -> float:
    """Returns the time of the launcher's whole command if a study recorded it, and otherwise the job's."""
    return float(log.settings.get("study_launch_seconds", log.seconds))


def uses_shared_storage(log: Log) -> bool:
    """Whether each rank read and wrote its own share, with overlap, over a link whose rate is known."""
    if log.leaves_ranks_out or log.settings.get("per_node") == "1":
        return False
    return log.io != "scatter" and log.overlap and log.link > 0 and log.size > 0


def fit_storage(logs: Sequence[Log]) -> Storage:
    """Fits a straight line: after its setup, a job takes (share + lag) / (efficiency * link) seconds."""
    for log in logs:
        if not uses_shared_storage(log):
            needs = "posix or mpiio on files that all ranks share, overlap, and a study's `link`"
            raise UsageError(f"{log.path}: the storage needs {needs}")
    shares = [log.size / log.ranks for log in logs]
    if len(set(shares)) < 2 or all(log.ranks == 1 for log in logs):
        raise UsageError("the storage needs logs with different sizes for each rank, and with several ranks")
    link_bytes = [(log.seconds - log.longest("setup")) * log.link for log in logs]
    slope, intercept = linear_regression(shares, link_bytes)
    if slope < 1:
        raise UsageError(
            "these jobs were not limited by their links; measure on shared storage, with input-cache: drop"
        )
    start = _fit_start(logs, lambda log: log.longest("setup") + launch_seconds(log) - log.seconds)
    return Storage(1 / slope, max(0, intercept / slope), start)


def fit(
    logs: Sequence[Log],
    node_logs: Sequence[Log] = (),
    storage_logs: Sequence[Log] = (),
    node: Node | None = None,
) -> Model:
    """If no log records its link's nominal rate, the model takes every link rate to be all payload.

    `node` or `node_logs` describe other hosts than those that made `logs`.
    """
    for log in (*logs, *storage_logs):
        # A link's rate is fitted to the bytes of the original, which must therefore be what it carried.
        if log.compresses or log.longest("expand"):
            raise UsageError(f"{log.path}: links cannot be fitted to compressed data; give it to --node-logs")
    same_hosts = not (node or node_logs)
    scattered = [log for log in logs if log.io == "scatter" and log.communication() > 0 and log.size > 0]
    if not _serial(scattered):
        raise UsageError("the model needs a log of several ranks with --io scatter --no-overlap")
    one_way = _fit_wire(_serial(scattered), same_hosts)
    overlapped = [log for log in scattered if log.overlap and log.link]
    return Model(
        node or fit_node(node_logs or logs),
        _fit_start(_serial(logs), _start_of),
        one_way=one_way,
        both_ways=_fit_wire(overlapped, same_hosts) if overlapped else one_way,
        fragment_size=round(median(log.fragment_size for log in scattered)),
        storage=fit_storage(storage_logs) if storage_logs else None,
        compression_ratio=median([log.compression_ratio for log in _serial(node_logs)] or [1]),
    )
