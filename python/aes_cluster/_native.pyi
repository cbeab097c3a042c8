from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

# Each source and destination is flat bytes: a buffer, an array or a DLPack capsule.

version: str

class Options:
    def __init__(
        self,
        key: bytes | None,
        key_file: bytes,
        context: bytes,
        envelope: bytes,
        identities: Sequence[bytes],
        recipients: Sequence[bytes],
        recipients_files: Sequence[bytes],
        passphrase: bool,
        sync: bool,
    ) -> None: ...

class Writer:
    def __init__(self, path: bytes, options: Options) -> None: ...
    def append(self, source: object) -> None: ...
    def finish(self) -> None: ...
    def abandon(self) -> None: ...

class Reader:
    def __init__(self, path: bytes, options: Options) -> None: ...
    @property
    def size(self) -> int: ...
    def read(self, offsets: Sequence[int], destinations: Sequence[object], stream: int) -> None: ...
    def read_runs(self, offsets: npt.NDArray[np.uint64], destination: object, stream: int) -> None: ...

def write_file(path: bytes, options: Options, sources: Sequence[object], stream: int) -> None: ...
def release_buffers() -> None: ...
