"""Random changes to the plaintext folder. To add one, write a method and give it a weight in WEIGHTS."""

import contextlib
import os
import stat
from pathlib import Path

from snapshot import is_within, take_snapshot
from world import World, remove

# There are few names, sizes and times, so that they often meet again.
PLAIN_NAMES = ["a", "b", "c", "d", "e", "A", "x.tmp"]
ODD_NAMES = [" ", "a ", "-n", "*", ".x", "new\nline", "back\\slash"]
ODD_NAMES += ["é", "e\u0301", "é" * 120, os.fsdecode(b"not utf-8 \xe9")]
SIZES = [0, 1, 100, 100, 100, 100, 16383, 16384, 16385, 50_000]
LARGE_SIZE = 2**20 + 5  # a tree's files above 1 MiB take another way through the program
SLAB = 2**23  # compression takes this much of a file at a time
SIZES_OF_SEVERAL_SLABS = [SLAB, SLAB + 1, 2 * SLAB + 70_000]
TIMES_NS = [0, 10**18, 10**18, 10**18 + 1, 1_700_000_000_123_456_789]
# Only folders have this name, so that a pattern for folders means the same in the input and in the tree.
CACHE = "cache"


class Changes:
    """One change. A method that finds nothing to work on raises IndexError, as random.choice does."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.random = world.random
        self.entries = take_snapshot(world.data)

    def pick(self, *kinds: str) -> Path:
        paths = [path for path, entry in self.entries.items() if path and entry.kind in kinds]
        return self.world.data / self.random.choice(paths)

    def free_name(self, *more_names: str, outside: Path | None = None) -> Path:
        folders = [self.world.data / p for p, e in self.entries.items() if e.kind == "folder"]
        folders = [f for f in folders if not (outside and f.is_relative_to(outside)) and len(str(f)) < 400]
        folder = self.random.choice(folders)
        names = ODD_NAMES if self.random.random() < 0.25 else [*PLAIN_NAMES, *more_names]
        return self.random.choice([folder / name for name in names if not os.path.lexists(folder / name)])

    def note(self, action: str, *words: object) -> None:
        self.world.note(f"# {action}", *words)

    def repetitive_bytes(self, size: int) -> bytes:
        """Each stretch repeats a pattern of its own, so stretches that changed places would show."""
        stretch = 300_000
        patterns = [self.random.randbytes(min(size // 10 + 1, 3000)) for _ in range(0, size, stretch)]
        return b"".join(pattern * (min(size, stretch) // len(pattern) + 1) for pattern in patterns)[:size]

    def write(self, path: Path) -> None:
        (sizes,) = self.random.choices([SIZES, [LARGE_SIZE], SIZES_OF_SEVERAL_SLABS], [94, 4, 2])
        size = self.random.choice(sizes)
        shrinks = self.random.random() < (0.9 if size >= SLAB else 0.6)
        path.write_bytes(self.repetitive_bytes(size) if shrinks else self.random.randbytes(size))
        self.note("write repetitive bytes to" if shrinks else "write random bytes to", path, size)
        if self.random.random() < 0.8:
            self.set_time(path)

    def set_time(self, path: Path | None = None) -> None:
        path = path or self.pick("file", "folder", "link")
        time = self.random.choice(TIMES_NS)
        os.utime(path, ns=(time, time), follow_symlinks=False)
        self.note("set the time of", path, time)

    def add_file(self, path: Path | None = None) -> None:
        self.write(path or self.free_name("a.enc.enc"))

    def add_folder(self, path: Path | None = None) -> None:
        path = path or self.free_name(CACHE)
        path.mkdir()
        self.note("mkdir", path)
        for name in self.random.sample(PLAIN_NAMES, self.random.randrange(3)):
            self.write(path / name)

    def add_link(self, path: Path | None = None) -> None:
        path = path or self.free_name()
        target = self.random.choice([*PLAIN_NAMES, "..", "../a", "nowhere/" * 20, "\udcff"])
        path.symlink_to(target)
        self.note("ln -s", target, path)

    def add_special(self, path: Path | None = None) -> None:
        path = path or self.free_name()
        kind = self.random.choice([stat.S_IFIFO, stat.S_IFSOCK])
        os.mknod(path, kind | 0o600)
        self.note("make a", "pipe" if kind == stat.S_IFIFO else "socket", path)

    def add_hard_link(self) -> None:
        target, path = self.pick("file"), self.free_name()
        path.hardlink_to(target)
        self.note("ln", target, path)

    def add_holes(self) -> None:
        path = self.free_name()
        size = self.random.choice([400_000, 3 * 2**19])
        starts = self.random.sample([0, 200_000, size - 100], self.random.randrange(4))
        with path.open("wb") as file:
            file.truncate(size)
            for start in starts:
                file.seek(start)
                file.write(self.random.randbytes(100))
        self.note("write with holes (name, size, places of data):", path, size, *starts)

    def add_twins(self) -> None:
        """Makes two folders whose files differ only in their contents and inode numbers."""
        first = self.free_name()
        twins = [first, first.with_name(first.name + "2")]
        if os.path.lexists(twins[1]):
            return
        for folder in twins:
            folder.mkdir()
            (folder / "a").write_bytes(self.random.randbytes(100))
        for folder in twins * 2:  # within one tick of the clock, so that the ctimes are equal too
            os.utime(folder / "a", ns=(10**18, 10**18))
        self.note("make twin folders", *twins)

    def swap_twins(self) -> None:
        first = self.random.choice([path for path in self.entries if path and path + "2" in self.entries])
        self.exchange(self.world.data / first, self.world.data / (first + "2"))

    def swap(self) -> None:
        kind = self.random.choice(["file", "folder", "folder"])
        one, other = self.pick(kind), self.pick(kind)
        if not is_within(str(one), str(other)) and not is_within(str(other), str(one)):
            self.exchange(one, other)

    def exchange(self, one: Path, other: Path) -> None:
        aside = one.rename(self.world.folder / "aside")
        other.rename(one)
        aside.rename(other)
        self.note("swap", one, other)

    def rename(self) -> None:
        path = self.pick("file", "folder", "link")
        self.note("mv", path, path.rename(self.free_name(outside=path)))

    def overwrite(self) -> None:
        self.write(self.pick("file"))

    def rewrite_in_secret(self) -> None:
        """Changes a few bytes of a file, and neither its size nor its time."""
        path = self.pick("file")
        status = path.stat()
        with path.open("r+b") as file:
            start = file.seek(self.random.choice(range(status.st_size)))
            file.write(self.random.randbytes(min(8, status.st_size - start)))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.note("rewrite, keeping size and time", path)

    def delete(self) -> None:
        path = self.pick("file", "folder", "link", "special")
        remove(path)
        self.note("rm -r", path)

    def delete_most(self) -> None:
        for path in self.entries:
            if path and "/" not in path and self.random.random() < 0.7:
                remove(self.world.data / path)
                self.note("rm -r", self.world.data / path)

    def change_kind(self) -> None:
        path = self.pick("file", "folder", "link", "special")
        if path.name != CACHE:
            remove(path)
            self.note("rm -r", path)
            self.random.choice([self.add_file, self.add_folder, self.add_link, self.add_special])(path)

    def set_mode(self) -> None:
        path = self.pick("file", "folder")
        mode = self.random.choice([0o700, 0o750, 0o775] if path.is_dir() else [0o600, 0o640, 0o664, 0o755])
        path.chmod(mode)
        self.note("chmod", f"{mode:o}", path)

    def set_owner(self) -> None:
        if os.geteuid() == 0:
            path, number = self.pick("file", "folder", "link"), self.random.choice([0, 1234, 3_000_000])
            os.lchown(path, number, number)
            self.note("chown -h", f"{number}:{number}", path)

    def set_attribute(self) -> None:
        path, name = self.pick("file", "folder"), self.random.choice(["user.a", "user.é =%"])
        os.setxattr(path, name, self.random.randbytes(self.random.choice([0, 1, 200])))
        self.note("set the attribute", name, "of", path)

    def set_acl(self) -> None:
        path = self.pick("file", "folder")
        rule = self.random.choice(["u:1234:rwx", "d:u:1234:rwx"] if path.is_dir() else ["u:1234:rwx"])
        self.world.tool("setfacl", "-m", rule, path)


WEIGHTS = {
    Changes.add_file: 8,
    Changes.add_folder: 4,
    Changes.add_link: 2,
    Changes.add_special: 0.5,
    Changes.add_hard_link: 2,
    Changes.add_holes: 1,
    Changes.add_twins: 1,
    Changes.swap_twins: 4,
    Changes.swap: 3,
    Changes.rename: 4,
    Changes.overwrite: 4,
    Changes.rewrite_in_secret: 5,
    Changes.delete: 6,
    Changes.delete_most: 0.5,
    Changes.change_kind: 2,
    Changes.set_time: 2,
    Changes.set_mode: 2,
    Changes.set_owner: 1,
    Changes.set_attribute: 2,
    Changes.set_acl: 2,
}


def change(world: World, times: int) -> None:
    for method in world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=times):
        with contextlib.suppress(IndexError):
            method(Changes(world))
            world.counts["changes"][method.__name__] += 1


def populate(world: World) -> None:
    world.data.mkdir()
    for method in [Changes.add_folder, Changes.add_twins, *[Changes.add_file] * 3]:
        with contextlib.suppress(IndexError):
            method(Changes(world))
    change(world, 8)
