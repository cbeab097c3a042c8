"""What a user does with a pack. To add a step, write a method and give it a weight in `steps`."""

from collections.abc import Callable
from dataclasses import replace

from changes import change
from choice import Choice, choose
from disturbances import run_job
from forecast import Refusal, refusals_of_input
from remote import Remote
from snapshot import take_snapshot
from world import Words, World, remove

from archive import Archive, empty_folder, whichever_opens
from jobs import check_checksums, judge, restore_some, see_through, sometimes_compress
from keys import KEYS

NAME = "data.tar.enc"


class PackSteps:
    def __init__(self, world: World) -> None:
        self.world = world
        self.random = world.random
        self.folder = world.folder / "packs"
        self.pack: Archive | None = None
        self.remote = Remote(world, "remote-packs")

    def steps(self) -> dict[Callable[[], None], float]:
        steps = {self.make_pack: 2, self.resume_after_a_change: 0.5}
        return steps | {self.unpack: 1.5, self.rekey_pack: 1, self.sync_pack: 1} if self.pack else steps

    def make_pack(self) -> None:
        change(self.world, self.random.choice([0, 1, 4]))
        source = take_snapshot(self.world.data)
        choice = choose(self.world, source)
        if refusals_of_input(choice.of(source)):
            return
        split = self.world.sometimes(0.4, "--split", self.random.choice(["64K", "300K"]))
        path = self.folder / (f"{NAME}.parts" if split else NAME)
        old = self.pack if self.pack and self.pack.path == path and not split else None
        if not old:
            empty_folder(self.world, self.folder.name)
            self.remote.let_time_pass()
        new = Archive(path, old.key if old else self.random.choice(KEYS), choice.of(source), True)

        def check_old_or_new() -> None:
            if old:
                whichever_opens(self.world, old, new)
            elif path.exists():
                new.check(self.world, "the pack after a disturbed job")

        arguments: Words = ["--input", "data", "--pack", "--output", self.folder / NAME, *new.key.to_seal()]
        arguments += split + choice.options(self.world) + self.world.sometimes(0.2, "--verify")
        arguments += sometimes_compress(self.world)
        arguments += ["--force"] if old else self.world.sometimes(0.2, "--checksums", "sums")
        remove(self.world.folder / "sums")
        outcome = see_through(self.world, "pack", arguments, path, check_old_or_new)
        self.pack = new
        new.check(self.world, "a new pack")
        if choice.of(source) == source:
            new.verify(self.world, "a new pack", "--against", "data")
        if "--checksums" in arguments and outcome.code == 0 and not outcome.was_disturbed:
            check_checksums(self.world, self.folder)

    def resume_after_a_change(self) -> None:
        """The pack must not be a mixture of the folder as it was and as it is."""
        path, key = empty_folder(self.world, "next") / NAME, self.random.choice(KEYS)
        arguments: Words = ["--input", "data", "--pack", "--output", path, *key.to_seal()]
        arguments += ["--fragment-size", "16K", "--threads", "1", *sometimes_compress(self.world)]
        run_job(self.world, "pack", arguments, 1)
        if path.exists():
            return
        change(self.world, 1)
        source = Choice().of(take_snapshot(self.world.data))
        outcome = run_job(self.world, "pack", [*arguments, "--resume"], 0)
        refusals = [Refusal("the input has changed", (4,), False), *refusals_of_input(source)]
        judge(self.world, "pack", outcome, refusals)
        if outcome.code == 0:
            Archive(path, key, source, is_pack=True).check(self.world, "a resumed pack")

    def unpack(self) -> None:
        assert self.pack
        restore_some(self.world, self.pack)
        self.pack.check_that_differences_show(self.world)

    def rekey_pack(self) -> None:
        assert self.pack
        key = self.random.choice([key for key in KEYS if key != self.pack.key])
        folder = empty_folder(self.world, "next")
        arguments: Words = ["rekey", *self.pack.as_input(), "--output", folder / NAME]
        see_through(
            self.world, "rekey", arguments + key.to_seal("--new-key-file"), folder / self.pack.path.name
        )
        self.world.tool("rm", "-r", self.folder)
        self.world.tool("mv", folder, self.folder)
        self.pack = replace(self.pack, key=key)
        self.pack.check(self.world, "a rekeyed pack")

    def sync_pack(self) -> None:
        assert self.pack
        self.remote.sync(self.folder)
        self.remote.check(self.pack.in_folder(self.remote.folder))
