"""One sentence on a run: its bottleneck, and the setting most likely to help."""

from .log import COMMUNICATION, WORK, Log
from .units import show_number

_NEARLY = 0.9
_FULL_LINK = 0.75
_GPU_PAYS_SECONDS = 1.0  # starting and ending CUDA takes about 0.4 s
_WORTHWHILE_RATIO = 1.1
_USUAL_LEVEL = 3
_MORE_CORES = "give each rank more cores (--cpus-per-task), with --threads to match"
_PIPE_FOLDERS = ("/dev/fd/", "/dev/stdin", "/proc/self/fd/")


def bottleneck(log: Log) -> str:
    """Returns the phase that limited the job.

    With overlap, several phases can each last nearly the whole job. The program's own finding, the attribute
    `bound_by`, then decides between them.
    """
    longest = max(WORK, key=log.longest)
    named = log.settings.get("bound_by", "")
    return named if named in WORK and log.longest(named) >= _NEARLY * log.longest(longest) else longest


def _reads_pipe(log: Log) -> bool:
    name = log.settings.get("input", "")
    return name == "-" or name.startswith(_PIPE_FOLDERS)


def _writes_pipe(log: Log) -> bool:
    return log.settings.get("output") == "-"


def _can_split(log: Log) -> bool:
    """The program splits only when it encrypts one input, in the default format, to a named output."""
    needed = {"command": "encrypt", "files": "1", "format": "cobblestone", "split": "0"}
    return not _writes_pipe(log) and all(
        log.settings.get(name, want) == want for name, want in needed.items()
    )


def _sharing_advice(log: Log, gain: str) -> str:
    if _reads_pipe(log) or _writes_pipe(log):
        return "use one rank, or files in place of the pipe, since all of a pipe's data passes through rank 0"
    return f"use --io posix on a shared file system, so that {gain}"


def _setup_advice(log: Log) -> str:
    # A GPU that joins later, as in a mixed job, starts in the background and not during setup.
    if log.settings.get("backend") == "gpu" and log.settings.get("kernel", "auto") == "auto":
        return "use --backend cpu for an input this small, since the GPU and its buffers take that long"
    return "use one rank (-n 1) for an input this small" if log.ranks > 1 else "only a larger input helps"


def _sync_advice(log: Log) -> str:
    resumed = log.settings.get("resumed_bytes", "0") != "0"  # --resume refuses --no-sync
    if resumed or log.settings.get("sync") == "0":
        return "put --output on faster storage"
    return "put --output on faster storage, or use --no-sync if the data can be made again"


def _fills_links(log: Log, phase: str) -> bool:
    """Whether each host moved its share at about its link's rate. Local files can be much faster."""
    size = log.size / log.compression_ratio if phase == "write" else log.size
    at_link_rate = size / len(set(log.hosts)) / log.link if log.link else 0
    return _FULL_LINK * log.longest(phase) < at_link_rate < log.longest(phase) / _FULL_LINK


def _storage_advice(log: Log, phase: str) -> str:
    if phase == "read" and _reads_pipe(log):
        return "speed up the program that fills the pipe, or give --input a file"
    if phase == "write" and _writes_pipe(log):
        return "speed up whatever takes the standard output, or give --output a file"
    if log.io == "scatter" and log.ranks > 1:
        return _sharing_advice(log, "every rank shares this work")
    if _fills_links(log, phase):
        return "add nodes or use faster links, since each node's link is nearly full"
    if phase == "read":
        return "raise --threads, so that more reads are in flight, or put --input on faster storage"
    if _can_split(log):
        # A log does not tell a file from a folder that holds one file.
        return "put --output on faster storage or, unless the input is a folder, use --split"
    return "put --output on faster storage"


def _compute_advice(log: Log, phase: str) -> str:
    if phase == "cipher" and log.gpu_share < 0.5:
        if log.settings.get("backend") == "mixed":
            gpu = f"use --backend gpu, since the GPU did only {log.gpu_share:.0%} of the work"
            return f"{gpu}, or {_MORE_CORES}"
        built_with_cuda = log.settings.get("cuda_version") != ""
        if built_with_cuda and log.longest(phase) >= _GPU_PAYS_SECONDS:
            return f"{_MORE_CORES}, or use --backend gpu on a node that has one"
        return _MORE_CORES
    if phase == "cipher" and log.settings.get("kernel", "auto") != "auto":
        return "use --kernel auto"
    if _reads_pipe(log) or _writes_pipe(log):
        return "use files in place of the pipe, and then add GPUs, one rank each (--ntasks)"
    return "add GPUs, one rank each (--ntasks)" + (
        "" if phase == "cipher" else ", since each has its own bus"
    )


def _compress_advice(log: Log) -> str:
    if log.compression_ratio < _WORTHWHILE_RATIO:
        return "drop --compress, since this data hardly shrinks"
    if log.gpu_share >= 0.5:
        return "add GPUs, one rank each (--ntasks)"
    if log.compress_level > _USUAL_LEVEL:
        return f"lower --compress-level, or {_MORE_CORES}"
    return f"{_MORE_CORES}, or use a node with a GPU and nvCOMP"


def _advice(log: Log, phase: str) -> str:
    if phase == "setup":
        return _setup_advice(log)
    if log.leaves_ranks_out:
        working = f"only {log.settings['working_ranks']} of the {log.ranks} ranks could work"
        return f"{working}; start fewer, or give the job files that all of them share"
    if phase == "sync":
        return _sync_advice(log)
    if phase in COMMUNICATION:
        if not log.overlap:
            return "drop --no-overlap, so that the link carries both directions at once"
        return _sharing_advice(log, "the data need not cross rank 0's link")
    if not log.overlap:
        return "drop --no-overlap, so that the other phases run meanwhile"
    if phase == "compress":
        return _compress_advice(log)
    if phase == "expand":
        return _MORE_CORES
    return _storage_advice(log, phase) if phase in ("read", "write") else _compute_advice(log, phase)


def verdict(log: Log) -> str:
    phase = bottleneck(log)
    name, seconds = phase, log.longest(phase)
    if phase in COMMUNICATION:
        name, seconds = "the link (scatter and gather)", log.communication()
    return (
        f"The bottleneck is {name}, busy for {show_number(seconds)} s of {show_number(log.seconds)} s"
        f" ({seconds / log.seconds:.0%}): {_advice(log, phase)}."
    )
