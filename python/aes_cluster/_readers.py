"""Finds the plaintext that a call names: a file's own, or that of a member of an archive."""

import os
from pathlib import Path
from typing import TypeAlias, cast

from aes_cluster import _native
from aes_cluster._errors import UsageError
from aes_cluster._options import KeyOptions, Name, ReadOptions, for_reading


class OpenArchive:
    """The part of an Archive that the other calls need."""

    path: str
    _archive: _native.Archive | None

    def _opened(self) -> _native.Archive:
        if self._archive is None:
            raise UsageError(f"{self.path}: is closed")
        return self._archive


Source: TypeAlias = Name | OpenArchive


def name_of(source: Source, member: Name | None) -> str:
    """What errors call it."""
    whole = source.path if isinstance(source, OpenArchive) else os.fsdecode(source)
    return whole if member is None else f"{whole}: {os.fsdecode(member)}"


def open_member(archive: _native.Archive, member: Name) -> _native.Reader:
    return archive.reader(archive.find(os.fsencode(member), True))


def open_reader(source: Source, options: ReadOptions) -> _native.Reader:
    member = options.get("member")
    keys = cast(KeyOptions, {keyword: value for keyword, value in options.items() if keyword != "member"})
    if isinstance(source, OpenArchive):
        if member is None:
            raise UsageError(f"{source.path}: is an archive; name one of its files with member=")
        if keys:
            raise UsageError(f"an Archive has its key already, so it takes no {next(iter(keys))}=")
        return open_member(source._opened(), member)
    path = os.fsencode(source)
    if member is not None:
        return open_member(_native.Archive(path, for_reading(keys)), member)
    try:
        return _native.open_file(path, for_reading(keys))
    except UsageError as error:
        if Path(os.fsdecode(path)).is_dir():
            error.hint += "; for a file of an encrypted tree, add member="
        raise
