"""The scratch folder of one round, the commands that run in it, and their transcript."""

import os
import shlex
import shutil
import signal
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

Counts = dict[str, Counter[str]]
Words = list[str | Path]
SECONDS_FOR_A_COMMAND = 120


class Fault(Exception):
    """The program did what the model forbids. The first argument names the kind; the others are details."""


@dataclass(frozen=True)
class Outcome:
    code: int
    messages: str
    was_disturbed: bool = False


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def quoted(word: str) -> str:
    """In bash's notation."""
    if word.isprintable():
        return shlex.quote(word)
    return "$" + repr(os.fsencode(word)).removeprefix("b")


class World:
    def __init__(self, folder: Path, program: Path, killer: Path, counts: Counts) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.program = program
        self.killer = killer
        self.counts = counts
        self.random = Random()
        self.transcript: list[str] = []

    def shorten(self, word: object) -> str:
        return str(word).replace(f"{self.folder}/", "")

    def note(self, first: str, *words: object) -> None:
        """Adds a line to the transcript: `first` as it is, and then `words` as one would type them."""
        self.transcript.append(" ".join([first, *(quoted(self.shorten(word)) for word in words)]))

    def run(self, *command: str | Path) -> Outcome:
        self.note("$", *command)
        with subprocess.Popen(
            [self.shorten(word) for word in command],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **library_path()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=SECONDS_FOR_A_COMMAND)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise Fault("a command hangs") from None
        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        messages = output.decode(errors="backslashreplace")
        self.transcript += [f"    {line}" for line in messages.splitlines()]
        if code != 0:
            self.transcript.append(f"    [exit {code}]")
        return Outcome(code, messages)

    def tool(self, *command: str | Path) -> str:
        """Runs a command that only sets the scene, and returns what it printed."""
        outcome = self.run(*command)
        if outcome.code != 0:
            raise Fault(f"{Path(command[0]).name} fails")
        return outcome.messages

    def sometimes(self, chance: float, *words: str | Path) -> Words:
        return list(words) if self.random.random() < chance else []


def library_path() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
