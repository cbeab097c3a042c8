"""The model: what an archive may hold, and what an update must do with it. Nothing here touches a file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from choice import Choice
from snapshot import Entry, Snapshot, as_a_tree_keeps, folders_above
from world import Fault

# The states that each path may have, where None is its absence.
States = dict[str, set[Entry | None]]


def exactly(snapshot: Snapshot) -> States:
    return {path: {entry} for path, entry in snapshot.items()}


def either(one: States, other: States) -> States:
    return {path: one.get(path, {None}) | other.get(path, {None}) for path in sorted({*one, *other})}


def check_allowed(found: Snapshot, states: States, what: str) -> None:
    for path in sorted({*found, *states}, reverse=True):
        entry, allowed = found.get(path), states.get(path, {None})
        if entry in allowed:
            continue
        if entry is None:
            problem = "lacks an entry"
        elif allowed == {None}:
            problem = "has an entry too many"
        elif any(state and (state.kind, state.contents) == (entry.kind, entry.contents) for state in allowed):
            problem = "has wrong metadata"
        else:
            problem = "has wrong contents"
        expected = sorted(f"expected {state}" for state in allowed)
        raise Fault(f"{what} {problem}", f"path     {path!a}", f"found    {entry}", *expected)


@dataclass(frozen=True)
class Update:
    choice: Choice = field(default_factory=Choice)
    deletes: bool = False
    is_forced: bool = False
    has_other_recipients: bool = False


@dataclass(frozen=True)
class Refusal:
    reason: str
    codes: tuple[int, ...]
    is_certain: bool = True


def leads_outside(path: str, entry: Entry) -> bool:
    target = os.path.normpath(Path(path).parent / entry.contents)
    return entry.kind == "link" and target.split("/")[0] in ("", "..")


def refusals_of_input(taken: Snapshot) -> list[Refusal]:
    kinds = {entry.kind for entry in taken.values()}
    return [Refusal("only links", (1, 2, 4), False)] if "link" in kinds and "file" not in kinds else []


class Forecast:
    """`after` is what the tree holds if the update succeeds, and `refusals` say why it may not."""

    def __init__(self, before: Snapshot, source: Snapshot, update: Update) -> None:
        self.before = before
        self.source = as_a_tree_keeps(source)
        self.update = update
        self.taken = update.choice.of(self.source)
        # These hold something that the job leaves out.
        self.folders_that_stay = {f for p in before if not update.choice.takes(p) for f in folders_above(p)}
        self.after = {path: self.states_after(path) for path in sorted({*before, *source})}
        self.refusals = refusals_of_input(self.taken) + list(self.refusals_of_the_update())

    def may_delete(self, path: str) -> bool:
        return self.update.deletes and self.update.choice.takes(path) and path not in self.folders_that_stay

    def states_after(self, path: str) -> set[Entry | None]:
        if path in self.taken:
            return {self.taken[path]}
        if not self.may_delete(path):
            return {self.before.get(path)}
        # A socket or a pipe is left out, so the copy of what had its name may count as gone or as left out.
        kinds = [self.source[above].kind for above in [path, *folders_above(path)] if above in self.source]
        return {self.before.get(path), None} if "special" in kinds else {None}

    def changes_kind(self, path: str) -> bool:
        """A link holds no data, so replacing one is no deletion."""
        old, new = self.before.get(path), self.taken.get(path)
        return old is not None and new is not None and old.kind not in (new.kind, "link")

    def refusals_of_the_update(self) -> Iterator[Refusal]:
        update = self.update
        if update.has_other_recipients:
            yield Refusal("other recipients", (2,))
        if any(
            p not in self.source and not (update.deletes and p in self.before) for p in update.choice.listed
        ):
            yield Refusal("a listed name matches nothing", (1,))
        if any(self.changes_kind(path) and not self.may_delete(path) for path in self.taken):
            yield Refusal("another kind", (4,))
        if update.deletes and not update.is_forced:
            if any(self.changes_kind(path) and leads_outside(path, e) for path, e in self.taken.items()):
                yield Refusal("data would give way to a link to the outside", (4,))
            files = [self.after[path] for path, entry in self.before.items() if entry.kind == "file"]
            goes = [[state is None or state.kind != "file" for state in states] for states in files]
            if 2 * sum(map(any, goes)) > len(files):
                yield Refusal("more than half would go", (4,), 2 * sum(map(all, goes)) > len(files))

    def after_a_disturbance(self) -> States:
        """Each path is old or new. What changes its kind is deleted and then added, so it may be absent."""
        states = self.after_a_refusal()
        for path in filter(self.may_delete, self.before):
            states[path] |= self.after[path] | ({None} if self.changes_kind(path) else set())
        return states

    def after_a_refusal(self) -> States:
        """The other files may have been stored, but nothing is deleted."""
        states = either(exactly(self.before), self.after)
        for path, old in self.before.items():
            if path not in self.taken or self.changes_kind(path):
                states[path] = {old}
        return states
