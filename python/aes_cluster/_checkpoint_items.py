"""What the files of a checkpoint hold. Their plaintext is one that PyTorch's own reader takes.

Each tensor is what `torch.save` writes in its older format, which is no zip file. That has no checksum, and
ends with the tensor's own bytes, so those can go between a GPU and the cipher untouched:

    | magic number | version | sizes of C's types | the tensor | its storage's key | byte count 8 | bytes |

The first five are pickles. The file .metadata is one too.
"""

import collections
import dataclasses
import enum
import io
import os
import pathlib
import pickle
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.checkpoint import metadata as dcp_metadata
from torch.distributed.checkpoint.filesystem import _StorageInfo

from aes_cluster._errors import UsageError
from aes_cluster._options import Name

METADATA_NAME = ".metadata"

_PICKLE_PROTOCOL = 2  # the only one that torch.load reads safely
_STORAGE_KEY = "0"
_SYSTEM = {"protocol_version": 1001, "little_endian": True, "type_sizes": {"short": 2, "int": 4, "long": 4}}
_BEFORE = b"".join(pickle.dumps(each, _PICKLE_PROTOCOL) for each in (0x1950A86A20F9469CFC6C, 1001, _SYSTEM))
_AFTER = pickle.dumps([_STORAGE_KEY], _PICKLE_PROTOCOL)


@dataclasses.dataclass
class _StandInStorage:
    size: int


class _TensorPickler(pickle.Pickler):
    def persistent_id(self, value: object) -> object:
        if not isinstance(value, _StandInStorage):
            return None
        return "storage", torch.ByteStorage, _STORAGE_KEY, "cpu", value.size, None

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, torch.Tensor):
            return NotImplemented
        storage = _StandInStorage(value.nbytes)
        hooks: dict[int, object] = collections.OrderedDict()
        return torch._utils._rebuild_tensor_v3, (
            storage,
            0,
            tuple(value.shape),
            value.stride(),
            False,
            hooks,
            value.dtype,
        )


def checkpoint_path(name: Name) -> pathlib.Path:
    """A save may run long after it was asked for, in another working folder."""
    text = os.fsdecode(name)
    if not text or "://" in text:
        raise UsageError(f"a checkpoint needs the path of a folder, and not {text!r}")
    return pathlib.Path(text).absolute()


def prefix_of(dtype: torch.dtype, shape: Sequence[int]) -> bytes:
    """What comes before the bytes of a contiguous tensor."""
    tensor = torch.empty(shape, dtype=dtype, device="meta")
    described = io.BytesIO()
    _TensorPickler(described, _PICKLE_PROTOCOL).dump(tensor)
    return _BEFORE + described.getvalue() + _AFTER + tensor.nbytes.to_bytes(8, "little")


def saved_by_torch(value: object) -> io.BytesIO:
    saved = io.BytesIO()
    torch.save(value, saved)
    saved.seek(0)
    return saved


def _refusal(name: str, what: str) -> UsageError:
    error = UsageError(f"{name}: {what}, which could run any code, and an envelope does not say who made it")
    error.hint = "if you made this checkpoint, or trust whoever did, give the Reader trusted=True"
    return error


def _member_of(owner: object, name: str) -> enum.Enum:
    """Some versions of Python pickle a member of an enumeration as a call of getattr."""
    if owner is not dcp_metadata._MEM_FORMAT_ENCODING:
        raise pickle.UnpicklingError("getattr")
    return dcp_metadata._MEM_FORMAT_ENCODING[name]


_HARMLESS: dict[tuple[str, str], object] = {
    (each.__module__, each.__name__): each
    for each in (
        *(
            getattr(dcp_metadata, name)
            for name in (
                "BytesStorageMetadata",
                "ChunkStorageMetadata",
                "Metadata",
                "MetadataIndex",
                "StorageMeta",
                "TensorProperties",
                "TensorStorageMetadata",
                "_MEM_FORMAT_ENCODING",
            )
        ),
        _StorageInfo,
        torch.Size,
        torch.serialization._get_layout,
    )
}
_HARMLESS |= {("torch", name): each for name, each in vars(torch).items() if isinstance(each, torch.dtype)}
_HARMLESS |= {(module, "PosixPath"): pathlib.PurePosixPath for module in ("pathlib", "pathlib._local")}
_HARMLESS |= {("builtins", "getattr"): _member_of}


class _StrangersUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _HARMLESS:
            raise pickle.UnpicklingError(f"{module}.{name}")
        return _HARMLESS[module, name]


def load_strangers_metadata(data: bytes, name: str) -> object:
    """It builds nothing but the classes that describe a checkpoint."""
    try:
        return _StrangersUnpickler(io.BytesIO(data)).load()
    except pickle.UnpicklingError as error:
        raise _refusal(name, f"its metadata is a pickle that asks for {error}") from None


def disarm(data: io.BytesIO, name: str) -> io.BytesIO:
    """A planner would unpickle an item that is no tensor with no limits. It gets one that was saved here."""
    try:
        return saved_by_torch(torch.load(data, weights_only=True))
    except pickle.UnpicklingError as error:
        raise _refusal(name, "is a pickle that asks for more than plain values and tensors") from error
