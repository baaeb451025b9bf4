"""Connects to a source database, read-only where it can enforce that."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from streams.model.errors import FileError
from streams.pipeline.remote.databases.database import Database
from streams.pipeline.remote.places import Place

# The kinds that have a module and a class of their own.
_OWN = {"postgresql": "PostgreSQL", "mysql": "MySQL"}
_DRIVERS = {
    "postgresql": "postgresql+psycopg",
    "redshift": "redshift+psycopg2",
    "mysql": "mysql+pymysql",
    "sqlite": "sqlite",
    "hive": "hive",
}
_SESSION = {
    "postgresql": [
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 3; SET bytea_output = 'hex'",
        # Otherwise a scan may start in the middle of a table, and the same rows would look like new content.
        "SET synchronize_seqscans = off; SET client_encoding = 'UTF8'",
        "SET lock_timeout = '{seconds}s'",
    ],
    "redshift": ["SET TRANSACTION READ ONLY"],
    "mysql": ["SET SESSION TRANSACTION READ ONLY", "SET time_zone = '+00:00', lock_wait_timeout = {seconds}"],
}


def _timeouts(kind: str, seconds: int) -> dict[str, int]:
    """A query may take long to give its first row, so it is a dead connection that is looked for, not a quiet one."""
    libpq = {"connect_timeout": seconds, "keepalives_idle": seconds, "keepalives_interval": 5, "keepalives_count": 3}
    mysql = {"connect_timeout": seconds, "read_timeout": max(seconds, 3600)}
    return {"postgresql": libpq, "redshift": libpq, "mysql": mysql, "sqlite": {"timeout": seconds}}.get(kind, {})


@contextmanager
def connected(place: Place) -> Iterator[Database]:
    """Within the block, whatever goes wrong becomes a FileError."""
    connection, kind = place.connection, place.connection.kind
    with place.explaining():
        url = sa.make_url(connection.url).set(_DRIVERS[kind], place.user, place.secret("password"))
        if kind == "sqlite":
            if not (path := Path(url.database or "").absolute()).is_file():
                raise FileError(f"there is no file {path}. A full path takes four slashes: sqlite:////data/shop.db")
            url = url.set(database=f"file:{quote(str(path))}", query={"mode": "ro", "uri": "true"})
        seconds = max(int(connection.timeout_seconds), 1)
        with sa.create_engine(url, poolclass=sa.NullPool, connect_args=_timeouts(kind, seconds)).connect() as opened:
            for statement in _SESSION.get(kind, ()):
                opened.exec_driver_sql(statement.format(seconds=seconds))
            yield (
                getattr(import_module(f"{__package__}.{kind}"), _OWN[kind])(opened)
                if kind in _OWN
                else Database(opened)
            )
