"""cobblestone_peer.py encrypt|decrypt KEY_FILE [CONTEXT] <input >output, with Python's cryptography.

In the context, a backslash and a 0 stand for a zero byte.
"""

import sys
from pathlib import Path

from cryptography import cobblestone

operation, key_file, *context = sys.argv[1:]
key = bytes.fromhex(Path(key_file).read_text())
cipher_class = getattr(cobblestone, f"Cobblestone{8 * len(key)}{operation.capitalize()}or")
cipher = cipher_class(key, "".join(context).replace("\\0", "\0").encode())
while block := sys.stdin.buffer.read(1 << 20):
    sys.stdout.buffer.write(cipher.update(block))
sys.stdout.buffer.write(cipher.finalize())
