"""The program's failures, as exceptions. Each has the program's message, and its hint."""

import errno
import os
import warnings


class Error(Exception):
    """The base of the others. As itself, it is a failure of the GPU, or a file that is busy."""

    hint = ""

    def __str__(self) -> str:
        return f"{self.args[0]}\nhint: {self.hint}" if self.hint else str(self.args[0])


class UsageError(Error, ValueError):
    """An argument or a key file is wrong."""


class WrongKeyError(Error):
    """The key or the context is wrong, the envelope is missing, or the file's header is damaged."""


class DamagedError(Error):
    """The file fails authentication, is truncated, or changed while it was being read."""


class SafetensorError(Error):
    """The plaintext is no safetensors file, or a tensor's name or type will not do."""


class FileError(Error, OSError):
    """The system refused a call. For the usual causes, it is also a FileNotFoundError, and so on."""

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args, {**self.__dict__, "errno": self.errno}


class _NotFoundError(FileError, FileNotFoundError):
    pass


class _PermissionError(FileError, PermissionError):
    pass


class _ExistsError(FileError, FileExistsError):
    pass


class _IsAFolderError(FileError, IsADirectoryError):
    pass


class _NotAFolderError(FileError, NotADirectoryError):
    pass


class KeyWarning(UserWarning):
    """What the program would warn of, such as a new default key that must be backed up."""


_BY_CAUSE = {
    errno.ENOENT: _NotFoundError,
    errno.EACCES: _PermissionError,
    errno.EPERM: _PermissionError,
    errno.EEXIST: _ExistsError,
    errno.EISDIR: _IsAFolderError,
    errno.ENOTDIR: _NotAFolderError,
}
_BY_STATUS = {2: UsageError, 3: WrongKeyError, 4: DamagedError}


def error_from(status: int, message: bytes, hint: bytes, cause: int) -> Error:
    """The exception for a failed call of the C library."""
    kind = _BY_STATUS.get(status) or (_BY_CAUSE.get(cause, FileError) if cause else Error)
    error: Error = kind(os.fsdecode(message))
    error.hint = os.fsdecode(hint)
    if isinstance(error, OSError):
        error.errno = cause
    return error


def warn(message: bytes) -> None:
    warnings.warn(os.fsdecode(message).removeprefix("warning: "), KeyWarning, stacklevel=4)
