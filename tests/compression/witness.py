"""Sees all that a series of jobs leaves on the disk, as someone who keeps snapshots of it would."""

import io
import json
from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA512
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from other_readers import COMPRESSED, HEADER_BYTES, MANIFEST, decryptor
from samples import KEY

CHUNK_BYTES = 16384
SEALED_CHUNK_BYTES = CHUNK_BYTES + 16
SALT_BYTES = 24


@dataclass(frozen=True)
class Cipher:
    aes: AESGCM
    base_nonce: int

    def open(self, number: int, sealed: bytes) -> bytes | None:
        try:
            return self.aes.decrypt((self.base_nonce ^ number).to_bytes(12), sealed, None)
        except InvalidTag:
            return None


def cipher_of(header: bytes) -> Cipher | None:
    for context in (COMPRESSED, b""):
        info = b"c2sp.org/chunked-encryption@v1+AEAD_AES_256_GCM\0" + header[:SALT_BYTES] + context
        derived = HKDFExpand(SHA512(), 32 + 12 + 32, info).derive(KEY)
        if derived[44:] == header[SALT_BYTES:]:
            return Cipher(AESGCM(derived[:32]), int.from_bytes(derived[32:44]))
    return None


@dataclass(frozen=True)
class Checkpoint:
    headers: bytes = b""  # joined
    saved_bytes: int = 0  # of the input, in the files that are not finished


def read_progress(path: Path, job_id: str) -> Checkpoint:
    opening = decryptor(KEY, f"\0aes_cluster progress {job_id}\0".encode())
    text = io.BytesIO(opening.update(path.read_bytes()) + opening.finalize())

    def number() -> int:
        byte = text.read(1)[0]
        return byte if byte < 128 else byte - 128 + (number() << 7)

    text.readline()
    number()
    headers, units = b"", 0
    for _ in range(number()):
        text.read(number())
        for _ in range(9):
            number()
        headers += text.read(number())
        ranges = [(number(), number()) for _ in range(number())]
        units += sum(end - begin for begin, end in ranges)
    return Checkpoint(headers, units * CHUNK_BYTES)


def read_checkpoint(folder: Path) -> Checkpoint:
    for path in folder.glob("*.aes_cluster-journal"):
        journal = json.loads(path.read_text().splitlines()[1])
        if not any(folder.glob(f"*-partial-{journal['id']}")):
            break
        if not journal["header"]:
            (progress,) = folder.glob("*.aes_cluster-progress")
            return read_progress(progress, journal["id"])
        units = sum(end - begin for begin, end in journal["done"])
        return Checkpoint(bytes.fromhex(journal["header"]), units * CHUNK_BYTES)
    return Checkpoint()


def read_messages(folder: Path, part_chunks: int) -> dict[str, bytes]:
    """The cobblestone files of the output, published or not, by their paths within it. Parts are joined."""
    messages = {}
    for output in folder.iterdir():
        if ".aes_cluster-" in output.name and ".aes_cluster-partial-" not in output.name:
            continue
        if part_chunks:
            joined = io.BytesIO()
            for part in output.glob("[0-9]*"):
                number = int(part.name)
                joined.seek(number and HEADER_BYTES + number * part_chunks * SEALED_CHUNK_BYTES)
                joined.write(part.read_bytes())
            messages[""] = joined.getvalue()
        elif output.is_dir():
            files = (path for path in output.rglob("*") if path.is_file() and MANIFEST not in path.name)
            messages |= {str(path.relative_to(output)): path.read_bytes() for path in files}
        else:
            messages[""] = output.read_bytes()
    return messages


class Witness:
    def __init__(self, folder: Path, part_chunks: int = 0) -> None:
        self.folder = folder
        self.part_chunks = part_chunks
        self.ciphers: dict[bytes, Cipher] = {}  # by salt
        self.sealed: dict[tuple[bytes, int], bytes] = {}  # the digest for each salt and chunk number
        self.salt_of: dict[bytes, bytes] = {}  # for the digest of each chunk that has authenticated
        self.plaintexts: dict[tuple[str, int], set[bytes]] = defaultdict(set)  # the digests, for each place
        self.has_seen_mixed_salts = False

    def learn(self, headers: bytes) -> None:
        for start in range(0, len(headers), HEADER_BYTES):
            header = headers[start : start + HEADER_BYTES]
            if cipher := cipher_of(header):
                self.ciphers[header[:SALT_BYTES]] = cipher

    def look(self) -> None:
        """Call this after each job."""
        earlier_salts = set(self.ciphers)
        self.learn(read_checkpoint(self.folder).headers)
        messages = read_messages(self.folder, self.part_chunks)
        for message in messages.values():
            self.learn(message[:HEADER_BYTES])
        for name, message in messages.items():
            starts = range(HEADER_BYTES, len(message), SEALED_CHUNK_BYTES)
            salts = {
                self.record(name, number, message[start : start + SEALED_CHUNK_BYTES], earlier_salts)
                for number, start in enumerate(starts)
            }
            self.has_seen_mixed_salts |= len(salts - {None}) > 1

    def record(self, name: str, number: int, sealed: bytes, earlier_salts: set[bytes]) -> bytes | None:
        """Returns the salt under which the chunk authenticates, if there is one."""
        digest = sha256(sealed).digest()
        if digest in self.salt_of or not any(sealed):
            return self.salt_of.get(digest)
        for salt, cipher in reversed(self.ciphers.items()):
            if (plaintext := cipher.open(number, sealed)) is not None:
                where = f"chunk {number} of {name or 'the output'}"
                assert self.sealed.setdefault((salt, number), digest) == digest, f"{where} reuses a nonce"
                assert salt not in earlier_salts, f"{where} was sealed under the salt of an earlier job"
                self.salt_of[digest] = salt
                self.plaintexts[name, number].add(sha256(plaintext).digest())
                return salt
        return None

    def has_seen_the_stream_change(self) -> bool:
        """Then one salt for all jobs would have sealed two texts. A new ID in the heads is too little."""
        changed = {place for place, texts in self.plaintexts.items() if len(texts) > 1}
        return any({(name, number + 1), (name, number + 2)} <= changed for name, number in changed)
