"""A scratch copy that can be read in any order and any number of times, but only by this process.

It is encrypted under a key that is never stored, so what was decrypted does not lie on the disk, even after a crash.
"""

import io
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

_BLOCK_BYTES = 16


def sealed_copy(stream: Any, stack: ExitStack) -> Callable[[], IO[bytes]]:
    """Reads the stream to its end, and gives what opens the copy until `stack` closes."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="streams-"))) / "content"
    key = os.urandom(32)
    cipher = _cipher(key, 0)
    with path.open("wb") as copy:
        while block := stream.read(1 << 20):
            copy.write(cipher.update(block))
    return lambda: io.BufferedReader(_Unsealed(path, key))


def _cipher(key: bytes, offset: int) -> Any:
    """In counter mode one operation both seals and unseals, and can start at any byte."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    block, within = divmod(offset, _BLOCK_BYTES)
    cipher = Cipher(algorithms.AES(key), modes.CTR(block.to_bytes(_BLOCK_BYTES))).encryptor()
    cipher.update(bytes(within))
    return cipher


class _Unsealed(io.RawIOBase):
    def __init__(self, path: Path, key: bytes) -> None:
        self._file, self._key = io.FileIO(path), key

    def readinto(self, buffer: Any) -> int:
        clear = _cipher(self._key, self._file.tell()).update(self._file.read(len(buffer)))
        buffer[: len(clear)] = clear
        return len(clear)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
