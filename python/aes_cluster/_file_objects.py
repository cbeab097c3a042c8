"""An encrypted file as one of Python's own."""

import codecs
import errno
import io
import os
import secrets
import sys
import threading
import warnings
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, Unpack, cast, overload

from aes_cluster import _native
from aes_cluster._errors import Error, UsageError
from aes_cluster._options import Name, ReadOptions, WriteOptions, for_writing
from aes_cluster._readers import OpenArchive, Source, open_reader

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

_BUFFER_BYTES = 64 * 1024
_LONGEST_STEM_BYTES = 200  # leaves room in a name for ".unclosed-ID.key.age"
_CLOSED = "I/O operation on closed file"


def check_end(reader: _native.Reader) -> None:
    """Raises unless the file ends where its size says."""
    reader.read([reader.size], [bytearray()], 0)


class _RawReader(io.RawIOBase):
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

    def close(self) -> None:
        self._reader = None
        super().close()


class EncryptedReader(io.BufferedIOBase):
    """A file that can seek, and gives only bytes that have been authenticated."""

    # Some libraries would open a `name` instead, and find ciphertext. And NumPy before 1.24.4 takes any
    # io.BufferedReader for a file with a descriptor, so this only holds one.
    mode = "rb"

    def __init__(self, reader: _native.Reader) -> None:
        self.size = reader.size
        self._buffered = io.BufferedReader(_RawReader(reader), _BUFFER_BYTES)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._buffered.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return self._buffered.seek(offset, whence)

    def read(self, size: int | None = -1, /) -> bytes:
        # Given a size, the buffer reads straight into its result. The extra byte makes it check the end.
        if size is None or size < 0:
            size = max(self.size - self.tell(), 0) + 1
        return self._buffered.read(size)

    def read1(self, size: int = -1, /) -> bytes:
        return self._buffered.read1(size)

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        return self._buffered.readinto(buffer)

    def readline(self, size: int | None = -1, /) -> bytes:
        return self._buffered.readline(size)

    def peek(self, size: int = 0, /) -> bytes:
        return self._buffered.peek(size)

    def close(self) -> None:
        self._buffered.close()
        super().close()


def _unclosed_name(path: Name) -> bytes:
    whole = Path(os.fsdecode(path)).absolute()
    stem = os.fsencode(whole.name)[:_LONGEST_STEM_BYTES]
    return b"%b/%b.unclosed-%b" % (bytes(whole.parent), stem, secrets.token_hex(4).encode())


class EncryptedWriter(io.BufferedIOBase):
    """A file that gets its name only when its writer has shown that it is whole.

    That is when its `with` block ends without an exception or, if it has none, when it is closed. After an
    exception in the block it leaves nothing. Where there is doubt, it is kept as NAME.unclosed-ID.
    """

    mode = "wb"

    def __init__(self, path: Name, options: WriteOptions) -> None:
        self._writer: _native.Writer | None = None
        self._lock = threading.Lock()
        self._path = os.fsdecode(path)
        self._unclosed_name = _unclosed_name(path)
        self._process = os.getpid()
        self._position = 0
        self._open_blocks = 0
        self._wrapper_was_dropped = False
        # The file may be written while an exception is handled, as a last checkpoint is.
        self._earlier_exception = sys.exception()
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
            if self._writer is None or self.closed:
                raise ValueError(_CLOSED)
            if view.nbytes:
                self._writer.append(view.cast("B"))
            self._position += view.nbytes
        return view.nbytes

    def close(self) -> None:
        # A wrapper closes its file whatever has happened, so this call alone proves little.
        exception = sys.exception()
        if self._open_blocks:
            super().close()
        elif self._wrapper_was_dropped:
            self._set_aside("was never closed")
        elif exception is not None and exception is not self._earlier_exception:
            self._set_aside(f"was closed while {type(exception).__name__} was being handled")
        else:
            self._publish()

    def abandon(self) -> None:
        """Closes it, and leaves whatever had its name as it was."""
        if writer := self._take():
            writer.abandon()

    def __enter__(self) -> Self:
        super().__enter__()
        self._open_blocks += 1
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._open_blocks -= 1
        if kind is None:
            super().close() if self._open_blocks else self._publish()
        elif issubclass(kind, SystemExit | GeneratorExit):  # the program may still report success
            self._set_aside(f"was left by {kind.__name__}")
        else:
            self.abandon()

    def __del__(self) -> None:
        if self._writer is not None:
            self._set_aside("was never closed")

    def _dealloc_warn(self, _wrapper: object) -> None:
        """The wrappers of `io` call this before they close a file only because they are being collected."""
        self._wrapper_was_dropped = True

    def _take(self) -> _native.Writer | None:
        with self._lock:
            writer, self._writer = self._writer, None
        self._earlier_exception = None
        super().close()
        return writer

    def _publish(self) -> None:
        if writer := self._take():
            writer.finish()

    def _set_aside(self, cause: str) -> None:
        writer = self._take()
        if writer is None or self._process != os.getpid():  # a forked child leaves the file to its parent
            return
        try:
            writer.finish_as(self._unclosed_name)
            outcome = f"What was written is in {os.fsdecode(self._unclosed_name)}; rename that if it is whole"
        except Error as error:
            outcome = f"What was written could not be kept either: {error}"
        warnings.warn(f"{self._path} {cause}, so it was not saved. {outcome}", RuntimeWarning, stacklevel=3)


