"""Says where a question goes beyond the logs that the model was fitted to."""

import math
import string
from collections.abc import Iterator, Sequence

from .fitting import Evidence, payload_rate, start_of, way_of
from .log import Log
from .model import PER_NODE, SCATTER, SHARED, Cluster, Model
from .units import show_link, show_size

# A question is covered up to this many times the logs' nodes, and this many times faster or slower links.
_NODES_FACTOR = 2
_LINK_FACTOR = 4
# The nodes' own speed matters once they are busy for this share of the network's time.
_BUSY_NODES = 0.5
# Data is taken to compress as the logs' did if its ratio is within this factor of theirs.
_RATIO_FACTOR = 1.1
# A run that moves data for less time than this is mostly noise, and supports no more than ten times its size.
_SHORTEST_SECONDS = 0.1
_SIZE_FACTOR = 10
_WAYS = {SCATTER: "scatter", SHARED: "shared storage", PER_NODE: "--per-node"}


def logs_behind(evidence: Evidence, cluster: Cluster) -> list[Log]:
    """Returns the logs that gave the model its links and its start-up for this kind of job."""
    if cluster.io == SCATTER:
        return [log for log in evidence.logs if log.ranks == 1 or way_of(log) == SCATTER]
    return evidence.of_storage(cluster.io)


def rank_counts(logs: Sequence[Log]) -> str:
    return ", ".join(map(str, sorted({log.ranks for log in logs})))


def _gaps_in_nodes(logs: Sequence[Log], cluster: Cluster) -> Iterator[str]:
    way, counts = _WAYS[cluster.io], {log.ranks for log in logs}
    if cluster.nodes > _NODES_FACTOR * max(counts):
        yield f"It has more than twice the {max(counts)} nodes of the largest log of {way}."
    elif cluster.nodes not in counts and (cluster.nodes == 1 or len(counts - {1}) < 2):
        seen = rank_counts(logs)
        yield f"The logs of {way} have too few numbers of nodes ({seen}) to show how start-up grows."


def _gaps_in_links(model: Model, logs: Sequence[Log], cluster: Cluster) -> Iterator[str]:
    if cluster.io == SCATTER:
        logs = [log for log in logs if log.communication() and log.overlap == cluster.overlap]
        if not logs:
            yield f"No log of scatter ran {'with' if cluster.overlap else 'without'} overlap."
            return
    wire = model.both_ways if cluster.overlap else model.one_way
    # A link that scatter did not fill counts only where it has shown the hosts' ceiling.
    takes_all = cluster.io != SCATTER or math.isfinite(wire.ceiling)
    links = [log.link for log in logs if log.link and (takes_all or payload_rate(log) > log.link / 2)]
    if not links:
        yield "No log shows a full link of a known rate, which a study's `link` records."
    elif not min(links) / _LINK_FACTOR <= cluster.link <= max(links) * _LINK_FACTOR:
        span = " to ".join(map(show_link, sorted({min(links), max(links)})))
        yield f"Its link is over four times faster or slower than in logs of {_WAYS[cluster.io]} ({span})."


def _gaps_in_speeds(model: Model, evidence: Evidence, size: int, cluster: Cluster) -> Iterator[str]:
    """These apply where the nodes, and not only the network, set the pace."""
    stages = model.stages(size, cluster)
    network = max(stages.network.values())
    busy = {name for name, seconds in stages.nodes.items() if seconds > _BUSY_NODES * network}
    if not (evidence.logs or evidence.has_other_hosts) and cluster.link > max(
        log.link for log in evidence.storage_logs
    ):
        yield "No log shows how fast a node itself is, so it is taken to keep up with any link."
    if "scatter" in busy:
        fastest = max(log.link for log in evidence.scattered)
        seen = [log for log in evidence.scattered if log.link == fastest]
        if cluster.nodes not in {log.ranks for log in seen}:
            counts = rank_counts(seen)
            yield f"Hosts can hardly fill this link, and logs show their limit only on {counts} nodes."
    if "compress" in busy and (seen := evidence.of_compressor) and cluster.ratio:
        if not any(1 / _RATIO_FACTOR < log.compression_ratio / cluster.ratio < _RATIO_FACTOR for log in seen):
            yield "Compressing matters here, and its speed depends on the data, whose ratio is not the logs'."
        if cluster.nodes not in {log.ranks for log in seen} and not evidence.has_other_hosts:
            yield f"Compressing matters here, and the logs show its speed only on {rank_counts(seen)} nodes."
        if not seen[0].overlap:
            yield "Compressing matters here, and its speed is that of one thread: no such log has overlap."
    if (
        evidence.of_node
        and not evidence.of_threaded_node
        and cluster.overlap
        and max(stages.nodes[name] for name in ("read", "compute", "write")) > network
    ):
        yield "The node's own speed is the limit, and that was measured on one thread, without overlap."


def _gaps_in_storage(model: Model, logs: Sequence[Log], size: int, cluster: Cluster) -> Iterator[str]:
    if size / cluster.file_system >= max(model.stages(size, cluster).together().values()):
        yield "The file system is the limit, at the rate that you gave; bench --only storage measures that."
    if cluster.io != SHARED or cluster.nodes == 1:
        return
    if cluster.ratio:
        yield "Nodes that compress into one file take turns in it, which the model leaves out."
    if logs and size / cluster.nodes < (least := min(log.size / log.ranks for log in logs)):
        yield f"Its shares are under the logs' {show_size(least)}, so nodes may wait for each other's locks."


def gaps_in(model: Model, evidence: Evidence, size: int, cluster: Cluster) -> list[str]:
    """Returns a sentence for each way in which the logs fall short of this job."""
    logs, gaps = logs_behind(evidence, cluster), []
    if not logs:
        gaps.append(
            f"No --storage-logs are of {_WAYS[cluster.io]}, so it borrows other jobs' links and start-up."
        )
    else:
        gaps += _gaps_in_nodes(logs, cluster)
        if cluster.nodes > 1 or cluster.io != SCATTER:
            gaps += _gaps_in_links(model, logs, cluster)
        is_brief = all(log.seconds - start_of(log) < _SHORTEST_SECONDS for log in logs)
        if is_brief and size > _SIZE_FACTOR * max(log.size for log in logs):
            gaps.append(
                "The logs moved data for under a tenth of a second, which is too short to time a byte."
            )
    if cluster.io != SCATTER:
        gaps += _gaps_in_storage(model, logs, size, cluster)
    return [*gaps, *_gaps_in_speeds(model, evidence, size, cluster)]


class Footnotes:
    """Gives each sentence a letter, by which the cells of tables refer to it."""

    def __init__(self) -> None:
        self._sentences: list[str] = []

    def marks(self, sentences: Sequence[str]) -> str:
        self._sentences += [sentence for sentence in sentences if sentence not in self._sentences]
        return "".join(
            sorted(string.ascii_letters[self._sentences.index(sentence)] for sentence in sentences)
        )

    def text(self) -> str:
        lines = [
            f"  {letter}  {text}\n"
            for letter, text in zip(string.ascii_letters, self._sentences, strict=False)
        ]
        return (
            "A letter marks a case that is OUTSIDE what the logs cover:\n" + "".join(lines) if lines else ""
        )
