"""Encrypted files that the program aes_cluster reads and writes too.

For tensors, use aes_cluster.torch, aes_cluster.numpy or aes_cluster.cupy, and for distributed checkpoints
aes_cluster.dcp. For any other file, use `open`, and for the files of a tree or a pack, `Archive`.
"""

from aes_cluster import _native
from aes_cluster._archive import Archive, Entry
from aes_cluster._errors import (
    DamagedError,
    Error,
    FileError,
    KeyWarning,
    SafetensorError,
    UsageError,
    WrongKeyError,
)
from aes_cluster._file_objects import EncryptedReader, EncryptedWriter, open
from aes_cluster._options import KeyOptions, ReadOptions, WriteOptions
from aes_cluster._tensor_files import TensorFile, TensorSlice, safe_open

__all__ = [
    "Archive",
    "DamagedError",
    "EncryptedReader",
    "EncryptedWriter",
    "Entry",
    "Error",
    "FileError",
    "KeyOptions",
    "KeyWarning",
    "ReadOptions",
    "SafetensorError",
    "TensorFile",
    "TensorSlice",
    "UsageError",
    "WriteOptions",
    "WrongKeyError",
    "open",
    "release_buffers",
    "safe_open",
]
__version__ = _native.version


def release_buffers() -> None:
    """Frees the GPU and pinned memory that is kept from one call for the next."""
    _native.release_buffers()
