"""One sentence on a run: its bottleneck, and the setting most likely to help."""

from .ceiling import Ceiling
from .log import COMMUNICATION, WORK, Log
from .units import show_number

_NEARLY = 0.9
_FULL_LINK = 0.75
_NEAR_THE_CEILING = 0.85
_STORAGE = ("read", "write", "sync")
_LOCAL_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlay")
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
    return name == "-" or name.startswith(_PIPE_FOLDERS) or log.settings.get("input_file_system") == "pipe"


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
    one_would_do = log.ranks > 1 and not log.per_node  # under --per-node, each has data that no other has
    return "use one rank (-n 1) for an input this small" if one_would_do else "only a larger input helps"


def _sync_advice(log: Log) -> str:
    resumed = log.settings.get("resumed_bytes", "0") != "0"  # --resume refuses --no-sync
    if resumed or log.settings.get("sync") == "0":
        return "put --output on faster storage"
    return "put --output on faster storage, or use --no-sync if the data can be made again"


def _fills_links(log: Log, phase: str) -> bool:
    """Whether each host moved its share at about its link's rate. Local files can be much faster.

    What is written waits in a cache, so writing and syncing count together.
    """
    size = log.size if phase == "read" else log.size / log.compression_ratio
    at_link_rate = size / log.host_count / log.link if log.link else 0
    moving = log.seconds - log.longest("setup")
    spans = (log.longest("read" if phase == "read" else "write"), log.longest("write", "sync"), moving)
    return any(_FULL_LINK * span < at_link_rate < span / _FULL_LINK for span in spans)


def _may_cross_a_link(log: Log, phase: str) -> bool:
    file_system = log.settings.get("input_file_system" if phase == "read" else "output_file_system")
    if not file_system:  # in an older log
        return log.host_count > 1 and not log.per_node
    return file_system.split()[0] not in _LOCAL_FILE_SYSTEMS


def _limit_advice(log: Log, phase: str, ceiling: Ceiling | None) -> str | None:
    """Returns what holds for reading, writing and syncing alike, where the storage or the links are full."""
    if log.io == "scatter" and log.ranks > 1:
        return None
    if ceiling and log.rate >= _NEAR_THE_CEILING * ceiling.rate:
        return "add nodes or use faster links or storage, since these nodes copy a file hardly any faster"
    if log.compresses and log.host_count > 1 and not log.per_node and log.settings.get("files") == "1":
        return "drop --compress or use --per-node, since nodes that compress into one file take turns in it"
    if _fills_links(log, phase) and (phase != "read" or not log.per_node):
        can_shrink = phase != "read" and not log.compresses and log.settings.get("command") == "encrypt"
        shrink = ", or try --compress" * can_shrink
        return f"add nodes or use faster links{shrink}, since each node's link is nearly full in this phase"
    if ceiling and str(ceiling.threads) != log.settings.get("threads"):
        return f"try --threads {ceiling.threads}, with which these nodes copied a file faster"
    return None


def _storage_advice(log: Log, phase: str) -> str:
    if phase == "read" and _reads_pipe(log):
        return "speed up the program that fills the pipe, or give --input a file"
    if phase == "write" and _writes_pipe(log):
        return "speed up whatever takes the standard output, or give --output a file"
    if log.io == "scatter" and log.ranks > 1:
        return _sharing_advice(log, "every rank shares this work")
    if _may_cross_a_link(log, phase) and not log.link:
        return (
            "the links or the file system may be full; to find out, run bench --only storage on these nodes,"
            " and add its file to this report"
        )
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
    if log.knows_ratio and log.compression_ratio < _WORTHWHILE_RATIO:
        return "drop --compress, since this data hardly shrinks"
    if log.gpu_share >= 0.5:
        return "add GPUs, one rank each (--ntasks)"
    if log.compress_level > _USUAL_LEVEL:
        return f"lower --compress-level, or {_MORE_CORES}"
    return f"{_MORE_CORES}, or use a node with a GPU and nvCOMP"


def _advice(log: Log, phase: str, ceiling: Ceiling | None) -> str:
    if log.outcome == "failed":
        return "the job failed, so mend that before you tune it"
    if phase == "setup":
        return _setup_advice(log)
    if log.leaves_ranks_out:
        working = f"only {log.working_ranks} of the {log.ranks} ranks could work"
        return f"{working}; start fewer, or give the job files that all of them share"
    has_pipe = _reads_pipe(log) or _writes_pipe(log)
    if phase in _STORAGE and log.overlap and not has_pipe and (advice := _limit_advice(log, phase, ceiling)):
        return advice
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


def verdict(log: Log, ceiling: Ceiling | None = None) -> str:
    phase = bottleneck(log)
    name, seconds = phase, log.longest(phase)
    if phase in COMMUNICATION:
        name, seconds = "the link (scatter and gather)", log.communication()
    return (
        f"The bottleneck is {name}, busy for {show_number(seconds)} s of {show_number(log.seconds)} s"
        f" ({seconds / log.seconds:.0%}): {_advice(log, phase, ceiling)}."
    )
