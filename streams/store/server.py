"""A ClickHouse server, over HTTP."""

import io
from functools import partial
from urllib.parse import parse_qs, unquote, urlsplit

import clickhouse_connect
import polars as pl

from streams.model.errors import RouteError
from streams.store import sql
from streams.store.clients import Clients


def place_of(url: str) -> str:
    """The address without anything secret."""
    return urlsplit(url.removeprefix("jdbc:").removeprefix("clickhouse:http")).netloc.rpartition("@")[2]


class Server:
    def __init__(
        self, url: str, user: str | None = None, password: str | None = None, ca_file: str | None = None
    ) -> None:
        address = url.removeprefix("jdbc:").replace("clickhouse:http", "http", 1)
        try:
            parts = urlsplit(address if "://" in address else f"http://{address}")
            port = parts.port
        except ValueError:
            parts = urlsplit("")
        if not parts.hostname or parts.scheme not in ("http", "https", "clickhouse", "clickhouses", "ch"):
            raise RouteError("dbUrl is not an address of ClickHouse. Give one such as http://host:8123/database")
        query = {key: given[-1] for key, given in parse_qs(parts.query).items()}
        secure = parts.scheme in ("https", "clickhouses") or query.get("ssl", "").lower() == "true"
        if ca_file and not secure:
            raise RouteError("dbCaFile is set, but dbUrl does not use TLS. Begin it with https://")
        self._clients = Clients(
            partial(
                clickhouse_connect.get_client,
                host=parts.hostname,
                port=port or (8443 if secure else 8123),
                secure=secure,
                ca_cert=ca_file,
                username=user or unquote(parts.username or query.get("user", "default")),
                password=password or unquote(parts.password or "") or query.get("password", ""),
                database=unquote(parts.path.strip("/")) or query.get("database"),
                autogenerate_session_id=False,
                query_retries=0,
                connect_timeout=5,
                send_receive_timeout=3600,
            )
        )

    def run(self, statement: str, lock: str | None = None, default_format: str = "TabSeparated") -> bytes:
        with self._clients.borrow() as client:
            return client.raw_query(statement, settings={"default_format": default_format, **_locked(lock)})

    def ask_afresh(self, query: str) -> bytes:
        """The connection is not used again, so that a load balancer makes a new choice for the next request."""
        with self._clients.borrow() as client:
            return client.raw_query(query, transport_settings={"Connection": "close"})

    def insert(self, statement: str, rows: pl.DataFrame, lock: str | None = None) -> None:
        body = io.BytesIO()
        body.write(f"{statement}\n".encode())
        sql.write_arrow(rows, body, compression="lz4")
        with self._clients.borrow() as client:
            client.raw_insert("", insert_block=body.getvalue(), settings=_locked(lock))

    def close(self) -> None:
        self._clients.close()


def _locked(lock: str | None) -> dict[str, str | int]:
    """A server refuses a query whose id is still running, which makes the id a lock."""
    return {"query_id": lock, "replace_running_query": 0} if lock else {}
