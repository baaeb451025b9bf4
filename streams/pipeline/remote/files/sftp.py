"""SFTP. A server is trusted only if its key is in known_hosts, or is the connection's hostKey."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paramiko  # type: ignore[import-untyped]
from fsspec.implementations.sftp import SFTPFileSystem  # type: ignore[import-untyped]

from streams.model.errors import FileError
from streams.pipeline.remote.files.server import Server

# It would log a traceback for each failure that we go on to report.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class _Expected(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    fingerprint: str | None

    def missing_host_key(self, client: Any, hostname: str, key: Any) -> None:
        if key.fingerprint != self.fingerprint:
            problem = "is not the connection's hostKey" if self.fingerprint else "is not in known_hosts"
            raise FileError(
                f"the key of {hostname} {problem}. If its owner confirms it, set hostKey to {key.fingerprint}"
            )


class _Verified(SFTPFileSystem):  # type: ignore[misc]
    def _connect(self) -> None:
        self.client = paramiko.SSHClient()
        if not self.host_key_policy.fingerprint:
            self.client.load_system_host_keys()
        self.client.set_missing_host_key_policy(self.host_key_policy)
        try:
            self.client.connect(self.host, **self.ssh_kwargs)
            self.ftp = self.client.open_sftp()
        except BaseException:
            self.client.close()
            raise
        self.ftp.get_channel().settimeout(self.ssh_kwargs["timeout"])


class Sftp(Server):
    # One channel serves one thread.
    lanes = 1

    def connect(self) -> Any:
        connection, password = self.connection, self.place.secret("password")
        key_file = Path(connection.key_file).expanduser() if connection.key_file else None
        if key_file and not key_file.is_file():
            raise FileError(f"there is no key file {key_file}. Correct the connection's keyFile")
        return _Verified(
            self.url.hostname,
            port=self.url.port or 22,
            username=self.place.user or self.url.username,
            # With a key file it is that file's passphrase, which the server must not get.
            password=None if key_file else password,
            pkey=key_file and paramiko.PKey.from_path(key_file, password.encode() if password else None),
            allow_agent=not (password or key_file),
            look_for_keys=not (password or key_file),
            timeout=connection.timeout_seconds,
            host_key_policy=_Expected(connection.host_key),
            skip_instance_cache=True,
        )

    def read(self, files: Any, path: str, start: int, end: int) -> bytes:
        """Many small requests at once: one after the other, each would wait for the network."""
        with files.ftp.open(self.located(path)) as stream:
            step = stream.MAX_REQUEST_SIZE
            return b"".join(stream.readv([(at, min(step, end - at)) for at in range(start, end, step)]))

    def close(self) -> None:
        if self._open:
            self._open.client.close()
        super().close()
