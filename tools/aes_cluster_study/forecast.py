"""The answers of `predict`, as tables that say what was measured and what was not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import median

from .checking import check_text
from .columns import show
from .coverage import Footnotes, gaps_in, rank_counts
from .errors import UsageError
from .fitting import Evidence, fit, syncs
from .log import Log
from .model import PER_NODE, SCATTER, SHARED, Cluster, Model, Node, Start, Wire
from .tables import Row, as_text
from .units import show_link, show_number, show_size


@dataclass(frozen=True)
class Question:
    nodes: list[int]
    links: list[float]
    file_systems: list[float]
    size: int | None
    ratios: list[float]  # of compression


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


def _show_node(node: Node) -> str:
    return ", ".join(f"{name} {_show_rate(1 / cost)}" for name, cost in vars(node).items() if cost)


def _show_logs(logs: Sequence[Log]) -> str:
    return f"{len(logs)} log{'s' * (len(logs) != 1)}, with rank counts {rank_counts(logs)}"


def _fitted_text(model: Model, evidence: Evidence) -> str:
    lines = []
    if costs := _show_node(model.node):
        source = repr(evidence.of_node[0].devices[0]) if evidence.of_node else "as given"
        lines.append(f"Node ({source}): {costs}.")
    if model.threaded_node:
        lines.append(f"With overlap, at least: {_show_node(model.threaded_node)}.")
    if model.compressor.cost:
        source = f"fitted to {_show_logs(evidence.of_compressor)}" if evidence.of_compressor else "as given"
        lines.append(f"A node compresses {_show_rate(1 / model.compressor.cost)}, {source}.")
    if evidence.scattered:
        link = f"one way {_show_wire(model.one_way)}; both ways {_show_wire(model.both_ways)}"
        if not any(log.link for log in evidence.scattered):
            link = "the logs do not give its nominal rate, so the rates below are of payload"
        lines += [f"Scatter is fitted to {_show_logs(evidence.logs)}.", f"  link: {link}"]
        lines.append(f"  start: {_show_start(model.start)}")
        if not any(map(syncs, evidence.of_node)):
            lines.append(
                "  no log has a node's wait for its disk, so only rows fitted to storage include that"
            )
    for io, storage in model.storage.items():
        lines += [
            f"The storage of {io} is fitted to {_show_logs(evidence.of_storage(io))}.",
            f"  link: {storage.efficiency:.0%} of its nominal rate;"
            f" writing lags {show_number(storage.lag / 1e6)} MB behind reading",
            f"  start, with the launcher: {_show_start(storage.start)}",
        ]
    return "".join(f"{line}\n" for line in lines)


def _kinds(evidence: Evidence, question: Question) -> list[Cluster]:
    """Their nodes and links are yet to be set. A job that compresses does not scatter."""
    scatter = [Cluster(1, 1, SCATTER, overlap) for overlap in (False, True) if evidence.scattered]
    return scatter + [
        Cluster(1, 1, io, True, rate, ratio)
        for io, rate, ratio in product((SHARED, PER_NODE), question.file_systems, (None, *question.ratios))
    ]


def _describe(cluster: Cluster, question: Question) -> Row:
    row: Row = {
        "io": cluster.io,
        "overlap": "yes" if cluster.overlap else "no",
        "file_system": "" if cluster.io == SCATTER else _show_rate(cluster.file_system),
    }
    return row | {"compression_ratio": cluster.ratio or ""} if question.ratios else row


def _predictions(
    model: Model, evidence: Evidence, size: int, question: Question, footnotes: Footnotes
) -> tuple[list[Row], str]:
    """Returns one row for each job, and a table of them."""
    rows: list[Row] = []
    table: list[Row] = []
    for link, kind in product(question.links, _kinds(evidence, question)):
        line: Row = {"link": show("link", round(link)), **_describe(kind, question)}
        for nodes in question.nodes:
            cluster = replace(kind, nodes=nodes, link=link)
            seconds, gaps = model.seconds(size, cluster), gaps_in(model, evidence, size, cluster)
            line[str(nodes)] = f"{show_number(seconds)} {footnotes.marks(gaps)}".strip()
            rows.append(
                {"kind": "prediction", "size": size, "link": round(link), **_describe(kind, question)}
                | {"nodes": nodes, "seconds": seconds, "gb_per_s": size / seconds / 1e9}
                | {"bound_by": model.bound_by(size, cluster), "outside": " ".join(gaps)}
            )
        table.append(line | {"bound at the last by": rows[-1]["bound_by"]})
    return rows, as_text(table)


def _break_even_text(model: Model, evidence: Evidence, size: int, question: Question) -> str:
    rows: list[Row] = []
    variants = (("whole job", model), ("no files, no start", model.in_memory()))
    for (terms, variant), kind in product(variants, _kinds(evidence, question)):
        if variant is model or kind.io == SCATTER:
            links = {n: variant.break_even(size, replace(kind, nodes=n)) for n in question.nodes if n > 1}
            cells = {str(nodes): show_link(link) if link else "never" for nodes, link in links.items()}
            rows.append({"counting": terms, **_describe(kind, question), **cells})
    return as_text(rows)


def _compression_text(model: Model, evidence: Evidence, size: int, question: Question) -> str:
    def cell(cluster: Cluster) -> str:
        link = model.compression_pays_below(size, cluster)
        return "never" if not link else "always" if math.isinf(link) else show_link(link)

    kinds = [kind for kind in _kinds(evidence, question) if kind.ratio]
    return as_text(
        [
            _describe(kind, question) | {str(n): cell(replace(kind, nodes=n)) for n in question.nodes}
            for kind in kinds
        ]
    )


def _with_ratios(model: Model, evidence: Evidence, question: Question) -> Question:
    if question.ratios and not model.compressor.cost:
        raise UsageError(
            "--ratios needs the speed of compressing: give --compress-rate, or logs with --compress"
        )
    if question.ratios or not model.compressor.cost:
        return question
    if not evidence.of_compressor:
        raise UsageError("--compress-rate needs --ratios")
    return replace(question, ratios=[median(log.compression_ratio for log in evidence.of_compressor)])


def forecast(evidence: Evidence, checks: Sequence[Log], question: Question) -> Answer:
    model, footnotes = fit(evidence), Footnotes()
    question = _with_ratios(model, evidence, question)
    size = question.size or max(log.size for log in evidence.logs or evidence.storage_logs)
    rows, table = _predictions(model, evidence, size, question, footnotes)
    parts = [
        _fitted_text(model, evidence),
        f"PREDICTION, not measured: seconds for {show_size(size)}, by nodes\n{table}",
    ]
    if model.node.compute and max(question.nodes) > 1:
        on_gpu = evidence.of_node and evidence.of_node[0].settings.get("backend") == "gpu"
        one = "node" if evidence.node else "GPU" if on_gpu else "CPU rank"
        parts.append(
            f"PREDICTION, not measured: the link at which that many nodes break even with one {one}\n"
            + _break_even_text(model, evidence, size, question)
        )
    if question.ratios:
        parts.append(
            "PREDICTION, not measured: the link below which compressing makes the job faster, by nodes\n"
            + _compression_text(model, evidence, size, question)
        )
    if checks:
        parts.append(check_text(model, evidence, checks, footnotes))
    return Answer(rows, "\n".join(filter(None, [*parts, footnotes.text()])))
