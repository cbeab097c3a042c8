"""The calls of safetensors for CuPy arrays, with encrypted files that their GPU seals and opens."""

from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

import cupy

from aes_cluster import _native
from aes_cluster._header import Saved
from aes_cluster._numpy_types import dtype_called
from aes_cluster._options import KeyOptions, Name, ReadOptions, WriteOptions
from aes_cluster._readers import Source
from aes_cluster._tensor_files import (
    Prepared,
    TensorFile,
    load_bytes,
    open_file,
    open_with,
    write_bytes,
    write_file,
)

__all__ = ["load", "load_file", "safe_open", "save", "save_file"]

# A CuPy device, its number, or "cuda:N". None is the current one.
DeviceName: TypeAlias = cupy.cuda.Device | int | str | None


def _bytes_of(array: cupy.ndarray) -> object:
    # The library waits for the stream itself.
    return array.reshape(-1).view(cupy.uint8).__dlpack__(stream=-1)


class _Device:
    def __init__(self, device: DeviceName) -> None:
        if isinstance(device, str):
            kind, _, number = device.partition(":")
            if kind != "cuda" or not (number or "0").isdecimal():
                raise ValueError(f"CuPy has no device {device!r}")
            device = int(number) if number else None
        self._gpu: int = cupy.cuda.Device(device).id

    def allocate(self, dtype: str, shape: tuple[int, ...]) -> cupy.ndarray:
        return _native.call_on_gpu(self._gpu, lambda: cupy.empty(shape, dtype_called(dtype)))

    def bytes_of(self, tensor: cupy.ndarray) -> object:
        return _native.call_on_gpu(self._gpu, lambda: _bytes_of(tensor))

    def stream(self) -> int:
        return int(cupy.cuda.get_current_stream(self._gpu).ptr)

    def pick(self, tensor: cupy.ndarray, index: tuple[Any, ...]) -> cupy.ndarray:
        def compact() -> cupy.ndarray:
            picked = tensor[index]
            return picked if picked.size == tensor.size and picked.flags.c_contiguous else picked.copy()

        return _native.call_on_gpu(self._gpu, compact)


def _saved(name: str, array: cupy.ndarray) -> Saved:
    if not isinstance(array, cupy.ndarray):
        raise ValueError(f"{name!r} is a {type(array).__name__}, and not a CuPy array")
    data = None
    if array.size:
        data = _native.call_on_gpu(array.device.id, lambda: _bytes_of(cupy.ascontiguousarray(array)))
    return Saved(name, array.dtype.name, array.shape, array.nbytes, data)


def _prepare(tensors: Mapping[str, cupy.ndarray]) -> Prepared:
    saved = [_saved(name, array) for name, array in tensors.items()]
    gpus = {array.device.id for array in tensors.values() if array.size}
    streams = {gpu: cupy.cuda.get_current_stream(gpu).ptr for gpu in gpus}
    return Prepared(saved, streams)


def save_file(
    tensors: Mapping[str, cupy.ndarray],
    filename: Name,
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes the arrays, whole or not at all. One that is not contiguous is copied first, on its GPU."""
    write_file(_prepare(tensors), filename, metadata, options)


def save(
    tensors: Mapping[str, cupy.ndarray],
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[KeyOptions],
) -> bytes:
    """Returns the bytes that `save_file` would write."""
    return write_bytes(_prepare(tensors), metadata, options)


def load(data: bytes, device: DeviceName = None, **options: Unpack[KeyOptions]) -> dict[str, cupy.ndarray]:
    return load_bytes(data, _Device(device), options)


def load_file(
    filename: Source, device: DeviceName = None, **options: Unpack[ReadOptions]
) -> dict[str, cupy.ndarray]:
    with open_file(filename, _Device(device), options) as file:
        return file.get_tensors()


def safe_open(
    filename: Source, framework: str = "cupy", device: DeviceName = None, **options: Unpack[ReadOptions]
) -> TensorFile[cupy.ndarray]:
    """Opens a file, and reads only its header."""
    return open_with(filename, framework, device, options)