class _TextWriter(io.TextIOWrapper):
    """Its `with` block counts as that of its file."""

    def __init__(
        self, writer: EncryptedWriter, encoding: str, errors: str | None, newline: str | None
    ) -> None:
        self._writer = writer
        super().__init__(cast(BinaryIO, writer), encoding, errors, newline, write_through=True)
        # Python leaves out their byte-order mark where a file cannot seek, and then cannot read the text.
        if codecs.lookup(encoding).name in ("utf-16", "utf-32"):
            writer.write("".encode(encoding))

    def __enter__(self) -> Self:
        self._writer.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._writer.__exit__(kind, error, trace)

    def __del__(self) -> None:
        """The writer's own finalizer sets it aside, unless the caller still has that as `buffer`."""


@overload
def open(path: Source, mode: Literal["rb"] = "rb", **options: Unpack[ReadOptions]) -> EncryptedReader: ...


@overload
def open(path: Name, mode: Literal["wb"], **options: Unpack[WriteOptions]) -> EncryptedWriter: ...


@overload
def open(
    path: Source,
    mode: Literal["rt"],
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = "",
    **options: Unpack[ReadOptions],
) -> io.TextIOWrapper: ...


@overload
def open(
    path: Name,
    mode: Literal["wt"],
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = "",
    **options: Unpack[WriteOptions],
) -> io.TextIOWrapper: ...


def open(
    path: Source,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = "",
    **options: Any,
) -> io.IOBase:
    """Opens an encrypted file. One that is read can seek. One that is written replaces the old one.

    By default text is UTF-8, and its line ends are not translated, so it comes back as it was written.
    """
    if mode not in ("rb", "wb", "rt", "wt"):
        raise UsageError(f"the mode must be 'rb' or 'wb', or 'rt' or 'wt' for text, and not {mode!r}")
    if mode.endswith("b") and (encoding is not None or errors is not None or newline):
        raise UsageError("encoding, errors and newline are for text; use the mode 'rt' or 'wt'")
    encoding = "utf-8" if encoding is None else encoding
    io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)  # it refuses bad ones before a file is begun
    if mode.startswith("w"):
        if isinstance(path, OpenArchive) or "member" in options:
            raise UsageError("an archive can only be read; to change a tree, run aes_cluster --update")
        writer = EncryptedWriter(path, cast(WriteOptions, options))
        return writer if mode == "wb" else _TextWriter(writer, encoding, errors, newline)
    reader = EncryptedReader(open_reader(path, cast(ReadOptions, options)))
    return reader if mode == "rb" else io.TextIOWrapper(cast(BinaryIO, reader), encoding, errors, newline)
