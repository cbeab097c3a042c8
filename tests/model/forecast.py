"""The model: what an archive may hold, and what an update must do with it. Nothing here touches a file."""

from dataclasses import dataclass, field

from choice import Choice
from snapshot import Entry, Snapshot, as_a_tree_keeps, folders_above
from world import Fault

# The states that each path may have, where None is its absence. A path has several only after a job that was
# cut short, and until one succeeds.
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


def refusals_of_input(taken: Snapshot) -> list[Refusal]:
    kinds = {entry.kind for entry in taken.values()}
    return [Refusal("only links", (1, 2, 4), False)] if "link" in kinds and "file" not in kinds else []


class Forecast:
    """`after` is what the tree holds if the update succeeds, and `refusals` say why it may not."""

    def __init__(self, before: States, source: Snapshot, update: Update) -> None:
        self.before = before
        self.source = as_a_tree_keeps(source)
        self.update = update
        self.refusals = refusals_of_input(update.choice.of(source))
        self.after = {path: self.states_after(path) for path in sorted({*before, *source})}
        if update.has_other_recipients:
            self.refusals.append(Refusal("other recipients", (2,)))
        self.look_at_list()
        if update.deletes and not update.is_forced:
            self.count_deletions()

    def old(self, path: str) -> set[Entry | None]:
        return self.before.get(path, {None})

    def holds_what_is_left_out(self, folder: str, surely: bool) -> bool:
        return any(
            folder in folders_above(path) and (None not in states if surely else states != {None})
            for path, states in self.before.items()
            if not self.update.choice.takes(path)
        )

    def states_after(self, path: str) -> set[Entry | None]:
        if not self.update.choice.takes(path):
            return self.old(path)
        new = self.source.get(path)
        if new is None or new.kind == "special":
            return self.states_of_the_gone(path)
        in_the_way = [old is not None and old.kind not in (new.kind, "link") for old in self.old(path)]
        if any(in_the_way) and (not self.update.deletes or self.holds_what_is_left_out(path, False)):
            must_stay = not self.update.deletes or self.holds_what_is_left_out(path, True)
            self.refusals.append(Refusal("another kind", (4,), all(in_the_way) and must_stay))
        return {new}

    def states_of_the_gone(self, path: str) -> set[Entry | None]:
        if not self.update.deletes or self.holds_what_is_left_out(path, True):
            return self.old(path)
        # A socket or a pipe is left out, so the copy of what had its name may count as gone or as left out.
        may_stay = (
            any(self.source[p].kind == "special" for p in [path, *folders_above(path)] if p in self.source)
            or self.holds_what_is_left_out(path, False)
            or self.update.choice.only_passes_through(path)
        )
        return self.old(path) | {None} if may_stay else {None}

    def look_at_list(self) -> None:
        for path in self.update.choice.listed:
            if path not in self.source and (not self.update.deletes or None in self.old(path)):
                is_certain = not self.update.deletes or self.old(path) == {None}
                self.refusals.append(Refusal("a listed name matches nothing", (1,), is_certain))

    def count_deletions(self) -> None:
        def is_file(state: Entry | None) -> bool:
            return state is not None and state.kind == "file"

        surely = [path for path, states in self.before.items() if all(map(is_file, states))]
        perhaps = [path for path, states in self.before.items() if any(map(is_file, states))]
        fewest = sum(not any(map(is_file, self.after[path])) for path in surely)
        most = sum(
            self.after[path] != self.old(path) and not all(map(is_file, self.after[path])) for path in perhaps
        )
        if 2 * most > len(surely):
            self.refusals.append(Refusal("more than half would go", (4,), 2 * fewest > len(perhaps)))
        if not any(entry.kind in ("file", "link") for entry in self.update.choice.of(self.source).values()):
            self.refusals.append(Refusal("the input is empty", (4,), False))

    def after_a_disturbance(self) -> States:
        """Each path is old or new. What changes its kind is deleted and then added, so it may be absent."""
        states = either(self.before, self.after)
        for path, possible in states.items():
            if self.update.deletes and len({state.kind for state in possible if state}) > 1:
                states[path] = possible | {None}
        return states

    def after_a_refusal(self) -> States:
        """The other files may have been stored, but nothing is deleted."""
        states = either(self.before, self.after)
        for path in self.before:
            states[path] = without_deletions(self.before[path], states[path])
        return states


def without_deletions(old: set[Entry | None], states: set[Entry | None]) -> set[Entry | None]:
    """Those of `states` that can follow on `old` if nothing is deleted. A link may always be replaced."""
    kinds = {state.kind if state else None for state in old}
    if None in kinds:
        return states
    return {state for state in states if state and (state.kind in kinds or "link" in kinds)}
