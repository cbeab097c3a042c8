"""A tree or a pack on the disk, together with what the model says that it holds."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from forecast import States, check_allowed, either, exactly
from snapshot import Snapshot, as_a_strangers_pack_keeps, as_a_tree_keeps, take_snapshot, with_numbered_inodes
from world import Fault, Words, World, remove

from keys import Key

CAN_MOUNT = os.access("/dev/fuse", os.W_OK) and shutil.which("fusermount3") is not None


@dataclass(frozen=True)
class Archive:
    path: Path
    key: Key
    # For a pack this has all the metadata, of which its key decides how much comes back.
    contents: Snapshot
    is_pack: bool = False
    is_incomplete: bool = False

    def in_folder(self, folder: Path) -> "Archive":
        return replace(self, path=folder / self.path.name)

    def as_input(self) -> Words:
        return ["--input", self.path, *self.key.to_open()]

    def to_restore(self, output: Path) -> Words:
        return ["decrypt", *self.as_input(), *(["--unpack"] if self.is_pack else []), "--output", output]

    def check_restored(self, folder: Path, what: str, may_fill_holes: bool = False) -> None:
        keep = as_a_tree_keeps
        if self.is_pack:
            keep = as_a_strangers_pack_keeps if self.key.has_envelope else with_numbered_inodes
        expected = keep(self.contents)
        filled = {p: replace(e, has_holes=False) for p, e in expected.items()} if may_fill_holes else expected
        check_allowed(keep(take_snapshot(folder)), either(exactly(expected), exactly(filled)), what)

    def restore(self, world: World, what: str, may_be_incomplete: bool) -> tuple[Path, bool]:
        """Returns the restored folder, and whether it is incomplete."""
        output = empty_folder(world, "check") / "restored"
        code = world.run(world.program, *self.to_restore(output), "--quiet", "--no-sync").code
        world.counts["checks"]["pack" if self.is_pack else "tree"] += 1
        if code != 0 and not (code == 4 and may_be_incomplete):
            raise Fault(f"{what} does not decrypt")
        return output, code != 0

    def check(self, world: World, what: str) -> None:
        self.check_restored(self.restore(world, what, self.is_incomplete)[0], what)
        if CAN_MOUNT and not self.is_incomplete and world.random.random() < 0.3:
            self.check_mounted(world, what)

    def check_mounted(self, world: World, what: str) -> None:
        """A copy of a mount has all that a tree keeps."""
        folder = empty_folder(world, "check")
        mount: Words = ["mount", *self.as_input(), "--at", folder / "view"]
        outcome = world.run(world.program, *mount, "--", "cp", "-a", folder / "view", folder / "copy")
        if "this build has no libfuse" in outcome.messages:
            return
        world.counts["checks"]["mount"] += 1
        if outcome.code != 0:
            raise Fault(f"{what} cannot be read through a mount")
        found = as_a_tree_keeps(take_snapshot(folder / "copy"))
        check_allowed(found, exactly(as_a_tree_keeps(self.contents)), f"a mount of {what}")

    def observe(self, world: World, allowed: States, what: str, may_be_incomplete: bool) -> "Archive":
        """Checks a tree that may be in several states. The one that a reader finds must hold from now on."""
        output, is_incomplete = self.restore(world, what, may_be_incomplete)
        found = as_a_tree_keeps(take_snapshot(output))
        check_allowed(found, allowed, what)
        return replace(self, contents=found, is_incomplete=is_incomplete)

    def verify(self, world: World, what: str, *options: str | Path) -> None:
        if world.run(world.program, "verify", *self.as_input(), *options, "--quiet").code != 0:
            raise Fault(f"{what} does not verify")

    def check_that_differences_show(self, world: World) -> None:
        """If a file's original has other contents by now, `verify --against` must say so."""
        stored = self.contents
        if any(
            path in stored and entry.kind == "file" and stored[path].contents != entry.contents
            for path, entry in take_snapshot(world.data).items()
        ):
            world.counts["checks"]["that a difference shows"] += 1
            if world.run(world.program, "verify", *self.as_input(), "--against", "data").code == 0:
                raise Fault("verify --against misses a difference")


def whichever_opens(world: World, old: Archive, new: Archive) -> Archive:
    """For a job that replaces one by the other in a single step, and was cut short."""
    try:
        old.check(world, "the old archive")
    except Fault:
        new.check(world, "what a disturbed job has left in an archive's place")
        return new
    return old


def empty_folder(world: World, name: str) -> Path:
    folder = world.folder / name
    remove(folder)
    folder.mkdir()
    return folder
