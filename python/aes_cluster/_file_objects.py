"""An encrypted file as one of Python's own."""

import errno
import io
import os
import threading
import warnings
from types import TracebackType
from typing import TYPE_CHECKING, BinaryIO, Literal, Unpack, cast, overload

from aes_cluster import _native
from aes_cluster._errors import UsageError
from aes_cluster._options import Name, ReadOptions, WriteOptions, for_reading, for_writing

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

_BUFFER_BYTES = 64 * 1024
_CLOSED = "I/O operation on closed file"


def check_end(reader: _native.Reader) -> None:
    """Raises unless the file ends where its size says."""
    reader.read([reader.size], [bytearray()], 0)


class _RawReader(io.RawIOBase):
    # It has no `name`, since some libraries would open that instead and find ciphertext.
    mode = "rb"

    def __init__(self, reader: _native.Reader) -> None:
        self._reader: _native.Reader | None = reader
        self._position = 0

    def _opened(self) -> _native.Reader:
        if self._reader is None:
            raise ValueError(_CLOSED)
        return self._reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        reader = self._opened()
        if whence == os.SEEK_END:
            check_end(reader)
        starts = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: reader.size}
        if whence not in starts or starts[whence] + offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = starts[whence] + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        reader = self._opened()
        start = min(self._position, reader.size)
        wanted = memoryview(buffer).cast("B")[: reader.size - start]
        reader.read([start], [wanted], 0)
        self._position += len(wanted)
        return len(wanted)

    def readall(self) -> bytes:
        rest = bytearray(max(self._opened().size - self._position, 0))
        self.readinto(rest)
        return bytes(rest)

    def close(self) -> None:
        self._reader = None
        super().close()


class EncryptedWriter(io.BufferedIOBase):
    """A file that gets its name when it is closed. If its `with` block raises, it leaves nothing."""

    mode = "wb"

    def __init__(self, path: Name, options: WriteOptions) -> None:
        self._writer: _native.Writer | None = None
        self._lock = threading.Lock()
        self._path = os.fsdecode(path)
        self._position = 0
        self._writer = _native.Writer(os.fsencode(path), for_writing(options))

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        raise io.UnsupportedOperation("an encrypted file is written in order; write to an io.BytesIO first")

    def write(self, buffer: "ReadableBuffer", /) -> int:
        view = memoryview(buffer)
        with self._lock:
            if self._writer is None:
                raise ValueError(_CLOSED)
            if view.nbytes:
                self._writer.append(view.cast("B"))
            self._position += view.nbytes
        return view.nbytes

    def _take(self) -> _native.Writer | None:
        with self._lock:
            writer, self._writer = self._writer, None
        super().close()
        return writer

    def close(self) -> None:
        if writer := self._take():
            writer.finish()

    def abandon(self) -> None:
        """Closes it, and leaves whatever had its name as it was."""
        if writer := self._take():
            writer.abandon()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.abandon()

    def __del__(self) -> None:
        # Nothing shows that all of it was written, and it might replace a file that is whole.
        if self._writer is not None:
            self.abandon()
            warnings.warn(f"{self._path} was never closed, so it was not saved", RuntimeWarning, stacklevel=2)


class _TextWriter(io.TextIOWrapper):
    """A plain TextIOWrapper would save its file even after an exception, and when it is dropped."""

    def __init__(self, writer: EncryptedWriter) -> None:
        self._writer = writer
        super().__init__(cast(BinaryIO, writer), "utf-8", newline="", write_through=True)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._writer.__exit__(kind, error, trace)

    def __del__(self) -> None:
        """The writer's own finalizer abandons it."""


@overload
def open(path: Name, mode: Literal["rb"] = "rb", **options: Unpack[ReadOptions]) -> io.BufferedReader: ...


@overload
def open(path: Name, mode: Literal["wb"], **options: Unpack[WriteOptions]) -> EncryptedWriter: ...


@overload
def open(path: Name, mode: Literal["rt", "wt"], **options: Unpack[WriteOptions]) -> io.TextIOWrapper: ...


def open(path: Name, mode: str = "rb", **options: Unpack[WriteOptions]) -> io.IOBase:
    """Opens an encrypted file. One that is read can seek. One that is written replaces the old one."""
    if mode not in ("rb", "wb", "rt", "wt"):
        raise UsageError(f"the mode must be 'rb' or 'wb', or 'rt' or 'wt' for text, and not {mode!r}")
    if mode.startswith("w"):
        writer = EncryptedWriter(path, options)
        return writer if mode == "wb" else _TextWriter(writer)
    raw = _RawReader(_native.Reader(os.fsencode(path), for_reading(options)))
    reader = io.BufferedReader(raw, _BUFFER_BYTES)
    return reader if mode == "rb" else io.TextIOWrapper(reader, "utf-8-sig")
