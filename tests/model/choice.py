"""Which files a job is to take: its list and its patterns."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from changes import CACHE
from snapshot import Snapshot, folders_above, is_within
from world import Words, World

# What each pattern means in a .gitignore, given the names in a path.
PATTERNS: dict[str, Callable[[list[str]], bool]] = {
    "*.tmp": lambda names: any(name.endswith(".tmp") for name in names),
    f"{CACHE}/": lambda names: CACHE in names,
    "b": lambda names: "b" in names,
    "/a": lambda names: names[0] == "a",
    "/*/c": lambda names: names[1:2] == ["c"],
}


@dataclass(frozen=True)
class Choice:
    listed: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()

    def takes(self, path: str) -> bool:
        """The folders that lead to a listed path are taken too."""
        if any(PATTERNS[pattern](path.split("/")) for pattern in self.patterns):
            return False
        return not self.listed or any(is_within(path, p) or is_within(p, path) for p in self.listed)

    def of(self, snapshot: Snapshot) -> Snapshot:
        return {p: entry for p, entry in snapshot.items() if self.takes(p) and entry.kind != "special"}

    def options(self, world: World) -> Words:
        words: Words = [word for pattern in self.patterns for word in ("--exclude", pattern)]
        if self.listed:
            (world.folder / "list").write_bytes(b"".join(os.fsencode(path) + b"\0" for path in self.listed))
            world.note("$", "printf", r"%s\0", *self.listed)
            world.transcript[-1] += " >list"
            words += ["--files-from", "list"]
        return words


def choose(world: World, source: Snapshot, more_paths: tuple[str, ...] = ()) -> Choice:
    """A list names paths of `source`, and may name `more_paths`, which are not there."""
    random = world.random
    patterns = tuple(random.sample(list(PATTERNS), random.choice([1, 2]))) if random.random() < 0.2 else ()
    if random.random() < 0.8:
        return Choice(patterns=patterns)
    unlisted = Choice(patterns=patterns)
    paths = [path for path in unlisted.of(source) if path]
    for path in more_paths:
        is_reachable = all(source[p].kind == "folder" for p in folders_above(path) if p in source)
        if is_reachable and unlisted.takes(path):
            paths.append(path)
    picked = random.sample(paths, min(len(paths), random.randint(1, 4)))
    # A list that names both a folder and some of what is in it is ambiguous.
    return Choice(tuple(path for path in picked if not set(folders_above(path)) & set(picked)), patterns)
