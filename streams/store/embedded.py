"""ClickHouse inside this process (chDB). Only one process at a time can hold its folder."""

import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import clickhouse_connect
import polars as pl
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from streams.store import sql
from streams.store.clients import Clients
from streams.store.errors import STILL_RUNNING

# chDB's own default database would also take a file in the current folder for a table.
DATABASE = "streams"
# ClickHouse compiles an expression on its fourth run, which costs more than it saves in our many small statements.
_INTERPRETED = {f"compile_{what}": 0 for what in ("expressions", "aggregate_expressions", "sort_description")}
# They come with requests over HTTP, and mean nothing to an engine that has no connections or query ids of its own.
_OF_A_SERVER = {"cancel_http_readonly_queries_on_client_close", "replace_running_query"}
_NAME = r"""(?:`(?:[^`\\]|\\.)*`|"(?:[^"\\]|\\.)*"|\w+)"""
_INSERT_INTO = re.compile(
    rf"\s*INSERT\s+INTO\s+(?:TABLE\s+)?{_NAME}(?:\.{_NAME})?(?:\s*\((?:{_NAME}|[\s,.])*+\))?", re.I | re.S
)
_HAS_FORMAT = re.compile(r"\bFORMAT\s+\w+\s*(?:SETTINGS\b[^()]*)?$", re.IGNORECASE)
_GIVES_ROWS = re.compile(r"(?:\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(?:SELECT|WITH|FROM|SHOW|DESC|EXISTS|EXPLAIN|CHECK)", re.I)


class Embedded:
    def __init__(self, folder: Path) -> None:
        self._folder, self._uploads = folder / "data", folder / "uploads"
        shutil.rmtree(self._uploads, ignore_errors=True)
        self._uploads.mkdir(parents=True)
        self._running: dict[str, int] = {}
        self._clients = Clients(self._connect)

    def _connect(self) -> Client:
        client = clickhouse_connect.get_client(interface="chdb", path=str(self._folder), chdb_options=_INTERPRETED)
        client.raw_query(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        client.database = DATABASE
        return client

    @contextmanager
    def _holding(self, lock: str | None) -> Iterator[None]:
        """Refuses a second holder, as a server refuses a query id that is still running."""
        thread = threading.get_ident()
        if lock and self._running.setdefault(lock, thread) != thread:
            raise DatabaseError(f"Query with id = {lock} is already running", code=STILL_RUNNING)
        try:
            yield
        finally:
            self._running.pop(lock or "", None)

    def run(
        self,
        statement: str,
        lock: str | None = None,
        default_format: str = "TabSeparated",
        settings: Mapping[str, str] | None = None,
        database: str | None = None,
    ) -> bytes:
        statement = statement.rstrip("; \t\r\n")
        wanted = default_format != "TabSeparated" and _GIVES_ROWS.match(statement) and not _HAS_FORMAT.search(statement)
        with self._holding(lock), self._clients.borrow() as client:
            client.database = database or DATABASE
            # Setting and restoring even one takes longer than a small statement.
            changed = {
                key: text
                for key, text in (settings or {}).items()
                if key not in _OF_A_SERVER and text != client.get_client_setting(key)
            }
            return client.raw_query(statement, settings=changed, fmt=default_format if wanted else None)

    def insert(self, statement: str, rows: pl.DataFrame, lock: str | None = None) -> None:
        self.upload(statement, partial(sql.write_arrow, rows), lock)

    def upload(
        self,
        statement: str,
        write: Callable[[IO[bytes]], object],
        lock: str | None = None,
        settings: Mapping[str, str] | None = None,
        database: str | None = None,
    ) -> None:
        """Runs an INSERT that ends in a FORMAT clause on the data that `write` gives."""
        into = _INSERT_INTO.match(statement)
        if into is None:
            raise DatabaseError("Only INSERT INTO a table can carry data", code=62)
        with tempfile.NamedTemporaryFile(dir=self._uploads) as file:
            write(file.file)
            file.flush()
            statement = f"{into[0]} FROM INFILE {sql.value(file.name)} {statement[into.end() :]}"
            self.run(statement, lock, settings=settings, database=database)

    def close(self) -> None:
        self._clients.close()
