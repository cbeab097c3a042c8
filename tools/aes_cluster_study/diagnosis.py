"""One sentence on a run: its bottleneck, and the setting most likely to help."""

from .log import COMMUNICATION, WORK, Log
from .units import show_number

_NEARLY = 0.9


def bottleneck(log: Log) -> str:
    """Returns the phase that limited the job.

    With overlap, several phases can each last nearly the whole job. The program's own finding, the attribute
    `bound_by`, then decides between them.
    """
    longest = max(WORK, key=log.longest)
    named = log.settings.get("bound_by", "")
    return named if named in WORK and log.longest(named) >= _NEARLY * log.longest(longest) else longest


def _link_advice(log: Log) -> str:
    if not log.overlap:
        return "drop --no-overlap, so that the link carries both directions at once"
    return "use --io mpiio on a shared file system, so that the data need not cross rank 0's link"


def _advice(log: Log, phase: str) -> str:
    gpu = log.settings.get("backend") == "gpu"
    if phase in COMMUNICATION:
        return _link_advice(log)
    if phase == "setup":
        if gpu:
            return "use --backend cpu for an input this small, since the GPU and its buffers take that long"
        return "use one rank (-n 1) for an input this small" if log.ranks > 1 else "only a larger input helps"
    if phase == "sync":
        return "put --output on faster storage, or use --no-sync if the data can be made again"
    if not log.overlap:
        return "drop --no-overlap, so that the other phases run meanwhile"
    if phase in ("read", "write") and log.io == "scatter" and log.ranks > 1:
        return "use --io mpiio on a shared file system, so that every rank shares this work"
    if phase == "write":
        if log.settings.get("split", "0") == "0" and log.settings.get("format") != "raw":
            return "use --split, since several files are written faster than one"
        return "put --output on faster storage"
    if phase == "read":
        return "raise --threads, so that more reads are in flight"
    if phase != "cipher":
        return "add GPUs, one rank each (--ntasks), since each has its own bus"
    if not gpu:
        return "use --backend gpu, or raise --threads"
    return "use --kernel auto" if log.settings.get("kernel", "auto") != "auto" else "add GPUs (--ntasks)"


def verdict(log: Log) -> str:
    phase = bottleneck(log)
    name, seconds = phase, log.longest(phase)
    if phase in COMMUNICATION:
        name, seconds = "the link (scatter and gather)", log.communication()
    return (
        f"The bottleneck is {name}, busy for {show_number(seconds)} s of {show_number(log.seconds)} s"
        f" ({seconds / log.seconds:.0%}): {_advice(log, phase)}."
    )
