"""Which versions of remote files have been loaded, so that they need not be fetched again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import polars as pl

from streams.store import sql
from streams.store.ledger import Entry
from streams.store.schema import DURABLE, LOADS
from streams.store.store import Store

_FETCHES = "_streams_fetches"
_SCHEMA = {**dict.fromkeys(("route", "table", "address", "version"), pl.String()), "loads": pl.List(pl.Int64)}


@dataclass(frozen=True)
class Fetch:
    route: str
    table: str
    address: str
    version: str
    # Those that have its rows. An archive has several.
    loads: list[int]


class Fetches:
    """Only a short cut: where an entry is lost, the file is fetched again and found to be a duplicate."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self._database.run(
            f"CREATE TABLE IF NOT EXISTS {_FETCHES} (route String, table String, address String, version String, "
            "loads Array(UInt64)) ENGINE = ReplacingMergeTree ORDER BY (route, table, address) "
            f"SETTINGS {DURABLE} COMMENT 'streams 1: remote files that are loaded'"
        )

    def versions(self, route: str, table: str) -> dict[str, str]:
        """By address. A file whose load was undone is left out, and all are if someone has emptied the table."""
        rows = self._database.rows(
            f"SELECT address, version, loads FROM {_FETCHES} FINAL "
            f"WHERE route = {sql.value(route)} AND table = {sql.value(table)} "
            f"AND NOT arrayExists(own -> own IN (SELECT load FROM {LOADS} WHERE status = 'undone'), loads)"
        )
        latest = sorted(load for row in rows for load in row["loads"])[-100:]
        return {row["address"]: row["version"] for row in rows} if rows and self._are_there(latest) else {}

    def add(self, fetches: Sequence[Fetch]) -> None:
        if fetches:
            self._database.insert(_FETCHES, pl.DataFrame(list(map(asdict, fetches)), schema=_SCHEMA))

    def _are_there(self, loads: list[int]) -> bool:
        receipts = [r for r in self._store.ledger.receipts(loads=loads) if r.status == "done" and r.loaded]
        return not receipts or has_rows(self._store, receipts[-1].table, receipts[-1].load)


def has_rows(store: Store, table: str, load: int) -> bool:
    """True also where the table cannot tell."""
    found = store.tables.describe(table)
    return found is not None and (not found.is_countable or bool(store.rows.counts(table, [load])))


def reads_of(store: Store, address: str, route: str) -> list[Entry]:
    """The loads of a query under a route that are under way or have counted, the latest first."""
    rows = store.database.rows(
        f"SELECT * FROM {LOADS} FINAL WHERE startsWith(file, {sql.value(address)}) "
        f"AND JSONExtractString(plan, 'path') = {sql.value(address)} AND route = {sql.value(route)} "
        "AND status IN ('loading', 'done', 'replaced') ORDER BY load DESC LIMIT 100"
    )
    return list(map(Entry.model_validate, rows))
