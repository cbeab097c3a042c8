"""Makes the files that a study's jobs encrypt."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from .errors import StudyError
from .files import partial_of

_BLOCK_BYTES = 1 << 24
_COARSE_TIME_SECONDS = 2


def _blocks_of(sample: str) -> Iterator[bytes]:
    """Reads the file again and again."""
    with Path(sample).open("rb") as file:
        while True:
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
            if file.tell() == 0:
                raise StudyError(f"{sample}: the input-sample is empty")
            file.seek(0)


def input_name(size: int, sample: str) -> str:
    return f"{size}{'-' + hashlib.sha256(sample.encode()).hexdigest()[:8] if sample else ''}.bin"


def make_input(path: Path, size: int, sample: str) -> None:
    """Without a sample the bytes are random, so that no file system can compress them."""
    blocks = _blocks_of(sample) if sample else itertools.repeat(os.urandom(min(size, _BLOCK_BYTES)))
    with partial_of(path).open("wb") as file:
        for block in blocks:
            file.write(block[: size - file.tell()])
            if file.tell() == size:
                break
        file.flush()
        os.fsync(file.fileno())
    partial_of(path).replace(path)
    # Where times are in whole seconds, a job waits until its input is this old.
    if path.stat().st_mtime_ns % 10**9 == 0:
        time.sleep(_COARSE_TIME_SECONDS)
