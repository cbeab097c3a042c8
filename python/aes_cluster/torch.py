"""safetensors.torch, with encrypted files. CUDA tensors are sealed and opened on their GPU."""

import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

import torch
from torch.utils.dlpack import to_dlpack

from aes_cluster._errors import SafetensorError
from aes_cluster._header import Saved
from aes_cluster._options import Name, ReadOptions, WriteOptions
from aes_cluster._streams import wait_for_pinned
from aes_cluster._tensor_files import TensorFile, open_with, save

__all__ = ["load_file", "safe_open", "save_file"]

DeviceName: TypeAlias = torch.device | str | int


def _is_within_reach(device: torch.device) -> bool:
    """Other devices' tensors pass through the host. A build for AMD's GPUs calls them "cuda" too."""
    return bool(device.type == "cpu" or (device.type == "cuda" and torch.version.hip is None))


def _bytes_of(tensor: torch.Tensor) -> object:
    # A dimension of size 1 may have any stride, and a view as bytes would refuse that.
    return to_dlpack(tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8))


class _Device:
    def __init__(self, device: DeviceName | None) -> None:
        self._device = torch.device("cpu" if device is None else device)
        if not _is_within_reach(self._device):
            raise SafetensorError(
                f"tensors are loaded on the CPU or on a CUDA GPU, and not on {self._device}"
            )
        if self._device.type == "cuda" and self._device.index is None:
            self._device = torch.device("cuda", torch.cuda.current_device())

    def allocate(self, dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
        if not hasattr(torch, dtype):
            raise SafetensorError(f"this version of PyTorch has no {dtype}")
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self._device)

    def bytes_of(self, tensor: torch.Tensor) -> object:
        return _bytes_of(tensor)

    def stream(self) -> int:
        return int(torch.cuda.current_stream(self._device).cuda_stream) if self._device.type == "cuda" else 0

    def pick(self, tensor: torch.Tensor, index: tuple[Any, ...]) -> torch.Tensor:
        picked = tensor[index]
        if picked.numel() == tensor.numel() and picked.is_contiguous():
            return picked
        return picked.clone(memory_format=torch.contiguous_format)


def _check(tensors: Mapping[str, torch.Tensor]) -> None:
    """Refuses what safetensors refuses, with the same types of exception."""
    if not isinstance(tensors, Mapping):
        raise ValueError(f"expected a dict of tensors, and not a {type(tensors).__name__}")
    places = []
    for name, tensor in tensors.items():
        if not isinstance(tensor, torch.Tensor):
            raise ValueError(f"{name!r} is a {type(tensor).__name__}, and not a tensor")
        if tensor.layout != torch.strided:
            raise ValueError(f"{name!r} is a sparse tensor; call .to_dense() on it")
        if not tensor.is_contiguous():
            raise ValueError(f"{name!r} is a non contiguous tensor; call .contiguous() on it")
        if tensor.nbytes and not tensor.data_ptr() and not tensor.is_meta:
            raise RuntimeError(f"{name!r} has no memory of its own; for a DTensor, call .full_tensor() on it")
        if tensor.data_ptr() and tensor.nbytes:
            places.append((tensor.get_device(), tensor.data_ptr(), tensor.nbytes, str(name)))
    places.sort()
    for (device, start, size, name), (next_device, next_start, _, other) in itertools.pairwise(places):
        if device == next_device and next_start < start + size:
            raise RuntimeError(
                f"the tensors {name!r} and {other!r} share memory, and would come back as separate copies; "
                "leave one out, or call .clone() on it"
            )


def _saved(name: str, tensor: torch.Tensor) -> Saved:
    if tensor.requires_grad or tensor.is_conj() or tensor.is_neg():
        tensor = tensor.detach().resolve_conj().resolve_neg()
    if not _is_within_reach(tensor.device):
        tensor = tensor.cpu()
    dtype = str(tensor.dtype).removeprefix("torch.")
    has_bytes = tensor.nbytes and not tensor.is_quantized
    return Saved(name, dtype, tuple(tensor.shape), tensor.nbytes, _bytes_of(tensor) if has_bytes else None)


def save_file(
    tensors: Mapping[str, torch.Tensor],
    filename: Name,
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes the tensors, whole or not at all, after the work that is queued on the current stream."""
    _check(tensors)
    wait_for_pinned(tensor.data_ptr() for tensor in tensors.values() if tensor.is_cpu)
    saved = [_saved(name, tensor) for name, tensor in tensors.items()]
    devices = {tensor.device for tensor in tensors.values() if tensor.is_cuda and tensor.nbytes}
    streams = {
        device.index: torch.cuda.current_stream(device).cuda_stream
        for device in devices
        if _is_within_reach(device)
    }
    save(saved, filename, metadata, streams, options)


def load_file(
    filename: Name, device: DeviceName = "cpu", **options: Unpack[ReadOptions]
) -> dict[str, torch.Tensor]:
    with TensorFile(filename, _Device(device), options) as file:
        return file.get_tensors()


def safe_open(
    filename: Name, framework: str = "pt", device: DeviceName = "cpu", **options: Unpack[ReadOptions]
) -> TensorFile[torch.Tensor]:
    """Opens a file, and reads only its header."""
    return open_with(filename, framework, device, options)
