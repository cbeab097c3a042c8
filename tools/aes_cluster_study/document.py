"""Checked access to YAML values. Every scalar stays text, so `off`, `0010` and `1e3` mean what was typed."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

import yaml

from .errors import UsageError
from .yaml_file import read_yaml

T = TypeVar("T")
_MOST_CHARACTERS = 4096


@dataclass(frozen=True)
class Node:
    """A value that knows its file and line, for messages."""

    path: Path
    node: yaml.Node

    def fault(self, message: str) -> UsageError:
        return UsageError(f"{self.path}:{self.node.start_mark.line + 1}: {message}")

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            found = "a list" if isinstance(self.node, yaml.SequenceNode) else "`name: value` pairs"
            raise self.fault(f"expected one value here, but found {found}")
        if not self.node.value.strip():
            raise self.fault("expected one value here, but found none")
        if len(self.node.value) > _MOST_CHARACTERS:
            raise self.fault(f"this text is longer than {_MOST_CHARACTERS} characters")
        if not self.node.value.strip().isprintable():
            raise self.fault(f"{self.node.value!r} holds an invisible character")
        return str(self.node.value).strip()

    def parsed(self, parse: Callable[[str], T]) -> T:
        text = self.text()
        try:
            return parse(text)
        except (UsageError, ValueError) as error:
            raise self.fault(str(error)) from error

    def choice(self, choices: Collection[str]) -> str:
        if self.text() not in choices:
            raise self.fault(f"{self.text()!r} is not one of {', '.join(choices)}")
        return self.text()

    def items(self) -> list["Node"]:
        """Returns the items of a list. A single value counts as a list of one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self]
        if not self.node.value:
            raise self.fault("this list is empty")
        return [Node(self.path, item) for item in self.node.value]

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def fields(self, known: Collection[str] = (), required: Collection[str] = ()) -> dict[str, "Node"]:
        """Returns the entries of a map. If `known` is empty, any key is allowed."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self.fault("expected lines of the form `name: value` here")
        fields = {}
        for key_node, value in self.node.value:
            key = Node(self.path, key_node)
            name = key.text()
            if name in fields:
                raise key.fault(f"{name!r} is given twice")
            if known and name not in known:
                likely = get_close_matches(name, known, 1)
                hint = f"did you mean {likely[0]}?" if likely else f"the keys here are {', '.join(known)}"
                raise key.fault(f"unknown key {name!r}; {hint}")
            fields[name] = Node(self.path, value)
        for name in required:
            if name not in fields:
                raise self.fault(f"{name!r} is missing")
        return fields


def read_document(path: Path) -> Node:
    return Node(path, read_yaml(path))
