"""The other party to encrypted files."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers.tools import program

PASSPHRASE = "open sésame, twice"


class Sender:
    """Encrypts with GnuPG, for the keys `ours`, `older` and `theirs`."""

    def __init__(self, home):
        # Keys are made and used at the least cost that GnuPG allows.
        Path(home, "gpg-agent.conf").write_text("s2k-count 65536\n")
        self.command = [program("gpg"), "--batch", "--homedir", home, "--s2k-count", "65536"]
        self.command += ["--pinentry-mode", "loopback", "--passphrase", PASSPHRASE]
        self.gpg("--quick-gen-key", "older", "rsa2048", "encr")
        for name in ("ours", "theirs"):
            self.gpg("--quick-gen-key", name, "future-default")

    def gpg(self, *arguments, data=b""):
        data = data.encode() if isinstance(data, str) else data
        return subprocess.run([*self.command, *arguments], input=data, capture_output=True, check=True).stdout

    def encrypt(self, data, *flags, to="ours"):
        return self.gpg("--encrypt", "--recipient", to, *flags, data=data)

    def private_key(self, name):
        return self.gpg("--export-secret-keys", "--armor", name).decode()


@contextmanager
def sender():
    # A short path, since the agent's socket is in it. The agent ends when the folder goes.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        yield Sender(home)
