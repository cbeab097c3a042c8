"""Saving and loading, as all the frameworks share it."""

import importlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar, Unpack, cast

from aes_cluster import _native
from aes_cluster._errors import DamagedError, SafetensorError, UsageError, WrongKeyError
from aes_cluster._header import (
    DTYPES,
    Saved,
    Stored,
    is_plain_safetensors,
    lay_out,
    read_header,
    starts_as_safetensors,
)
from aes_cluster._options import KeyOptions, Name, ReadOptions, WriteOptions, for_reading, for_writing
from aes_cluster._readers import Source, name_of, open_reader
from aes_cluster._slices import select
from aes_cluster._streams import only_stream

Tensor = TypeVar("Tensor")

_MODULES = {
    **dict.fromkeys(["pt", "torch", "pytorch"], "aes_cluster.torch"),
    **dict.fromkeys(["np", "numpy"], "aes_cluster.numpy"),
    "cupy": "aes_cluster.cupy",
}


class Device(Protocol[Tensor]):
    """Where one framework's tensors are loaded."""

    def allocate(self, dtype: str, shape: tuple[int, ...]) -> Tensor: ...

    def bytes_of(self, tensor: Tensor) -> object:
        """The tensor's own memory, as flat bytes."""

    def stream(self) -> int:
        """The caller's CUDA stream, or 0."""

    def pick(self, tensor: Tensor, index: tuple[Any, ...]) -> Tensor:
        """The result is contiguous, and keeps no more memory than it needs."""


class Prepared(NamedTuple):
    """Tensors that are to be written after the work that is queued on these streams."""

    tensors: list[Saved]
    stream_of_gpu: Mapping[int, int]


def write_file(
    prepared: Prepared, path: Name, metadata: Mapping[str, str] | None, options: WriteOptions
) -> None:
    stream = only_stream(prepared.stream_of_gpu)
    _native.write_file(os.fsencode(path), for_writing(options), lay_out(prepared.tensors, metadata), stream)


def write_bytes(prepared: Prepared, metadata: Mapping[str, str] | None, options: KeyOptions) -> bytes:
    stream = only_stream(prepared.stream_of_gpu)
    return _native.write_bytes(
        for_writing(cast(WriteOptions, options)), lay_out(prepared.tensors, metadata), stream
    )


def open_file(source: Source, device: Device[Tensor], options: ReadOptions) -> "TensorFile[Tensor]":
    name = name_of(source, options.get("member"))
    try:
        reader = open_reader(source, options)
    except (WrongKeyError, UsageError, DamagedError):
        if not is_plain_safetensors(Path(name)):
            raise
        raise UsageError(
            f"{name}: is not encrypted; load it with safetensors, or encrypt it with aes_cluster"
        ) from None
    return TensorFile(reader, name, device)


def load_bytes(data: bytes, device: Device[Tensor], options: KeyOptions) -> dict[str, Tensor]:
    # Bytes cannot change between their check and their use, so any other buffer is copied.
    sealed = data if type(data) is bytes else bytes(memoryview(data))
    try:
        reader = _native.open_bytes(sealed, for_reading(options))
    except (WrongKeyError, UsageError, DamagedError):
        if not starts_as_safetensors(sealed):
            raise
        raise UsageError("the bytes are not encrypted; load them with safetensors") from None
    return TensorFile(reader, "the bytes", device).get_tensors()


class TensorFile(Generic[Tensor]):
    """An open file, whose tensors are read when they are asked for. Many threads may use it at once."""

    def __init__(self, reader: _native.Reader, name: str, device: Device[Tensor]) -> None:
        self._name = name
        self._device = device
        self._header = read_header(reader, self._name)
        self._reader: _native.Reader | None = reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader = None

    def keys(self) -> list[str]:
        return sorted(self._header.tensors)

    def offset_keys(self) -> list[str]:
        return list(self._header.tensors)

    def metadata(self) -> dict[str, str] | None:
        return None if self._header.metadata is None else dict(self._header.metadata)

    def get_tensor(self, name: str) -> Tensor:
        return self._load([name])[name]

    def get_tensors(self) -> dict[str, Tensor]:
        """All of them, which is faster than one at a time."""
        return self._load(self._header.tensors)

    def get_slice(self, name: str) -> "TensorSlice[Tensor]":
        return TensorSlice(self._opened(), self._device, self._find(name))

    def _opened(self) -> _native.Reader:
        if self._reader is None:
            raise SafetensorError(f"{self._name}: is closed")
        return self._reader

    def _find(self, name: str) -> Stored:
        if name not in self._header.tensors:
            raise SafetensorError(f"{self._name}: has no tensor called {name!r}")
        return self._header.tensors[name]

    def _load(self, names: Iterable[str]) -> dict[str, Tensor]:
        reader = self._opened()
        tensors, offsets, destinations = {}, [], []
        for name in names:
            stored = self._find(name)
            tensor = tensors[name] = _allocate(self._device, stored, stored.framework_shape())
            if stored.size:
                offsets.append(stored.offset)
                destinations.append(self._device.bytes_of(tensor))
        reader.read(offsets, destinations, self._device.stream())
        return tensors


class TensorSlice(Generic[Tensor]):
    """A tensor that has not been read. Indexing it reads only the chunks that the index needs."""

    def __init__(self, reader: _native.Reader, device: Device[Tensor], stored: Stored) -> None:
        self._reader = reader
        self._device = device
        self._stored = stored

    def get_shape(self) -> list[int]:
        return list(self._stored.shape)

    def get_dtype(self) -> str:
        return self._stored.code

    def __getitem__(self, index: Any) -> Tensor:
        stored, device = self._stored, self._device
        selection = select(index, stored.framework_shape(), max(DTYPES[stored.code].bits // 8, 1))
        tensor = _allocate(device, stored, selection.shape)
        if all(selection.shape):
            self._reader.read_runs(
                selection.offsets + stored.offset, device.bytes_of(tensor), device.stream()
            )
        return device.pick(tensor, selection.rest)


def _allocate(device: Device[Tensor], stored: Stored, shape: tuple[int, ...]) -> Tensor:
    if not DTYPES[stored.code].name:
        raise SafetensorError(f"no framework has a type for {stored.code}")
    return device.allocate(DTYPES[stored.code].name, shape)


def open_with(path: Source, framework: str, device: Any, options: ReadOptions) -> TensorFile[Any]:
    if framework not in _MODULES:
        raise SafetensorError(f"the framework {framework!r} is not one of {', '.join(_MODULES)}")
    return open_file(path, importlib.import_module(_MODULES[framework])._Device(device), options)


def safe_open(
    filename: Source, framework: str, device: Any = None, **options: Unpack[ReadOptions]
) -> TensorFile[Any]:
    """Opens an encrypted safetensors file for "pt", "numpy" or "cupy". It reads only the header."""
    return open_with(filename, framework, device, options)
