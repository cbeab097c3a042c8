"""The program under test, which AES_CLUSTER names, and data for it."""

import os
import subprocess
from pathlib import Path
from random import Random

from other_readers import MIB, SLAB_BYTES

PROGRAM = Path(os.environ["AES_CLUSTER"]).absolute()
KEY = bytes(range(32))


def run_program(*arguments: str | Path) -> None:
    subprocess.run([PROGRAM, *arguments, "--quiet", "--backend", "cpu"], check=True)


def text(size: int, seed: int = 0) -> bytes:
    """It compresses quickly, and to other bytes at each level. No two of its mebibytes are alike."""
    random = Random(seed)
    words = [random.randbytes(random.randint(1, 6)).hex().encode() for _ in range(500)]
    pages = (b" ".join(random.choices(words, k=6000)) for _ in range(0, size, MIB))
    return b"".join((page * (MIB // len(page) + 1))[:MIB] for page in pages)[:size]


def noise(size: int) -> bytes:
    return Random(size).randbytes(size)


def make_folder(folder: Path, largest: int) -> None:
    """Of its files, a tree compresses all but `empty` and `noise`."""
    (folder / "sub").mkdir(parents=True)
    (folder / "empty").touch()
    (folder / "noise").write_bytes(noise(50_000))
    (folder / "small").write_bytes(text(50_000, seed=1))
    (folder / "sub/large").write_bytes(text(largest, seed=2))
    (folder / "sub/one slab").write_bytes(text(SLAB_BYTES, seed=3))
    (folder / "link").symlink_to("sub/large")
