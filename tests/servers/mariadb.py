"""MariaDB, for MySQL."""

import getpass
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pymysql

from deploy.kafka.broker import free_port
from tests.servers.process import listens, own_folder, serving

USER, PASSWORD = "tester", "a-maria-password"


@dataclass(frozen=True)
class MariaDB:
    port: int

    def run(self, statements: str) -> None:
        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        login = {"user": USER, "password": PASSWORD, "database": "shop", "client_flag": several}
        with pymysql.connect(host="127.0.0.1", port=self.port, autocommit=True, **login) as connection:
            (cursor := connection.cursor()).execute(statements)
            while cursor.nextset():
                pass


@contextmanager
def mariadb(install: Path, mariadbd: Path) -> Iterator[MariaDB]:
    port = free_port()
    with own_folder("mariadb") as folder:
        shared = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        shared += ["--innodb-log-file-size=8M", "--innodb-flush-method=nosync", "--skip-name-resolve"]
        subprocess.run([install, *shared, "--skip-test-db"], check=True, capture_output=True)
        (folder / "start.sql").write_text(
            f"CREATE DATABASE shop CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON shop.* TO {USER}@'%' IDENTIFIED BY '{PASSWORD}';\n"
        )
        command = [mariadbd, *shared, f"--init-file={folder}/start.sql", f"--socket={folder}/socket"]
        command += ["--bind-address=127.0.0.1", f"--port={port}", "--default-time-zone=+09:00"]
        with serving(command, folder, lambda: listens(port)):
            yield MariaDB(port)
