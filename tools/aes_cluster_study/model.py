"""A job's time from the cost of a byte in each phase. results/prediction has the formulas."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .log import COMMUNICATION

_SLOWEST_LINK, _FASTEST_LINK = 1e3, 1e15  # bytes a second

# How the data reaches the nodes. SHARED stands for both mpiio and posix.
SCATTER, SHARED, PER_NODE = "scatter", "mpiio", "per-node"


@dataclass(frozen=True)
class Cluster:
    """A job with one rank on each node. Rates are nominal, in bytes a second."""

    nodes: int
    link: float
    io: str = SCATTER
    overlap: bool = True
    file_system: float = math.inf  # the rate for all nodes together, in each direction
    ratio: float | None = None  # of compression, if the job compresses


@dataclass(frozen=True)
class Node:
    """The seconds that one node needs for one byte, in each phase."""

    read: float
    compute: float
    write: float
    sync: float


@dataclass(frozen=True)
class Compressor:
    cost: float  # the seconds that one node needs for one byte of the original
    in_flight: float = 0  # the bytes that a node compresses before it can write the first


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
    """What jobs have shown when each node moves its own share over its link. It includes their sync."""

    efficiency: float  # the share of a link's nominal rate that is payload
    lag: float  # bytes that the slowest node has yet to send when it has read its whole share
    start: Start  # this one includes the launcher's own time


@dataclass(frozen=True)
class Stages:
    """The seconds for which each stage is busy, as the network alone would have it and as the nodes would."""

    network: dict[str, float]
    nodes: dict[str, float]

    def together(self) -> dict[str, float]:
        """Where rank 0's link and its sending are about equally fast, each holds the other up."""
        return {
            name: (math.hypot if name in COMMUNICATION else max)(self.network.get(name, 0), seconds)
            for name, seconds in self.nodes.items()
        }


def _link_at_which(holds: Callable[[float], bool]) -> float:
    """Returns the rate from which on it holds. It must hold on the fastest link, and not on the slowest."""
    slow, fast = _SLOWEST_LINK, _FASTEST_LINK
    while fast / slow > 1.0001:
        middle = math.sqrt(slow * fast)
        slow, fast = (slow, middle) if holds(middle) else (middle, fast)
    return fast


@dataclass(frozen=True)
class Model:
    node: Node
    start: Start
    one_way: Wire
    both_ways: Wire
    fragment_size: int
    storage: dict[str, Storage] = field(
        default_factory=dict
    )  # for SHARED and PER_NODE, where it was measured
    compressor: Compressor = Compressor(0)
    threaded_node: Node | None = None  # the same node with overlap, when it works on all its threads

    def _node(self, cluster: Cluster) -> Node:
        return self.threaded_node if cluster.overlap and self.threaded_node else self.node

    def storage_of(self, cluster: Cluster) -> Storage | None:
        """A way to the storage that has no logs borrows the other's links and start-up."""
        other = next(iter(self.storage.values()), None)
        return None if cluster.io == SCATTER else self.storage.get(cluster.io, other)

    def _start(self, cluster: Cluster) -> float:
        storage = self.storage_of(cluster)
        return (storage.start if storage else self.start).seconds(cluster.nodes)

    def _scatter_stages(self, size: int, cluster: Cluster) -> Stages:
        wire, node = self.both_ways if cluster.overlap else self.one_way, self._node(cluster)
        sent = size * (cluster.nodes - 1) / cluster.nodes
        return Stages(
            dict.fromkeys(COMMUNICATION, sent / (cluster.link * wire.efficiency)),
            {
                "read": size * node.read,
                "compute": size / cluster.nodes * node.compute,
                "write": size * node.write,
            }
            | dict.fromkeys(COMMUNICATION, sent / wire.ceiling),
        )

    def stages(self, size: int, cluster: Cluster) -> Stages:
        if cluster.io == SCATTER:
            return self._scatter_stages(size, cluster)
        storage, node = self.storage_of(cluster), self._node(cluster)
        wire = self.both_ways if cluster.overlap else self.one_way

        def on_network(share: float) -> float:
            sent = share + min(storage.lag, share) if storage else share
            return max(
                sent / (cluster.link * (storage or wire).efficiency),
                share * cluster.nodes / cluster.file_system,
            )

        read = size / cluster.nodes
        written = read / (cluster.ratio or 1)
        return Stages(
            {"read": on_network(read) if cluster.io == SHARED else 0, "write": on_network(written)},
            {"read": read * node.read, "compute": written * node.compute, "write": written * node.write}
            | {"compress": read * self.compressor.cost if cluster.ratio else 0},
        )

    def seconds(self, size: int, cluster: Cluster) -> float:
        stages = self.stages(size, cluster).together()
        longest = max(stages.values())
        share = size / (1 if cluster.io == SCATTER else cluster.nodes)
        storage = self.storage_of(cluster)
        # A pipeline runs at its slowest stage's pace, but what is in flight must pass all the others too.
        if not cluster.overlap:
            in_flight = share
        elif cluster.ratio:
            in_flight = self.compressor.in_flight
        else:
            in_flight = 0 if storage else self.fragment_size  # a measured lag includes that fragment
        moving = longest + min(1, in_flight / share) * (sum(stages.values()) - longest)
        sync = 0 if storage else share / (cluster.ratio or 1) * self._node(cluster).sync
        return self._start(cluster) + moving + sync

    def bound_by(self, size: int, cluster: Cluster) -> str:
        stages = self.stages(size, cluster).together() | {"setup": self._start(cluster)}
        longest = max(stages, key=lambda name: stages[name])
        return "link" if longest in COMMUNICATION else longest

    def break_even(self, size: int, cluster: Cluster) -> float | None:
        """Returns the link rate at which the cluster is as fast as one node with local files, if any."""
        alone = self.seconds(size, Cluster(1, _FASTEST_LINK, SCATTER, cluster.overlap))

        def is_ahead(link: float) -> bool:
            return self.seconds(size, replace(cluster, link=link)) < alone

        return _link_at_which(is_ahead) if is_ahead(_FASTEST_LINK) else None

    def compression_pays_below(self, size: int, cluster: Cluster) -> float:
        """Returns the link rate up to which compressing saves time: 0 if never, and inf if always."""

        def loses(link: float) -> bool:
            linked = replace(cluster, link=link)
            return self.seconds(size, linked) >= self.seconds(size, replace(linked, ratio=None))

        return 0 if loses(_SLOWEST_LINK) else _link_at_which(loses) if loses(_FASTEST_LINK) else math.inf

    def in_memory(self) -> "Model":
        """Returns the model that Pousa et al. use: only compute and the link, with no start-up or files."""
        return replace(
            self, node=Node(0, self.node.compute, 0, 0), start=Start(), storage={}, threaded_node=None
        )
