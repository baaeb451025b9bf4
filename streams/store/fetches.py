"""Which versions of remote files have been loaded, so that they need not be fetched again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import polars as pl

from streams.model.receipt import Status
from streams.store import sql
from streams.store.ledger import Entry
from streams.store.schema import DURABLE, LOADS
from streams.store.store import Store

_FETCHES = "_streams_fetches"
_LATEST = 100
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
        own = f"FROM {_FETCHES} FINAL WHERE route = {sql.value(route)} AND table = {sql.value(table)}"
        undone = f"SELECT load FROM {LOADS} WHERE status = 'undone'"
        rows = self._database.rows(f"SELECT * {own} AND NOT arrayExists(load -> load IN ({undone}), loads)")
        latest = sorted(load for row in rows for load in row["loads"])[-_LATEST:]
        gone = _are_gone(self._store, latest, f"SELECT arrayJoin(loads) {own}")
        return {} if gone else {row["address"]: row["version"] for row in rows}

    def add(self, fetches: Sequence[Fetch]) -> None:
        if fetches:
            self._database.insert(_FETCHES, pl.DataFrame(list(map(asdict, fetches)), schema=_SCHEMA))


def reads_of(store: Store, address: str, route: str, table: str) -> list[Entry]:
    """A query's latest loads that are under way or have counted, the latest first.

    Only those under way, if someone has emptied the table since.
    """
    own = (
        f"FROM {LOADS} FINAL WHERE route = {sql.value(route)} AND table = {sql.value(table)} "
        f"AND JSONExtractString(plan, 'path') = {sql.value(address)} AND status IN ('loading', 'done', 'replaced')"
    )
    reads = list(map(Entry.model_validate, store.database.rows(f"SELECT * {own} ORDER BY load DESC LIMIT {_LATEST}")))
    gone = _are_gone(store, [entry.load for entry in reads], f"SELECT load {own}")
    return [entry for entry in reads if not gone or entry.status == Status.LOADING]


def _are_gone(store: Store, latest: list[int], query_for_all: str) -> bool:
    """Whether loads had rows, and not one is left. Rows that someone has deleted on purpose must not come back."""
    filled = [each for each in store.ledger.receipts(loads=latest) if each.status == Status.DONE and each.loaded]
    if not filled:
        return False
    if (table := store.tables.describe(filled[-1].table)) is None:
        return True
    any_row = f"SELECT 1 AS found FROM {sql.name(table.name)} WHERE _load IN ({query_for_all}) LIMIT 1"
    return table.is_countable and not store.database.rows(any_row)
