"""The files of an encrypted tree or pack, read where they lie."""

import io
import os
from collections.abc import Callable
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

from aes_cluster import _file_objects, _native
from aes_cluster._errors import DamagedError, FileError
from aes_cluster._file_objects import EncryptedReader
from aes_cluster._options import KeyOptions, Name, check_may_be_pickled, for_reading, with_full_paths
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
        self._header = self._archive.header
        self._to_open_with: KeyOptions | None = None
        self.path = str(Path(os.fsdecode(path)).absolute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"aes_cluster.Archive({self.path!r})"

    def close(self) -> None:
        """Files that are open stay so."""
        self._archive = self._to_open_with = None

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
            with_key: KeyOptions = {"key": archive.key, "context": self._options.get("context")}
            return _unpickle, (self.path, self._header, self._options, with_key)
        check_may_be_pickled(self._options, repr(self))
        return _unpickle, (self.path, self._header, self._options, self._options)

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        return copy

    def __deepcopy__(self, _memo: object) -> Self:
        return self.__copy__()

    def _opened(self) -> _native.Archive:
        if (options := self._to_open_with) is not None:
            archive = _native.Archive(os.fsencode(self.path), for_reading(options))
            if archive.header != self._header:
                raise DamagedError(f"{self.path}: has been updated or replaced since it was first opened")
            self._archive, self._to_open_with = archive, None
        return super()._opened()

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


def _unpickle(path: str, header: bytes, options: KeyOptions, to_open_with: KeyOptions) -> Archive:
    """It is opened at its first use. A failure here would end a pool's worker, and lose its task."""
    archive = object.__new__(Archive)
    archive.path, archive._header, archive._options = path, header, options
    archive._archive, archive._to_open_with = None, to_open_with
    return archive
