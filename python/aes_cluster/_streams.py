"""The CUDA streams that a save waits for."""

import sys
from collections.abc import Iterable, Iterator, Mapping

from aes_cluster import _native


def _current_streams(gpu: int) -> Iterator[int]:
    """A framework that has not been imported has queued no work."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        yield torch.cuda.current_stream(gpu).cuda_stream
    if cupy is not None:
        yield cupy.cuda.get_current_stream(gpu).ptr


def wait_for_pinned(addresses: Iterable[int]) -> None:
    """Any GPU may be copying into pinned host memory, and nothing tells which, so this waits for all in use.

    Call it before anything reads or copies the arrays that lie at these addresses.
    """
    gpus = _native.gpus_in_use()
    if gpus and _native.any_is_pinned(list(addresses)):
        for gpu in gpus:
            for stream in _current_streams(gpu):
                _native.wait_for_stream(gpu, stream)


def only_stream(stream_of_gpu: Mapping[int, int]) -> int:
    """The library waits for one stream. If there are several, they are waited for here."""
    if len(stream_of_gpu) == 1:
        return next(iter(stream_of_gpu.values()))
    for gpu, stream in stream_of_gpu.items():
        _native.wait_for_stream(gpu, stream)
    return 0
