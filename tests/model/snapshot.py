"""What a folder holds, read without the program's help, and how much of that each kind of archive keeps."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

ACL = "system.posix_acl_access"
KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@dataclass(frozen=True)
class Entry:
    kind: str  # file, folder, link or special
    contents: str  # a file's size and digest, or a link's target
    mode: int
    modified_ns: int
    owner: tuple[int, int] | None = None
    attributes: tuple[tuple[str, bytes], ...] = ()  # ACLs are among them
    inode: int = 0  # see with_numbered_inodes
    has_holes: bool = False

    def __str__(self) -> str:
        extras = [f"{f.name}={getattr(self, f.name)}" for f in fields(self)[4:] if getattr(self, f.name)]
        return " ".join([self.kind, repr(self.contents), f"{self.mode:04o}", str(self.modified_ns), *extras])


# The keys are paths within the folder, which itself is "".
Snapshot = dict[str, Entry]


def folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def is_within(path: str, folder: str) -> bool:
    return path == folder or folder in folders_above(path)


def read_entry(path: Path) -> Entry:
    status = path.lstat()
    kind = KINDS.get(stat.S_IFMT(status.st_mode), "special")
    contents = str(path.readlink()) if kind == "link" else ""
    if kind == "file":
        contents = f"{status.st_size}:{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    names = os.listxattr(path) if kind in ("file", "folder") else []
    return Entry(
        kind,
        contents,
        stat.S_IMODE(status.st_mode),
        status.st_mtime_ns,
        (status.st_uid, status.st_gid),
        tuple((name, os.getxattr(path, name)) for name in sorted(names) if not name.startswith("security.")),
        status.st_ino if kind == "file" else 0,
        kind == "file" and status.st_size - 512 * status.st_blocks > 100_000,
    )


def take_snapshot(root: Path) -> Snapshot:
    """It is empty if there is no such folder."""
    snapshot: Snapshot = {}
    waiting = [""] if root.exists() else []
    while waiting:
        path = waiting.pop()
        snapshot[path] = read_entry(root / path)
        if snapshot[path].kind == "folder":
            waiting += [str(Path(path, child.name)) for child in (root / path).iterdir()]
    return dict(sorted(snapshot.items()))


def with_numbered_inodes(snapshot: Snapshot) -> Snapshot:
    """Numbers the inodes in the order of their paths, so that folders with the same hard links are equal."""
    numbers = {0: 0}
    return {p: replace(e, inode=numbers.setdefault(e.inode, len(numbers))) for p, e in snapshot.items()}


def mode_without_acl(entry: Entry) -> int:
    """The rule in docs/security.md, for ACLs whose named users have every right that the mask allows."""
    acl = dict(entry.attributes).get(ACL)
    if acl is None:
        return entry.mode
    # After a version of 4 bytes, each rule has 8: its tag is in the first, and its rights in the third.
    owning_group = next(acl[start + 2] for start in range(4, len(acl), 8) if acl[start] == 4)
    mask = entry.mode >> 3 & 7
    return entry.mode & (0o7700 | (owning_group & mask) << 3 | mask)


def as_a_tree_keeps(snapshot: Snapshot) -> Snapshot:
    return {p: Entry(e.kind, e.contents, mode_without_acl(e), e.modified_ns) for p, e in snapshot.items()}


def as_a_strangers_pack_keeps(snapshot: Snapshot) -> Snapshot:
    return {
        path: replace(
            entry,
            mode=mode_without_acl(entry),
            owner=None,
            attributes=tuple(pair for pair in entry.attributes if pair[0].startswith("user.")),
        )
        for path, entry in with_numbered_inodes(snapshot).items()
    }
