"""Compares the model with runs that it was not fitted to."""

from collections.abc import Sequence

from .columns import Spread, grouped, show
from .coverage import Footnotes, gaps_in, logs_behind
from .errors import UsageError
from .fitting import Evidence, require_plain_run, way_of
from .log import Log
from .model import SCATTER, Cluster, Model
from .tables import Row, as_text

_SHOWN = ("size", "link", "ranks", "io", "overlap", "compression_ratio")
_FRAGMENT_FACTOR = 2
# The model has no term for these, so it holds only for the values that its logs have.
_UNMODELLED = {
    "command": "command",
    "sync": "choice of --no-sync",
    "cipher": "cipher",
    "output_file_system": "file system",
}


def _cluster_of(model: Model, log: Log) -> Cluster:
    io = SCATTER if log.ranks == 1 and not (model.storage and log.link) else way_of(log)
    if (io != SCATTER or log.ranks > 1) and not log.link:
        raise UsageError(f"{log.path}: a check needs one rank, or a run from a study that gives `link`")
    if log.compresses and (io == SCATTER or not model.compressor.cost):
        raise UsageError(f"{log.path}: to check a job that compresses, fit --storage-logs that do and do not")
    return Cluster(
        log.ranks, log.link or 1, io, log.overlap, ratio=log.compression_ratio if log.compresses else None
    )


def _gaps_of_run(model: Model, evidence: Evidence, log: Log, cluster: Cluster) -> list[str]:
    fitted = logs_behind(evidence, cluster)
    gaps = gaps_in(model, evidence, log.size, cluster)
    if cluster.io == SCATTER and log.fragment_size > _FRAGMENT_FACTOR * model.fragment_size:
        gaps.append("Its fragments are much larger than those of the fitted logs.")
    return gaps + [
        f"It ran with another {words} than the fitted logs."
        for name, words in _UNMODELLED.items()
        if fitted and log.settings.get(name) not in {each.settings.get(name) for each in fitted}
    ]


def _run_of(model: Model, evidence: Evidence, log: Log, footnotes: Footnotes) -> Row:
    require_plain_run(log)
    if log.path.resolve() in {each.path.resolve() for each in evidence.everything}:
        raise UsageError(f"{log.path}: the model is fitted to this log, so it cannot check the model")
    cluster = _cluster_of(model, log)
    row = log.row()
    return row | {
        "io": "per-node" if log.per_node else log.io,
        "compression_ratio": row["compression_ratio"] if log.compresses else "",
        # The fit of storage includes the launcher's time, so its check must too.
        "measured": log.launch_seconds if model.storage_of(cluster) else log.seconds,
        "predicted": model.seconds(log.size, cluster),
        "outside": footnotes.marks(_gaps_of_run(model, evidence, log, cluster)),
    }


def check_text(model: Model, evidence: Evidence, logs: Sequence[Log], footnotes: Footnotes) -> str:
    ordered = sorted(
        logs,
        key=lambda log: (
            log.per_node,
            log.compresses,
            log.size,
            log.link,
            log.ranks,
            log.overlap,
            log.compression_ratio,
        ),
    )
    runs = [_run_of(model, evidence, log, footnotes) for log in ordered]
    shown = [name for name in _SHOWN if any(run[name] != "" for run in runs)]
    rows: list[Row] = []
    covered = []
    for repeats in grouped(runs, [*shown, "fragment_size", "backend", "outside"]):
        run, measured = repeats[0], Spread.of(run["measured"] for run in repeats)
        error = float(run["predicted"]) / measured.median - 1
        covered += [] if run["outside"] else [abs(error)]
        rows.append(
            {name: show(name, run[name]) for name in shown}
            | {"measured": str(measured), "predicted": run["predicted"], "error": f"{error:+.0%}"}
            | {"outside": run["outside"]}
        )
    worst = f", with a worst error of {max(covered):.0%}" if covered else ""
    clock = ". Those on storage include the launcher's time" if model.storage else ""
    return (
        f"Seconds of runs that the model was not fitted to{clock}\n{as_text(rows)}"
        f"The logs cover {len(covered)} of these {len(rows)} cases{worst}.\n"
    )
