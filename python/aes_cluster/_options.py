"""The keywords that choose a key. They are the program's options of the same names."""

import os
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, TypeVar, cast

from aes_cluster import _native
from aes_cluster._errors import UsageError

Name: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class KeyOptions(TypedDict, total=False):
    key: bytes | None  # 16 or 32 bytes, in place of a key file
    key_file: Name | None  # default: $AES_CLUSTER_KEY_FILE, or else ~/.config/aes_cluster/key
    context: str | bytes | None
    identity: Name | Iterable[Name] | None
    envelope: Name | None
    backend: Literal["mmap", "pread"]  # safetensors has it; here it changes nothing


class ReadOptions(KeyOptions, total=False):
    member: Name | None  # a file within a tree or a pack


class WriteOptions(KeyOptions, total=False):
    recipient: str | Iterable[str] | None
    recipients_file: Name | Iterable[Name] | None
    passphrase: bool  # age asks for it on the terminal
    sync: bool  # default: True, which waits for the disk


Options = TypeVar("Options", bound=KeyOptions)


def _name(keyword: str, value: Name | None) -> bytes:
    # To the library an empty name means none, which would quietly choose another key.
    if value is not None and not os.fspath(value):
        raise UsageError(f"{keyword} is empty")
    return b"" if value is None else os.fsencode(value)


def _names(keyword: str, value: Name | Iterable[Name] | None) -> list[bytes]:
    if value is None:
        return []
    names = [value] if isinstance(value, str | bytes | os.PathLike) else list(value)
    if not names:
        raise UsageError(f"{keyword} is empty")
    return [_name(keyword, name) for name in names]


def _check_keywords(options: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(options) - set(known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def for_writing(options: WriteOptions) -> _native.Options:
    _check_keywords(options, WriteOptions.__annotations__)
    key = options.get("key")
    if key is not None and not isinstance(key, bytes):
        raise TypeError("key must be bytes; for the name of a file, use key_file")
    if (
        isinstance(name := options.get("key_file"), bytes)
        and len(name) in (16, 32)
        and not name.isascii()
        and not os.access(name.replace(b"\0", b""), os.F_OK)
    ):
        raise UsageError("key_file names no file, and looks like the key itself; for that, use key=")
    if not isinstance(options.get("passphrase", False), bool):
        raise TypeError("passphrase must be True or False; age asks for the words on the terminal")
    if not isinstance(options.get("sync", True), bool):
        raise TypeError("sync must be True or False")
    if options.get("backend", "mmap") not in ("mmap", "pread"):
        raise UsageError("backend must be 'mmap' or 'pread'; a tensor's device decides where the cipher runs")
    return _native.Options(
        key=key,
        key_file=_name("key_file", options.get("key_file")),
        context=os.fsencode(options.get("context") or b""),
        envelope=_name("envelope", options.get("envelope")),
        identities=_names("identity", options.get("identity")),
        recipients=_names("recipient", options.get("recipient")),
        recipients_files=_names("recipients_file", options.get("recipients_file")),
        passphrase=options.get("passphrase", False),
        sync=options.get("sync", True),
    )


def for_reading(options: KeyOptions) -> _native.Options:
    _check_keywords(options, KeyOptions.__annotations__)
    return for_writing(cast(WriteOptions, options))


def reusable(options: Options) -> Options:
    """An iterator, such as that of `Path.glob`, would give its names only once."""
    kept = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    return cast(Options, kept)


def with_full_paths(options: KeyOptions) -> KeyOptions:
    """For options that may be used again, from another working folder."""

    def full(path: bytes) -> Path:
        return Path(os.fsdecode(path)).absolute()

    kept = reusable(options)
    for_reading(kept)  # which refuses what is wrong with them
    if key_file := _name("key_file", kept.get("key_file")):
        kept["key_file"] = full(key_file)
    if envelope := _name("envelope", kept.get("envelope")):
        kept["envelope"] = full(envelope)
    if identities := _names("identity", kept.get("identity")):
        kept["identity"] = [full(path) for path in identities]
    return kept


def check_may_be_pickled(options: KeyOptions, holder: str) -> None:
    """A pickle may be stored or sent anywhere."""
    if options.get("key") is not None:
        raise pickle.PicklingError(
            f"a pickle of {holder} would hold its key; give it key_file= in place of key="
        )
