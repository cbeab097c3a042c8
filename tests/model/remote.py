"""A copy that rsync keeps, which takes a file to be unchanged if its size and its time in seconds are."""

import os
import time
from pathlib import Path

from world import Fault, World

from archive import Archive


class Remote:
    def __init__(self, world: World, name: str) -> None:
        self.world = world
        self.folder = world.folder / name
        self.started = time.time()

    def sync(self, source: Path) -> None:
        self.world.tool("rsync", "-a", "--delete", f"{source}/", f"{self.folder}/")
        if self.world.run("diff", "--recursive", "--brief", source, self.folder).code != 0:
            raise Fault("rsync passes over a file that has changed")

    def check(self, archive: Archive) -> None:
        archive.check(self.world, "the copy that rsync keeps")

    def let_time_pass(self, unless_in: Path | None = None) -> None:
        """Makes the copies older, but for those whose names are in the folder `unless_in`.

        This test writes several versions of a file in one second. The program can keep their times apart only
        where it replaces one with the next. For the others, this stands for the time between a user's jobs.
        Times that were taken from the originals are left, since waiting would not change those.
        """
        for copy in self.folder.rglob("*"):
            is_replaceable = unless_in and (unless_in / copy.relative_to(self.folder)).is_file()
            if not is_replaceable and (modified := copy.stat().st_mtime) > self.started - 1:
                os.utime(copy, (modified - 3600, modified - 3600))
