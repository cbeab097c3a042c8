"""The files of an encrypted tree or pack, read where they lie."""

import io
import os
import pickle
from collections.abc import Callable
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

from aes_cluster import _file_objects, _native
from aes_cluster._errors import DamagedError, FileError
from aes_cluster._file_objects import EncryptedReader
from aes_cluster._options import KeyOptions, Name, for_reading, with_full_paths
from aes_cluster._readers import OpenArchive

Kind = Literal["folder", "file", "link"]
_KINDS: tuple[Kind, ...] = ("folder", "file", "link")  # in the order of the library's numbers


class Entry(NamedTuple):
    path: str  # from the top folder, for which it is ""
    kind: Kind
    size: int
    mode: int  # the permission bits
    modified_ns: int  # since 1970
    target: str  # of a symbolic link, and otherwise ""


class Archive(OpenArchive):
    """A tree or a pack. Any other encrypted file counts as a folder that holds just that file.

    It opens the envelope and reads the list of entries once. Many threads may use it at once, and so may the
    processes that are forked or spawned with it.
    """

    def __init__(self, path: Name, **options: Unpack[KeyOptions]) -> None:
        self._options = with_full_paths(options)
        self._archive = _native.Archive(os.fsencode(path), for_reading(self._options))
        self.path = str(Path(os.fsdecode(path)).absolute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"aes_cluster.Archive({self.path!r})"

    def close(self) -> None:
        """Files that are open stay so."""
        self._archive = None

    def names(self) -> list[str]:
        """The paths that `open` takes, sorted: those of the files, and of the symbolic links to them."""
        entries = self._entries(range(self._opened().count))
        return sorted(each.path for each in entries if each.kind == "file" or self._leads_to_a_file(each))

    def entry(self, name: Name, *, follow_links: bool = True) -> Entry:
        """Symbolic links are followed only within the archive. The result has the path that they lead to."""
        return self._entries([self._opened().find(os.fsencode(name), follow_links)])[0]

    def entries(self, folder: Name = "") -> list[Entry]:
        """What one folder holds, in the order of the names."""
        archive = self._opened()
        return self._entries(archive.numbers_in(archive.find(os.fsencode(folder), True)))

    @overload
    def open(self, name: Name, mode: Literal["rb"] = "rb") -> EncryptedReader: ...

    @overload
    def open(
        self,
        name: Name,
        mode: Literal["rt"],
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = "",
    ) -> io.TextIOWrapper: ...

    def open(self, name: Name, mode: Any = "rb", **text_options: Any) -> Any:
        """As `aes_cluster.open`, for one of the files."""
        return _file_objects.open(self, mode, member=name, **text_options)

    def __reduce__(self) -> tuple[Callable[..., "Archive"], tuple[object, ...]]:
        """A pickle may be stored or sent anywhere, so only one that starts a child process gets the key."""
        archive = self._opened()
        if get_spawning_popen() is not None:
            return _inherit, (self.path, self._options, archive.key, archive.header)
        if self._options.get("key") is not None:
            raise pickle.PicklingError(f"a pickle of {self!r} would hold its key; open it with key_file=")
        return _reopen, (self.path, self._options)

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        return copy

    def __deepcopy__(self, _memo: object) -> Self:
        return self.__copy__()

    def _entries(self, numbers: range | list[int]) -> list[Entry]:
        return [
            Entry(
                os.fsdecode(path),
                _KINDS[kind],
                size,
                mode,
                seconds * 10**9 + nanoseconds,
                os.fsdecode(target),
            )
            for path, target, kind, mode, size, seconds, nanoseconds in self._opened().entries(numbers)
        ]

    def _leads_to_a_file(self, entry: Entry) -> bool:
        try:
            return entry.kind == "link" and self.entry(entry.path).kind == "file"
        except FileError:
            return False


def _reopen(path: str, options: KeyOptions) -> Archive:
    return Archive(path, **options)


def _inherit(path: str, options: KeyOptions, key: bytes, header: bytes) -> Archive:
    archive = Archive(path, key=key, context=options.get("context"))
    if archive._opened().header != header:
        raise DamagedError(f"{path}: has been updated or replaced since the parent process opened it")
    archive._options = options
    return archive
