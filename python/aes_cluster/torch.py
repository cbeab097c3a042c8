"""safetensors.torch, with encrypted files. CUDA tensors are sealed and opened on their GPU."""

import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

import torch

from aes_cluster._errors import SafetensorError
from aes_cluster._header import Saved
from aes_cluster._options import KeyOptions, Name, ReadOptions, WriteOptions
from aes_cluster._readers import Source, name_of
from aes_cluster._streams import wait_for_pinned
from aes_cluster._tensor_files import (
    Prepared,
    TensorFile,
    load_bytes,
    open_file,
    open_with,
    write_bytes,
    write_file,
)
from aes_cluster._torch_memory import (
    bytes_of,
    current_streams,
    is_plain,
    is_within_reach,
    overlapping_names,
    tied_names,
)

__all__ = ["load", "load_file", "load_model", "safe_open", "save", "save_file", "save_model"]

DeviceName: TypeAlias = torch.device | str | int


class _Device:
    def __init__(self, device: DeviceName | None) -> None:
        self._device = torch.device("cpu" if device is None else device)
        if not is_within_reach(self._device):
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
        return bytes_of(tensor)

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
                "for a model with tied weights use save_model, or else call .clone() on one of them"
            )


def _saved(name: str, tensor: torch.Tensor) -> Saved:
    if tensor.requires_grad or tensor.is_conj() or tensor.is_neg():
        tensor = tensor.detach().resolve_conj().resolve_neg()
    if not is_within_reach(tensor.device):
        tensor = tensor.cpu()
    dtype = str(tensor.dtype).removeprefix("torch.")
    has_bytes = tensor.nbytes and not tensor.is_quantized
    return Saved(name, dtype, tuple(tensor.shape), tensor.nbytes, bytes_of(tensor) if has_bytes else None)


def _prepare(tensors: Mapping[str, torch.Tensor]) -> Prepared:
    _check(tensors)
    wait_for_pinned(tensor.data_ptr() for tensor in tensors.values() if tensor.is_cpu)
    return Prepared(
        [_saved(name, tensor) for name, tensor in tensors.items()], current_streams(tensors.values())
    )


def save_file(
    tensors: Mapping[str, torch.Tensor],
    filename: Name,
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes the tensors, whole or not at all, after the work that is queued on the current stream."""
    write_file(_prepare(tensors), filename, metadata, options)


def save(
    tensors: Mapping[str, torch.Tensor],
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[KeyOptions],
) -> bytes:
    """Returns the bytes that `save_file` would write."""
    return write_bytes(_prepare(tensors), metadata, options)


def load(data: bytes, device: DeviceName = "cpu", **options: Unpack[KeyOptions]) -> dict[str, torch.Tensor]:
    return load_bytes(data, _Device(device), options)


def load_file(
    filename: Source, device: DeviceName = "cpu", **options: Unpack[ReadOptions]
) -> dict[str, torch.Tensor]:
    with open_file(filename, _Device(device), options) as file:
        return file.get_tensors()


def safe_open(
    filename: Source, framework: str = "pt", device: DeviceName = "cpu", **options: Unpack[ReadOptions]
) -> TensorFile[torch.Tensor]:
    """Opens a file, and reads only its header."""
    return open_with(filename, framework, device, options)


def save_model(
    model: torch.nn.Module,
    filename: Name,
    metadata: Mapping[str, str] | None = None,
    force_contiguous: bool = True,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes a model's state. Tied weights are written once, and the metadata says under which name."""
    state = model.state_dict()
    tied = tied_names(state)
    kept = {name: tensor for name, tensor in state.items() if name not in tied}
    for name in overlapping_names(kept):
        kept[name] = kept[name].clone()
    if force_contiguous:
        kept = {name: each.contiguous() if is_plain(each) else each for name, each in kept.items()}
    save_file(kept, filename, {**tied, **(metadata or {})} if tied else metadata, **options)


def load_model(
    model: torch.nn.Module,
    filename: Source,
    strict: bool = True,
    device: DeviceName = "cpu",
    **options: Unpack[ReadOptions],
) -> tuple[list[str], list[str]]:
    """Loads a model's state by way of `device`. Returns the names that are missing, and those unexpected.

    Of weights that the model ties, the file must have exactly one. Otherwise one would overwrite another.
    """
    state = load_file(filename, device, **options)
    tied = tied_names(model.state_dict(), preferred=state)
    result = model.load_state_dict(state, strict=False)
    missing = [name for name in result.missing_keys if name not in tied]
    unexpected = [*result.unexpected_keys, *(name for name in tied if name in state)]
    if strict and (missing or unexpected):
        raise RuntimeError(
            f"{name_of(filename, options.get('member'))} does not fit this {type(model).__name__}: "
            f"missing keys {missing}, unexpected keys {unexpected}"
        )
    return missing, unexpected
