"""PGP-encrypted files, decrypted as they are read."""

from collections.abc import Callable
from typing import IO, Any

# Wraps an encrypted stream in a context manager that gives the clear bytes.
Decrypt = Callable[[IO[bytes]], Any]
SUFFIXES = {".pgp", ".gpg", ".asc"}


def is_encrypted(head: bytes) -> bool:
    return head.startswith(b"-----BEGIN PGP MESSAGE-----")
