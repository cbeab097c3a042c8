"""An archive as a file system of fsspec, for URLs such as aescluster://run-1/a.csv::data.tar.enc."""

import datetime
import posixpath
from collections.abc import Callable
from typing import Any, NoReturn, Unpack

from fsspec import AbstractFileSystem

from aes_cluster._archive import Archive, Entry
from aes_cluster._errors import FileError, UsageError
from aes_cluster._file_objects import EncryptedReader
from aes_cluster._options import KeyOptions, Name

__all__ = ["ArchiveFileSystem"]

_TYPES = {"folder": "directory", "file": "file", "link": "other"}


class ArchiveFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """It only reads. `fo` is the path of a tree or a pack, or an Archive that is open."""

    protocol = "aescluster"
    cachable = False  # an instance that was kept would go on showing an archive that has been replaced

    def __init__(
        self,
        fo: Name | Archive | None = None,
        target_protocol: str | None = None,
        target_options: object = None,
        **options: Unpack[KeyOptions],
    ) -> None:
        if target_protocol not in (None, "file", "local"):
            raise UsageError(
                f"an archive is read from a path, and not over {target_protocol}; mount that, or copy it here"
            )
        if fo is None:
            raise UsageError("no archive is named; write aescluster://FILE::ARCHIVE, or give fo=")
        super().__init__()
        self.archive = fo if isinstance(fo, Archive) else Archive(fo, **options)

    def __reduce__(self) -> tuple[Callable[..., "ArchiveFileSystem"], tuple[Archive]]:
        return type(self), (self.archive,)

    def to_dict(self, **arguments: Any) -> Any:
        if self.archive._options.get("key") is not None:
            raise UsageError("this would hold the archive's key; give it key_file= in place of key=")
        return super().to_dict(**arguments)

    def _refuse_change(self, *_: object, **__: object) -> NoReturn:
        raise UsageError("an archive can only be read; to change a tree, run aes_cluster --update")

    mkdir = makedirs = rmdir = _rm = cp_file = _refuse_change

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return super()._strip_protocol(path).lstrip("/")

    def info(self, path: str, **_: object) -> dict[str, Any]:
        path = self._strip_protocol(path)
        return self._info(path, self.archive.entry(path))

    def ls(self, path: str, detail: bool = True, **_: object) -> list[Any]:
        path = self._strip_protocol(path)
        own = self.archive.entry(path)
        if own.kind == "folder":
            found = [
                self._info(posixpath.join(path, posixpath.basename(each.path)), self._as_listed(each))
                for each in self.archive.entries(path)
            ]
        else:
            found = [self._info(path, own)]
        return found if detail else [each["name"] for each in found]

    def modified(self, path: str) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self.info(path)["mtime"], datetime.UTC)

    def _open(self, path: str, mode: str = "rb", **_: object) -> EncryptedReader:
        if mode != "rb":
            self._refuse_change()
        return self.archive.open(self._strip_protocol(path))

    def _as_listed(self, entry: Entry) -> Entry:
        """A link to a file counts as that file. One to a folder does not, since a walk might never end."""
        try:
            target = self.archive.entry(entry.path) if entry.kind == "link" else entry
        except FileError:
            return entry
        return target if target.kind == "file" else entry

    def _info(self, name: str, entry: Entry) -> dict[str, Any]:
        # Caches take a file's identity from all of this, so it names the archive too.
        return {
            "name": name,
            "type": _TYPES[entry.kind],
            "size": entry.size,
            "mode": entry.mode,
            "mtime": entry.modified_ns / 1e9,
            "archive": self.archive._opened().header.hex(),
        }
