"""The header of a safetensors file: its length in 8 bytes, then JSON that gives each tensor's place."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from aes_cluster import _native
from aes_cluster._errors import SafetensorError
from aes_cluster._file_objects import check_end

_LENGTH_BYTES = 8
_LARGEST_HEADER_BYTES = 100_000_000  # as in safetensors
_METADATA = "__metadata__"


class Dtype(NamedTuple):
    bits: int
    name: str  # in NumPy, ml_dtypes and PyTorch


# safetensors writes the tensors in this order, and so each is aligned.
DTYPES = {
    "U64": Dtype(64, "uint64"),
    "I64": Dtype(64, "int64"),
    "F64": Dtype(64, "float64"),
    "C64": Dtype(64, "complex64"),
    "F32": Dtype(32, "float32"),
    "U32": Dtype(32, "uint32"),
    "I32": Dtype(32, "int32"),
    "BF16": Dtype(16, "bfloat16"),
    "F16": Dtype(16, "float16"),
    "U16": Dtype(16, "uint16"),
    "I16": Dtype(16, "int16"),
    "F8_E5M2FNUZ": Dtype(8, "float8_e5m2fnuz"),
    "F8_E4M3FNUZ": Dtype(8, "float8_e4m3fnuz"),
    "F8_E8M0": Dtype(8, "float8_e8m0fnu"),
    "F8_E4M3": Dtype(8, "float8_e4m3fn"),
    "F8_E5M2": Dtype(8, "float8_e5m2"),
    "I8": Dtype(8, "int8"),
    "U8": Dtype(8, "uint8"),
    # No framework has a type that packs these two.
    "F6_E3M2": Dtype(6, ""),
    "F6_E2M3": Dtype(6, ""),
    # PyTorch holds two in each element, along the last dimension.
    "F4": Dtype(4, "float4_e2m1fn_x2"),
    "BOOL": Dtype(8, "bool"),
}
_CODES = {dtype.name: code for code, dtype in DTYPES.items()}
_RANKS = {code: rank for rank, code in enumerate(DTYPES)}


class Saved(NamedTuple):
    """A tensor that is to be written."""

    name: str
    dtype: str  # its name in the framework
    shape: tuple[int, ...]
    size: int
    data: object


class Stored(NamedTuple):
    """A tensor in a file."""

    code: str
    shape: tuple[int, ...]
    offset: int  # from the start of the file
    size: int

    def framework_shape(self) -> tuple[int, ...]:
        if self.code != "F4":
            return self.shape
        if self.shape[-1] % 2:
            raise SafetensorError(f"an F4 tensor of the shape {self.shape} has no whole bytes in its rows")
        return (*self.shape[:-1], self.shape[-1] // 2)


class Header(NamedTuple):
    tensors: dict[str, Stored]  # in the order of their data
    metadata: dict[str, str] | None


def _code_of(tensor: Saved) -> str:
    if not isinstance(tensor.name, str):
        raise TypeError(f"a tensor's name must be a str, not {tensor.name!r}")
    if tensor.name == _METADATA:
        raise SafetensorError(f"a tensor cannot be called {_METADATA}")
    if tensor.dtype not in _CODES or (_CODES[tensor.dtype] == "F4" and not tensor.shape):
        raise SafetensorError(f"{tensor.name!r} is a {tensor.dtype}, which safetensors cannot hold")
    return _CODES[tensor.dtype]


def lay_out(tensors: Iterable[Saved], metadata: Mapping[str, str] | None) -> list[object]:
    """The header, and then the data of each tensor: the bytes that safetensors would write."""
    fields: dict[str, Any] = {}
    if metadata is not None:
        if not all(isinstance(text, str) for pair in metadata.items() for text in pair):
            raise TypeError("the metadata must map str to str")
        fields[_METADATA] = dict(metadata)
    pieces: list[object] = []
    offset = 0
    for tensor in sorted(tensors, key=lambda each: (_RANKS[_code_of(each)], each.name)):
        code = _CODES[tensor.dtype]
        shape = (*tensor.shape[:-1], 2 * tensor.shape[-1]) if code == "F4" else tensor.shape
        fields[tensor.name] = {"dtype": code, "shape": shape, "data_offsets": (offset, offset + tensor.size)}
        offset += tensor.size
        if tensor.size:
            pieces.append(tensor.data)
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    if len(text) > _LARGEST_HEADER_BYTES:
        raise SafetensorError(f"the header would have {len(text)} bytes, and no reader takes so many")
    return [len(text).to_bytes(_LENGTH_BYTES, "little") + text, *pieces]


def _are_counts(values: object) -> TypeGuard[list[int]]:
    if type(values) is not list:
        return False
    for value in values:  # noqa: SIM110 - all() takes twice as long, and this runs for every tensor
        if type(value) is not int or not 0 <= value < 2**63:
            return False
    return True


def _stored(name: str, fields: Any, start: int) -> Stored:
    if type(fields) is not dict or type(fields.get("dtype")) is not str or fields["dtype"] not in DTYPES:
        raise ValueError(f"{name!r} has no dtype that is known")
    shape, offsets = fields.get("shape"), fields.get("data_offsets")
    if not _are_counts(shape) or not _are_counts(offsets) or len(offsets) != 2:
        raise ValueError(f"{name!r} has no valid shape or offsets")
    bits = DTYPES[fields["dtype"]].bits
    for length in shape:
        bits = min(bits * length, 2**70)  # so that a long shape cannot make a huge number
    if bits != 8 * (offsets[1] - offsets[0]):
        raise ValueError(f"the shape of {name!r} does not fit its offsets")
    return Stored(fields["dtype"], tuple(shape), start + offsets[0], offsets[1] - offsets[0])


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise ValueError("a name comes twice")
    return fields


def _read(reader: _native.Reader, offset: int, size: int) -> bytearray:
    if offset + size > reader.size:
        check_end(reader)  # a file that was cut is damaged, whatever it holds
        raise ValueError("its header runs past its end")
    data = bytearray(size)
    reader.read([offset], [data], 0)
    return data


def _parse(reader: _native.Reader) -> Header:
    start = _read(reader, 0, _LENGTH_BYTES)
    if b"aes_cluster.index".startswith(start):
        raise ValueError("it is a pack; name one of its files with member=")
    length = int.from_bytes(start, "little")
    if length > _LARGEST_HEADER_BYTES:
        raise ValueError(f"its header claims {length} bytes")
    fields = json.loads(_read(reader, _LENGTH_BYTES, length).decode(), object_pairs_hook=_unique)
    if type(fields) is not dict:
        raise ValueError("its header is no JSON object")
    metadata = fields.pop(_METADATA, None)
    if metadata is not None and not (
        type(metadata) is dict and all(type(value) is str for value in metadata.values())
    ):
        raise ValueError("its metadata does not map text to text")
    end = _LENGTH_BYTES + length
    # Each entry is freed as it is read. Many live objects would set off Python's collector, which is slow.
    found = {name: _stored(name, fields.pop(name), end) for name in list(fields)}
    tensors = {}
    for name in sorted(found, key=lambda each: (found[each].offset << 64) + found[each].size):
        tensor = tensors[name] = found[name]
        if tensor.offset != end:
            raise ValueError(f"{name!r} overlaps another tensor, or leaves a gap before it")
        end += tensor.size
    if end != reader.size:
        check_end(reader)
        raise ValueError(f"its tensors end at byte {end}, and it has {reader.size}")
    return Header(tensors, metadata)


def starts_as_safetensors(data: bytes) -> bool:
    """The salt that starts an encrypted file looks like this once in 10^12 times."""
    return data[4 : _LENGTH_BYTES + 1] == b"\0\0\0\0{"


def is_plain_safetensors(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return starts_as_safetensors(file.read(_LENGTH_BYTES + 1))


def read_header(reader: _native.Reader, name: str) -> Header:
    """Checks all of the header against the size of the file, before any tensor is allocated."""
    try:
        return _parse(reader)
    except (ValueError, RecursionError) as error:
        raise SafetensorError(f"{name}: its plaintext is not a safetensors file: {error}") from None
