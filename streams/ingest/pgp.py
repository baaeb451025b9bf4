"""PGP-encrypted files, decrypted by GnuPG as they are read."""

import io
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from streams.model.errors import FileError

# Wraps an encrypted stream in a context manager that gives the clear bytes.
Decrypt = Callable[[IO[bytes]], Any]
BINARY_SUFFIXES = {".pgp", ".gpg"}
SUFFIXES = {*BINARY_SUFFIXES, ".asc"}

# Armour, or a message's first packet (RFC 9580, 4.2 and 5.1 to 5.8): tag, length, version and algorithm.
_START = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*-----BEGIN\ PGP\ MESSAGE-----
    | (?:\x84.|\x85..|\xc1[\x00-\xbf]|\xc1[\xc0-\xdf].) (?:\x03.{8}[\x01\x02\x10\x12\x19\x1a]|\x06[\x00\x15\x21])
    | [\x8c\xc3][\x04-\x7f] [\x04-\x06][\x01-\x2f]
    | [\xa8\xca]\x03PGP""",
    re.VERBOSE | re.DOTALL,
)
_GPG = ["gpg", "--batch", "--no-options", "--no-tty", "--disable-dirmngr", "--no-random-seed-file"]


@dataclass(frozen=True)
class PrivateKey:
    # One key or several. Empty for files that are encrypted with the passphrase alone.
    armoured: str = field(repr=False)
    passphrase: str = field(repr=False)


def is_encrypted(head: bytes) -> bool:
    return bool(_START.match(head))


@contextmanager
def decrypted(packed: IO[bytes], key: PrivateKey) -> Iterator[Any]:
    """A stream that cannot seek. Tampering shows only at its end, so trust none of it until that is read."""
    if not shutil.which("gpg"):
        raise FileError("it is PGP-encrypted, which needs GnuPG. Install it, as with: apt-get install gnupg")
    # GnuPG takes keys only from a folder. The agent that it starts ends by itself when the folder goes.
    with tempfile.TemporaryDirectory(prefix="streams-", ignore_cleanup_errors=True) as home:
        gpg, status = [*_GPG, "--homedir", home], Path(home, "status")
        if key.armoured:
            _import(gpg, key)
        options = ["--status-file", str(status), "--pinentry-mode", "loopback", "--passphrase-fd", "0"]
        with (
            ThreadPoolExecutor(1, "pgp") as feeder,
            # In a session of its own it misses Ctrl-C, which lets the file in hand finish.
            subprocess.Popen(
                [*gpg, *options, "--skip-verify", "--output", "-", "--decrypt"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as process,
        ):
            feeding = feeder.submit(_feed, process.stdin, key.passphrase, packed)
            try:
                yield _Clear(process, feeding, status)
            finally:
                process.kill()
                feeding.exception()


def _import(gpg: list[str], key: PrivateKey) -> None:
    done = subprocess.run(
        [*gpg, "--status-fd", "1", "--import"], input=key.armoured.encode(), capture_output=True, start_new_session=True
    )
    if b"IMPORT_OK" not in done.stdout:
        raise FileError("GnuPG cannot read the private key. Store all that `gpg --export-secret-keys --armor` prints")


def _feed(pipe: Any, passphrase: str, packed: IO[bytes]) -> None:
    """GnuPG takes the first line for the passphrase. If it stops reading, its status says why."""
    with suppress(BrokenPipeError), pipe:
        pipe.write(passphrase.partition("\n")[0].encode() + b"\n")
        shutil.copyfileobj(packed, pipe, 1 << 20)


class _Clear(io.RawIOBase):
    def __init__(self, process: "subprocess.Popen[bytes]", feeding: Future[None], status: Path) -> None:
        self._process, self._feeding, self._status = process, feeding, status

    def read(self, size: int = -1) -> bytes:
        assert self._process.stdout
        data = self._process.stdout.read(size)
        if size < 0 or len(data) < size:
            self._feeding.result()
            _check(self._process.wait(), self._status.read_text(errors="replace"))
        return data


def _check(exit_status: int, status: str) -> None:
    said = set(re.findall(r"^\[GNUPG:\] (\w+)", status, re.MULTILINE))
    recipients, lacking = (set(re.findall(rf"\] {word} (\w+)", status)) for word in ("ENC_TO", "NO_SECKEY"))
    if not exit_status and {"DECRYPTION_OKAY", "GOODMDC"} <= said:
        return
    if not exit_status:
        raise FileError("it is a PGP message that is not encrypted. Have it sent encrypted, or as a plain file")
    if "PLAINTEXT" not in said and recipients and recipients <= lacking and "DECRYPTION_INFO" not in said:
        raise FileError(f"it is encrypted for another key ({', '.join(sorted(recipients))}) than the one in Vault")
    if "PLAINTEXT" not in said and said & {"BAD_PASSPHRASE", "MISSING_PASSPHRASE"}:
        raise FileError("the passphrase in Vault does not open it")
    raise FileError("it is truncated, was tampered with, or has no integrity check. Get a new copy of it")
