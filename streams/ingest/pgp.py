"""PGP-encrypted files, decrypted by GnuPG as they are read."""

import re
import shutil
import subprocess
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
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
_DECRYPT = ["--pinentry-mode", "loopback", "--passphrase-fd", "0", "--skip-verify", "--output", "-", "--decrypt"]
# The numbers are the agent's codes for a bad passphrase and for none.
_WRONG_PASSPHRASE = re.compile(r"BAD_PASSPHRASE|MISSING_PASSPHRASE|pkdecrypt_failed (?:67108875|67109041)")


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
    with ExitStack() as stack:
        status, feeder = stack.enter_context(tempfile.TemporaryFile()), stack.enter_context(ThreadPoolExecutor(1))
        with _gpg_with(key) as gpg:
            # In a session of its own it misses Ctrl-C, which lets the file in hand finish.
            process = subprocess.Popen(
                [*gpg, "--status-fd", str(status.fileno()), *_DECRYPT],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[status.fileno()],
                start_new_session=True,
            )
            output: Any = stack.enter_context(process).stdout
            feeding = feeder.submit(_feed, process.stdin, key.passphrase, packed)
            stack.callback(wait, [feeding])
            stack.callback(process.kill)
            # Once there is output, the key has done its work.
            output.peek(1)

        def read(size: int) -> bytes:
            if not (data := bytes(output.read(size))):
                feeding.result()
                exit_status = process.wait()
                status.seek(0)
                _check(exit_status, status.read().decode(errors="replace"))
            return data

        yield SimpleNamespace(read=read)


@contextmanager
def _gpg_with(key: PrivateKey) -> Iterator[list[str]]:
    """GnuPG takes keys only from a folder. The agent that it starts ends by itself when the folder goes."""
    with tempfile.TemporaryDirectory(prefix="streams-", ignore_cleanup_errors=True) as home:
        # The agent would spend seconds on hardening a key that it keeps for a moment.
        Path(home, "gpg-agent.conf").write_text("s2k-count 65536\ndisable-scdaemon\n")
        gpg = [*_GPG, "--homedir", home]
        if key.armoured:
            command = [*gpg, "--status-fd", "1", "--import"]
            done = subprocess.run(command, input=key.armoured.encode(), capture_output=True, start_new_session=True)
            if b"IMPORT_OK" not in done.stdout:
                raise FileError("GnuPG cannot read the key in Vault. Store all of `gpg --export-secret-keys --armor`")
        yield gpg


def _feed(pipe: Any, passphrase: str, packed: IO[bytes]) -> None:
    """GnuPG takes the first line for the passphrase. If it stops reading, its status says why."""
    with suppress(BrokenPipeError), pipe:
        pipe.write(passphrase.partition("\n")[0].encode() + b"\n")
        pipe.write(packed.read(len(BOM_UTF8)).removeprefix(BOM_UTF8))
        shutil.copyfileobj(packed, pipe, 1 << 20)


def _check(exit_status: int, status: str) -> None:
    said = set(re.findall(r"^\[GNUPG:\] (\w+)", status, re.MULTILINE))
    recipients, lacking = (set(re.findall(rf"\] {word} (\w+)", status)) for word in ("ENC_TO", "NO_SECKEY"))
    if not exit_status and {"DECRYPTION_OKAY", "GOODMDC"} <= said:
        return
    if not exit_status:
        raise FileError("it is a PGP message that is not encrypted. Have it sent encrypted, or as a plain file")
    if not said & {"ENC_TO", "NEED_PASSPHRASE_SYM"}:
        raise FileError("it does not start as a PGP message does. Get a new copy of it, or rename it if it is plain")
    if recipients and recipients <= lacking and "DECRYPTION_INFO" not in said:
        raise FileError(f"it is encrypted for another key ({', '.join(sorted(recipients))}) than the one in Vault")
    if _WRONG_PASSPHRASE.search(status):
        raise FileError("the passphrase in Vault is wrong or missing")
    raise FileError("it is truncated, was tampered with, or has no integrity check. Get a new copy of it")
