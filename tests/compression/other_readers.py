"""Checks a compressed file, folder of parts, pack or tree against its original, without aes_cluster.

The scripts in docs/formats.md must restore it with zstd and tar, and pyzstd must read random ranges of it.
"""

import argparse
import filecmp
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import pyzstd
from cryptography import cobblestone
from cryptography.exceptions import InvalidTag

MANUAL = Path(__file__).resolve().parents[2] / "docs/formats.md"
MIB = 1 << 20
SLAB_BYTES = 8 * MIB
HEADER_BYTES = 56
COMPRESSED = b"\0aes_cluster zstd\0"  # the start of a compressed file's context
MANIFEST = "aes_cluster.manifest"


def script(name: str) -> list[str]:
    """The command that runs one of the manual's scripts."""
    (text,) = re.findall(rf'^```python\n("""python3 {name} .*?)^```$', MANUAL.read_text(), re.M | re.S)
    return [sys.executable, "-c", text]


def read_key(key_file: Path) -> bytes:
    return bytes.fromhex(key_file.read_text())


def decryptor(key: bytes, context: bytes):
    kinds = {16: cobblestone.Cobblestone128Decryptor, 32: cobblestone.Cobblestone256Decryptor}
    return kinds[len(key)](key, context)


def pieces_of(encrypted: Path) -> list[Path]:
    return sorted(encrypted.glob("[0-9]*")) if encrypted.is_dir() else [encrypted]


def is_compressed(key: bytes, encrypted: Path, context: str = "") -> bool:
    with pieces_of(encrypted)[0].open("rb") as file:
        try:
            decryptor(key, COMPRESSED + context.encode()).update(file.read(HEADER_BYTES))
        except InvalidTag:
            return False
    return True


def write_stream(key: bytes, encrypted: Path, stream: Path, context: str = "") -> None:
    """Decrypts a compressed file, and does not expand it."""
    opening = decryptor(key, COMPRESSED + context.encode())
    with stream.open("wb") as output:
        for piece in pieces_of(encrypted):
            with piece.open("rb") as file:
                while block := file.read(MIB):
                    output.write(opening.update(block))
        output.write(opening.finalize())


def check_ranges(stream: Path, original: Path) -> None:
    size = original.stat().st_size
    random = Random(size)
    starts = [0, size, *(random.randint(0, size) for _ in range(20))]
    borders = range(SLAB_BYTES // 2, size + 1, SLAB_BYTES // 2)
    starts += [border - 1 for border in random.sample(borders, min(len(borders), 8))]
    ranges = [(start, random.choice([2, 20_000, 300_000])) for start in starts]
    ranges += [(max(size - 1, 0), 5), (random.randint(0, size // 2), SLAB_BYTES + 1)]
    with pyzstd.SeekableZstdFile(stream) as theirs, original.open("rb") as plain:
        assert theirs.seek(0, os.SEEK_END) == size, f"the seek table of {original} gives another size"
        for start, length in ranges:
            theirs.seek(start)
            plain.seek(start)
            is_same = theirs.read(length) == plain.read(length)
            assert is_same, f"{length} bytes at {start} differ from those of {original}"


def check_same(restored: Path, original: Path) -> None:
    if original.is_dir():
        subprocess.run(["diff", "--recursive", "--brief", "--no-dereference", restored, original], check=True)
    else:
        filecmp.clear_cache()
        assert filecmp.cmp(restored, original, shallow=False), f"{original} does not come back as it was"


def recover_file(key_file: Path, encrypted: Path, output: Path, context: str = "") -> None:
    with (
        output.open("wb") as file,
        subprocess.Popen(["cat", *pieces_of(encrypted)], stdout=subprocess.PIPE) as joined,
    ):
        command = [*script("recover.py"), key_file, context]
        subprocess.run(command, stdin=joined.stdout, stdout=file, check=True)


def check(key_file: Path, encrypted: Path, original: Path, context: str = "") -> int:
    """Returns the number of compressed files that it found."""
    key = read_key(key_file)
    with tempfile.TemporaryDirectory(prefix="aes_cluster-readers-") as scratch:
        restored, unpacked, stream = (Path(scratch, name) for name in ("restored", "unpacked", "stream"))
        if (encrypted / MANIFEST).exists():
            subprocess.run([*script("recover_tree.py"), key_file, encrypted, restored, context], check=True)
            check_same(restored, original)
            files = [path for path in original.rglob("*") if path.is_file() and not path.is_symlink()]
            originals = {encrypted / f"{path.relative_to(original)}.enc": path for path in files}
        else:
            recover_file(key_file, encrypted, restored, context)
            originals = {encrypted: restored}
            if original.is_dir():
                unpacked.mkdir()
                tar = ["tar", "-xpf", restored, "--warning=no-unknown-keyword", "-C", unpacked]
                subprocess.run(tar, check=True)
                (restored,) = (path for path in unpacked.iterdir() if path.is_dir())
            check_same(restored, original)
        compressed = [path for path in originals if is_compressed(key, path, context)]
        for path in compressed:
            write_stream(key, path, stream, context)
            check_ranges(stream, originals[path])
    return len(compressed)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="It needs room for about three copies of the original in $TMPDIR."
    )
    parser.add_argument("key_file", type=Path)
    parser.add_argument("encrypted", type=Path)
    parser.add_argument("original", type=Path)
    parser.add_argument("context", nargs="?", default="")
    count = check(**vars(parser.parse_args()))
    if count == 0:
        sys.exit("It comes back as it was, but nothing in it is compressed.")
    print(f"It comes back as it was, and its ranges are right. Compressed files: {count}.")


if __name__ == "__main__":
    main()
