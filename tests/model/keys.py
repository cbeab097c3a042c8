"""The keys of a round, and the options that name each one."""

from dataclasses import dataclass

from world import Words, World


@dataclass(frozen=True)
class Key:
    name: str
    has_envelope: bool

    def to_open(self) -> Words:
        return ["--identity" if self.has_envelope else "--key-file", self.name]

    def to_seal(self, key_option: str = "--key-file") -> Words:
        return ["--recipients-file", f"{self.name}.pub"] if self.has_envelope else [key_option, self.name]


KEYS = [Key("one.key", False), Key("two.key", False), Key("ann", True), Key("bob", True)]


def other_recipient(key: Key) -> Key:
    return next(other for other in KEYS if other.has_envelope and other != key)


def make_keys(world: World) -> None:
    for key in KEYS:
        if key.has_envelope:
            world.tool("age-keygen", "-o", key.name)
            world.tool("age-keygen", "-y", "-o", f"{key.name}.pub", key.name)
        else:
            world.tool(world.program, "keygen", "--output", key.name)
