"""Parses a YAML file in bounded time and memory, whatever it holds."""

import codecs
from pathlib import Path
from typing import Any

import yaml

from .errors import UsageError

# A study takes a few kilobytes and is nested six deep, so these limits are far from any real one.
_MOST_BYTES = 256 * 1024
_MOST_NODES = 10_000
_MOST_DEPTH = 20


class _LimitedLoader(yaml.BaseLoader):
    """Stops at the first node that passes a limit.

    PyYAML shares the node that an alias refers to, but whoever reads the tree visits that node once for each
    alias. So an alias counts as all the nodes that it stands for.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._nodes = 0
        self._nodes_in: dict[yaml.Node, int] = {}  # for each node that has been read to its end

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if self._depth == _MOST_DEPTH:
            raise _error_at(event, f"nested more than {_MOST_DEPTH} deep")
        nodes_before = self._nodes
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._nodes += 1
            self._nodes_in[node] = self._nodes - nodes_before
        elif node in self._nodes_in:
            self._nodes += self._nodes_in[node]
        else:
            raise _error_at(event, "this alias is inside the value that it refers to")
        if self._nodes > _MOST_NODES:
            raise _error_at(event, f"more than {_MOST_NODES} keys and values, counting what aliases repeat")
        return node


def _error_at(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise UsageError(f"{path}: too large for a study: the limit is {_MOST_BYTES // 1024} KiB")
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def _check_characters(path: Path, text: str) -> None:
    """Names the characters that an editor does not show, and that YAML would misread or misname."""
    if "\0" in text:
        raise UsageError(f"{path}: not UTF-8 text, for it holds NUL bytes; save it as UTF-8")
    for number, line in enumerate(text.splitlines(), 1):
        # YAML does not count a no-break space as indentation, so its line would move to another section.
        if "\xa0" in line.partition("#")[0]:
            raise UsageError(f"{path}:{number}: replace the no-break space with an ordinary space")


def read_yaml(path: Path) -> yaml.Node:
    """Returns the root of the file's one document. Every failure is a UsageError that names the file."""
    text = _read_text(path)
    _check_characters(path, text)
    try:
        loader = _LimitedLoader(text)
        root = loader.get_single_node()
    except yaml.reader.ReaderError as error:
        line = len(text[: error.position + 1].splitlines())
        raise UsageError(f"{path}:{line}: remove the control character U+{error.character:04X}") from error
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise UsageError(f"{path}:{mark.line + 1 if mark else 1}: {cause:.200}") from error
    except (ValueError, OverflowError) as error:  # PyYAML does not check the range of "\UFFFFFFFF"
        raise UsageError(f"{path}:{loader.line + 1}: an escape or a directive is out of range") from error
    if root is None:
        raise UsageError(f"{path}: it is empty")
    return root
