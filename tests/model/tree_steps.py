"""What a user does with an encrypted tree. To add a step, write a method and give it a weight in `steps`."""

from collections.abc import Callable
from dataclasses import replace

from changes import change
from choice import Choice, choose
from disturbances import run_job
from forecast import Forecast, States, Update, either, exactly, refusals_of_input
from remote import Remote
from snapshot import as_a_tree_keeps, read_entry, take_snapshot
from world import Fault, Words, World, remove

from archive import Archive, empty_folder, whichever_opens
from jobs import check_checksums, judge, restore_some, see_through, sometimes_compress, sometimes_make_empty
from keys import KEYS, other_recipient


class TreeSteps:
    def __init__(self, world: World) -> None:
        self.world = world
        self.random = world.random
        self.tree = Archive(empty_folder(world, "vault") / "data.enc", self.random.choice(KEYS), {})
        self.remote = Remote(world, "remote.enc")
        self.older_copies: list[Archive] = []
        # Since the last update that succeeded: for the manifest that each unfinished one began with, the
        # states that it may have left; and the last of those updates.
        self.unfinished: dict[bytes, States] = {}
        self.last_unfinished: Update | None = None

    def steps(self) -> dict[Callable[[], None], float]:
        if not self.tree.path.exists():
            return {self.update: 1, self.encrypt_afresh: 1}
        steps = {self.update: 14.0, self.sync: 3, self.encrypt_afresh: 0.5, self.encrypt_through_links: 0.5}
        if self.older_copies:
            steps[self.put_back_an_older_copy] = 6 if self.unfinished else 1
        if not self.tree.is_incomplete:
            steps |= {self.keep_a_copy: 3, self.rekey: 1.5, self.restore: 1.5, self.damage_and_mend: 1}
        if not self.tree.is_incomplete and self.tree.key.has_envelope:
            steps[self.rewrap] = 1
        return steps

    def manifest(self) -> bytes:
        path = self.tree.path / "aes_cluster.manifest"
        return path.read_bytes() if path.exists() else b""

    def update(self) -> None:
        random = self.random
        change(self.world, random.choice([0, 1, 2, 4, 8]))
        source = take_snapshot(self.world.data)
        gone = tuple(path for path in [*self.tree.contents, "never"] if path not in source)
        exists = self.tree.path.exists()
        update = Update(
            choose(self.world, source, gone if exists else ()),
            deletes=random.random() < 0.55,
            is_forced=random.random() < 0.25,
            has_other_recipients=exists and self.tree.key.has_envelope and random.random() < 0.05,
        )
        options = self.world.sometimes(0.15, "--checksums", "sums") + self.world.sometimes(0.2, "--verify")
        last = self.last_unfinished
        if last and not last.choice.listed and not last.has_other_recipients and random.random() < 0.4:
            update, options = last, [*options, "--resume"]
        self.run_update(update, options, 0.45)

    def arguments_of(self, update: Update) -> Words:
        key = self.tree.key
        words: Words = ["--input", "data", "--output", self.tree.path, "--update", *key.to_open()]
        if update.has_other_recipients:
            words += other_recipient(key).to_seal()
        elif key.has_envelope:
            words += self.world.sometimes(0.5 if self.tree.path.exists() else 1, *key.to_seal())
        words += ["--delete"] * update.deletes + ["--force"] * update.is_forced
        return words + update.choice.options(self.world)

    def run_update(self, update: Update, options: Words, chance_of_disturbance: float) -> None:
        source, manifest = take_snapshot(self.world.data), self.manifest()
        forecast = Forecast(self.tree.contents, source, update)
        # An update need not compress as the last one did, even if it resumes that one.
        arguments = self.arguments_of(update) + options + sometimes_compress(self.world)
        outcome = run_job(self.world, "update", arguments, chance_of_disturbance)
        judge(self.world, "update", outcome, forecast.refusals)
        if take_snapshot(self.world.data) != source:
            raise Fault("an update changes its input")
        self.remote.let_time_pass(unless_in=self.tree.path)
        if outcome.code == 0:
            self.after_success(forecast, "--checksums" in options)
            has_special = any(e.kind == "special" and update.choice.takes(p) for p, e in source.items())
            if has_special and not outcome.was_disturbed and "warning" not in outcome.messages:
                raise Fault("a socket or a pipe is left out without a warning")
        elif outcome.was_disturbed:
            states = forecast.after_a_disturbance()
            self.after_failure(states, "a disturbed update")
            self.unfinished[manifest] = either(self.unfinished.get(manifest, states), states)
            self.last_unfinished = update
        else:
            self.after_failure(forecast.after_a_refusal(), "a refused update")
            self.last_unfinished = None

    def after_success(self, forecast: Forecast, has_checksums: bool) -> None:
        what = "the tree after an update"
        # A job with a list need not make a tree complete.
        may_be_incomplete = self.tree.is_incomplete and bool(forecast.update.choice.listed)
        self.tree = self.tree.observe(self.world, forecast.after, what, may_be_incomplete)
        self.unfinished, self.last_unfinished = {}, None
        if self.tree.is_incomplete:
            return
        has_all = self.tree.contents == Choice().of(forecast.source)
        self.tree.verify(self.world, what, *(["--against", "data"] if has_all else []))
        self.tree.check_that_differences_show(self.world)
        if has_checksums:
            check_checksums(self.world, self.tree.path)

    def after_failure(self, states: States, cause: str) -> None:
        if self.tree.contents or self.tree.path.exists():
            self.tree = self.tree.observe(self.world, states, f"the tree after {cause}", True)

    def replace_tree(self, other: Archive) -> None:
        """Whatever working files lie beside the tree stay there."""
        self.world.tool("rm", "-rf", self.tree.path)
        self.world.tool("cp", "-a", other.path, self.tree.path)
        self.tree = replace(other, path=self.tree.path)
        self.last_unfinished = None
        # An unfinished update may show in the very tree that it began with, but its deletions may not.
        unfinished = self.unfinished.get(self.manifest(), {})
        allowed = exactly(other.contents)
        for path, states in unfinished.items():
            allowed[path] = allowed.get(path, {None}) | (states - {None})
        what = "a sound tree that was put in another's place"
        self.tree = self.tree.observe(self.world, allowed, what, may_be_incomplete=bool(unfinished))

    def encrypt_afresh(self) -> None:
        source = take_snapshot(self.world.data)
        choice = choose(self.world, source)
        if refusals_of_input(choice.of(source)):
            return
        path, key = empty_folder(self.world, "next") / "data.enc", self.random.choice(KEYS)
        arguments: Words = ["--input", "data", "--output", path, *key.to_seal(), *choice.options(self.world)]
        arguments += sometimes_compress(self.world)
        sometimes_make_empty(self.world, path, 0o700)
        see_through(self.world, "encrypt", arguments + self.world.sometimes(0.2, "--verify"), path)
        fresh = Archive(path, key, as_a_tree_keeps(choice.of(source)))
        fresh.check(self.world, "a new tree")
        self.replace_tree(fresh)
        self.remote.let_time_pass()

    def encrypt_through_links(self) -> None:
        """A folder of links to the data's files stands for those files, under --follow-links."""
        source = take_snapshot(self.world.data)
        files = [path for path, entry in source.items() if entry.kind == "file"]
        links = empty_folder(self.world, "links")
        for number, path in enumerate(files):
            (links / str(number)).symlink_to(self.world.data / path)
        self.world.note("# make links/0, links/1 and so on, which lead to the files of data")
        contents = {"": read_entry(links)} | {str(number): source[path] for number, path in enumerate(files)}
        output, key = empty_folder(self.world, "next") / "links.enc", self.random.choice(KEYS)
        arguments: Words = ["--input", links, "--follow-links", "--output", output, *key.to_seal()]
        see_through(self.world, "encrypt", arguments + sometimes_compress(self.world), output)
        tree = Archive(output, key, as_a_tree_keeps(contents))
        tree.check(self.world, "a tree that was made through links")
        tree.verify(self.world, "a tree that was made through links", "--against", links, "--follow-links")

    def rekey(self) -> None:
        key = self.random.choice([key for key in KEYS if key != self.tree.key])
        new = replace(self.tree.in_folder(empty_folder(self.world, "next")), key=key)
        arguments: Words = ["rekey", *self.tree.as_input(), "--output", new.path]
        arguments += key.to_seal("--new-key-file") + self.world.sometimes(0.2, "--verify")
        is_synced = self.random.random() < 0.5
        if is_synced:
            self.sync()
        see_through(self.world, "rekey", arguments, new.path)
        self.tree.check(self.world, "the input of a rekey")
        new.check(self.world, "a rekeyed tree")
        self.replace_tree(new)
        if is_synced:
            self.sync()
        else:
            self.remote.let_time_pass()

    def rewrap(self) -> None:
        old = self.tree
        new = replace(old, key=other_recipient(old.key))
        outcome = run_job(self.world, "rewrap", ["rewrap", *old.as_input(), *new.key.to_seal()], 0.5)
        judge(self.world, "rewrap", outcome, [])
        self.tree = new if outcome.code == 0 else whichever_opens(self.world, old, new)
        self.tree.check(self.world, "the tree after a rewrap")

    def restore(self) -> None:
        restore_some(self.world, self.tree)

    def sync(self) -> None:
        self.remote.sync(self.tree.path)
        if not self.unfinished:  # or else the copy lacks the working files, until the next sync
            self.remote.check(replace(self.tree, path=self.remote.folder))

    def keep_a_copy(self) -> None:
        if self.unfinished:
            return
        copy = self.tree.in_folder(empty_folder(self.world, f"older-{len(self.older_copies)}"))
        self.world.tool("cp", "-a", self.tree.path, copy.path)
        self.older_copies.append(copy)

    def put_back_an_older_copy(self) -> None:
        self.replace_tree(self.random.choice([self.older_copies[-1], *self.older_copies]))
        self.remote.let_time_pass()

    def damage_and_mend(self) -> None:
        """An update that can know of a lost or damaged copy mends it from its original."""
        source = as_a_tree_keeps(take_snapshot(self.world.data))
        paths = [path for path, e in source.items() if e.kind == "file" and self.tree.contents.get(path) == e]
        if not paths:
            return
        copy = self.tree.path / f"{self.random.choice(paths)}.enc"
        damaged = bytearray(copy.read_bytes())
        damaged[-1] ^= 1
        options: Words = []
        how = self.random.choice(["remove", "shorten", "flip the last bit of"])
        self.world.note(f"# {how}", copy)
        if how == "remove":
            remove(copy)
        elif how == "shorten":
            copy.write_bytes(damaged[:-1])
        else:
            copy.write_bytes(damaged)
            options = ["--checksums", "sums"]  # without which an update does not read the copies
        self.run_update(Update(deletes=True, is_forced=True), options, 0)
