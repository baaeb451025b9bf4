"""PostgreSQL."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from deploy.kafka.broker import free_port
from tests.servers.process import own_folder, serving

USER, PASSWORD = "tester", "a-pg-password"


@dataclass(frozen=True)
class PostgreSQL:
    port: int

    @property
    def url(self) -> str:
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def run(self, statements: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statements)

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError):
            self.run("SELECT 1")
            return True
        return False


@contextmanager
def postgresql(initdb: Path, postgres: Path) -> Iterator[PostgreSQL]:
    server = PostgreSQL(free_port())
    # It refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with own_folder("postgresql") as folder:
        if user:
            shutil.chown(folder, user)
        (folder / "password").write_text(PASSWORD)
        setup = [
            initdb,
            "-D",
            "data",
            "-U",
            USER,
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*setup, "--no-locale"], cwd=folder, user=user, check=True, capture_output=True)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", server.port, "-k", "", "-F"]
        with serving([*command, "-c", "TimeZone=Asia/Tokyo"], folder, server.answers, user=user):
            yield server
