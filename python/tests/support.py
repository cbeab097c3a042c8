"""What the tests share, and what they know of the formats."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import aes_cluster

CHUNK = 16384

needs_age = pytest.mark.skipif(
    not shutil.which("age") and "AES_CLUSTER_NO_SKIPS" not in os.environ, reason="needs age"
)


def make_identity():
    """Makes the identity ../me, and returns its public key."""
    subprocess.run(["age-keygen", "-o", "../me"], check=True, capture_output=True)
    return subprocess.check_output(["age-keygen", "-y", "../me"], text=True).strip()


def write(path, data, **options):
    with aes_cluster.open(path, "wb", **options) as file:
        file.write(data)


def read(path, **options):
    with aes_cluster.open(path, "rb", **options) as file:
        return file.read()


def flip_bit(path, plaintext_offset):
    with Path(path).open("r+b") as file:
        file.seek(56 + plaintext_offset + 16 * (plaintext_offset // CHUNK))
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def spoil_all_but(path, ranges):
    """Damages every chunk that holds none of these ranges of the plaintext."""
    kept = {chunk for start, end in ranges for chunk in range(start // CHUNK, (end - 1) // CHUNK + 1)}
    for chunk in set(range((Path(path).stat().st_size - 56 - 17) // (CHUNK + 16) + 1)) - kept:
        flip_bit(path, chunk * CHUNK)


def places_in(plaintext):
    """The range of the header, and of each tensor, in a safetensors file."""
    start = 8 + int.from_bytes(plaintext[:8], "little")
    fields = json.loads(plaintext[8:start])
    fields.pop("__metadata__", None)
    return (0, start), {name: [start + at for at in each["data_offsets"]] for name, each in fields.items()}


def names_here():
    return sorted(path.name for path in Path().iterdir())
