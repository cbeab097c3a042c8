"""safetensors.numpy, with encrypted files."""

from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
import numpy.typing as npt

from aes_cluster._errors import SafetensorError
from aes_cluster._header import Saved
from aes_cluster._numpy_types import dtype_called
from aes_cluster._options import KeyOptions, Name, ReadOptions, WriteOptions
from aes_cluster._readers import Source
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

__all__ = ["load", "load_file", "safe_open", "save", "save_file"]

Array: TypeAlias = npt.NDArray[Any]


class _Device:
    def __init__(self, device: str | None) -> None:
        if device not in (None, "cpu"):
            raise SafetensorError(f"NumPy has no device {device!r}")

    def allocate(self, dtype: str, shape: tuple[int, ...]) -> Array:
        return np.empty(shape, dtype_called(dtype))

    def bytes_of(self, tensor: Array) -> object:
        return tensor.reshape(-1).view(np.uint8)

    def stream(self) -> int:
        return 0

    def pick(self, tensor: Array, index: tuple[Any, ...]) -> Array:
        picked: Array = tensor[index]
        return picked if picked.size == tensor.size and picked.flags.c_contiguous else picked.copy()


def _saved(name: str, array: Array) -> Saved:
    if not isinstance(array, np.ndarray | np.generic):
        raise ValueError(f"{name!r} is a {type(array).__name__}, and not a NumPy array")
    if array.dtype.hasobject:
        raise SafetensorError(f"{name!r} holds Python objects, which safetensors cannot hold")
    if np.ma.is_masked(array):
        raise SafetensorError(
            f"{name!r} has masked values, and safetensors holds no mask; save that separately"
        )
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    return Saved(name, array.dtype.name, array.shape, array.nbytes, flat.view(np.uint8))


def _prepare(arrays: Mapping[str, Array]) -> Prepared:
    wait_for_pinned(array.ctypes.data for array in arrays.values() if isinstance(array, np.ndarray))
    return Prepared([_saved(name, array) for name, array in arrays.items()], {})


def save_file(
    tensor_dict: Mapping[str, Array],
    filename: Name,
    metadata: Mapping[str, str] | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes the arrays, whole or not at all. One that is not contiguous is copied first."""
    write_file(_prepare(tensor_dict), filename, metadata, options)


def save(
    tensor_dict: Mapping[str, Array], metadata: Mapping[str, str] | None = None, **options: Unpack[KeyOptions]
) -> bytes:
    """Returns the bytes that `save_file` would write."""
    return write_bytes(_prepare(tensor_dict), metadata, options)


def load(data: bytes, **options: Unpack[KeyOptions]) -> dict[str, Array]:
    return load_bytes(data, _Device(None), options)


def load_file(filename: Source, **options: Unpack[ReadOptions]) -> dict[str, Array]:
    with open_file(filename, _Device(None), options) as file:
        return file.get_tensors()


def safe_open(
    filename: Source, framework: str = "numpy", device: str = "cpu", **options: Unpack[ReadOptions]
) -> TensorFile[Array]:
    """Opens a file, and reads only its header."""
    return open_with(filename, framework, device, options)
