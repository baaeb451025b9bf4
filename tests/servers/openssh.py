"""OpenSSH, for SFTP. It lets in the user who runs the tests, by one key and for SFTP only."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deploy.kafka.broker import free_port
from tests.servers.process import listens, own_folder, serving

PASSPHRASE = "the key's passphrase"
_SETTINGS = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
UsePAM yes
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
Subsystem sftp internal-sftp
ForceCommand internal-sftp
"""


@dataclass(frozen=True)
class Sftp:
    port: int
    # Has the keys `user` and `stranger`, and the files under `files`.
    folder: Path
    fingerprint: str


@contextmanager
def openssh(sshd: Path, keygen: Path) -> Iterator[Sftp]:
    port = free_port()
    with own_folder("sftp") as folder:
        for name, passphrase in (("host", ""), ("user", PASSPHRASE), ("stranger", PASSPHRASE)):
            subprocess.run(
                [keygen, "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", folder / name], check=True
            )
        fingerprint = subprocess.check_output([keygen, "-l", "-f", folder / "host.pub"], text=True).split()[1]
        (folder / "settings").write_text(_SETTINGS.format(port=port, folder=folder))
        if os.geteuid() == 0:
            # Debian's service unit would make it.
            Path("/run/sshd").mkdir(exist_ok=True)
        with serving([sshd, "-D", "-e", "-f", folder / "settings"], folder, lambda: listens(port)):
            yield Sftp(port, folder, fingerprint)
