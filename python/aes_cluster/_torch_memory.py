"""Where PyTorch's tensors lie in memory."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple, TypeGuard

import torch
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]


def is_within_reach(device: torch.device) -> bool:
    """Other devices' tensors pass through the host. A build for AMD's GPUs calls them "cuda" too."""
    return bool(device.type == "cpu" or (device.type == "cuda" and torch.version.hip is None))


def is_plain(value: object) -> TypeGuard[torch.Tensor]:
    """Whether it is a tensor that its type, its shape, its strides and its bytes describe in full."""
    return (
        isinstance(value, torch.Tensor)
        and type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout == torch.strided
        and not (value.is_quantized or value.is_nested or value.is_meta)
    )


def bytes_of(tensor: torch.Tensor) -> object:
    """The memory of a contiguous tensor, as flat bytes."""
    # A dimension of size 1 may have any stride, and a view as bytes would refuse that.
    return to_dlpack(tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8))


def current_streams(tensors: Iterable[torch.Tensor]) -> dict[int, int]:
    """That of each GPU which holds any of them."""
    devices = {tensor.device for tensor in tensors if tensor.is_cuda and tensor.numel()}
    return {
        each.index: torch.cuda.current_stream(each).cuda_stream for each in devices if is_within_reach(each)
    }


class _Span(NamedTuple):
    """From a tensor's first byte to its last."""

    device: str
    start: int
    end: int
    is_dense: bool  # every byte between belongs to exactly one element
    name: str


def _spans(state: Mapping[str, object]) -> list[_Span]:
    spans = []
    for name, tensor in state.items():
        if not is_plain(tensor) or not tensor.numel():
            continue
        elements, is_dense = 1, True
        for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
            is_dense = is_dense and (length == 1 or stride == elements)
            elements += (length - 1) * stride
        start = tensor.data_ptr()
        spans.append(
            _Span(str(tensor.device), start, start + elements * tensor.element_size(), is_dense, name)
        )
    return spans


def tied_names(state: Mapping[str, object], preferred: Container[str] = ()) -> dict[str, str]:
    """For each tensor that lies wholly within another, that one's name. Of equals, the first name stays."""
    tied: dict[str, str] = {}
    cover: _Span | None = None
    for span in sorted(
        _spans(state),
        key=lambda s: (s.device, s.start, -s.end, not s.is_dense, s.name not in preferred, s.name),
    ):
        if cover and cover.device == span.device and span.end <= cover.end:
            tied[span.name] = cover.name
        elif span.is_dense:
            cover = span
    return tied


def overlapping_names(state: Mapping[str, object]) -> list[str]:
    """Those without which no two tensors would share memory."""
    names = []
    last: _Span | None = None
    for span in sorted(_spans(state)):
        if last and last.device == span.device and span.start < last.end:
            names.append(span.name)
        else:
            last = span
    return names
