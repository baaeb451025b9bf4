"""Target tables: their definitions, and the insert that stores each row exactly once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from streams.model.names import AUDIT_COLUMNS
from streams.store import sql
from streams.store.database import Database
from streams.store.ledger import CLOSED
from streams.store.schema import DURABLE, LOADS


@dataclass(frozen=True)
class Table:
    name: str
    engine: str
    # The types of the columns that an insert can fill, as ClickHouse spells them.
    types: dict[str, str]
    # Columns for which ClickHouse works out a value where the insert gives NULL.
    with_default: frozenset[str]

    @property
    def keeps_every_row(self) -> bool:
        """False where the engine or a TTL removes rows, so that counting them proves nothing."""
        family = self.engine.partition("(")[0].partition(" ")[0].removeprefix("Replicated").removeprefix("Shared")
        return family in ("MergeTree", "Memory", "Log") and " TTL " not in self.engine


def definition(name: str, types: Mapping[str, str]) -> str:
    columns = [f"{sql.name(column)} {type_}" for column, type_ in types.items()]
    columns += [f"{column} UInt64 CODEC(Delta, LZ4)" for column in AUDIT_COLUMNS]
    body = ",\n    ".join(columns)
    return (
        f"CREATE TABLE IF NOT EXISTS {sql.name(name)}\n(\n    {body}\n)\n"
        f"ENGINE = MergeTree\nORDER BY (_load, _row)\nSETTINGS {DURABLE}"
    )


def _lock(table: str, lane: int) -> str:
    return f"streams-{lane}-{table}"


class Tables:
    def __init__(self, database: Database) -> None:
        self._database = database

    def describe(self, name: str) -> Table | None:
        here = f"database = currentDatabase() AND table = {sql.value(name)}"
        found = self._database.rows(f"SELECT engine, engine_full FROM system.tables WHERE {here}")
        if not found:
            return None
        columns = self._database.rows(f"SELECT name, type, default_kind FROM system.columns WHERE {here}")
        fillable = [c for c in columns if c["default_kind"] in ("", "DEFAULT") or c["name"] in AUDIT_COLUMNS]
        return Table(
            name,
            found[0]["engine_full"] or found[0]["engine"],
            {column["name"]: column["type"] for column in fillable},
            frozenset(column["name"] for column in fillable if column["default_kind"]),
        )

    def create(self, statement: str) -> None:
        self._database.run(statement)

    def add_columns(self, table: str, types: Mapping[str, str]) -> None:
        added = ", ".join(f"ADD COLUMN IF NOT EXISTS {sql.name(column)} {type_}" for column, type_ in types.items())
        self._database.run(f"ALTER TABLE {sql.name(table)} {added}")

    def insert(self, table: str, lane: int, rows: pl.DataFrame) -> None:
        """Leaves out the rows that are there already and those of closed loads, so it can be repeated at will.

        The check and the write are one statement under the lane's lock: no other writer can come between them.
        `rows` itself must hold each identity once.
        """
        loads, low, high = sql.values(rows["_load"].unique()), rows["_row"].min(), rows["_row"].max()
        present = (
            f"SELECT _load, _row FROM {sql.name(table)} WHERE _load IN {loads} AND _row BETWEEN {low!r} AND {high!r}"
        )
        closed = f"SELECT load FROM {LOADS} WHERE load IN {loads} AND status IN {CLOSED}"
        where = f"(_load, _row) NOT IN ({present}) AND _load NOT IN ({closed})"
        self._database.insert(table, rows, where, _lock(table, lane))

    def counts(self, table: str, loads: Iterable[int]) -> dict[int, int]:
        query = f"SELECT _load, count() AS n FROM {sql.name(table)} WHERE _load IN {sql.values(loads)} GROUP BY _load"
        return {row["_load"]: row["n"] for row in self._database.rows(query)}

    def remove(self, table: str, lane: int, loads: list[int]) -> None:
        """Deletes the rows of loads that are closed already. Taking the lock first lets a late insert end."""
        self._database.run("SELECT 1", _lock(table, lane))
        described = self.describe(table)
        if described and "_load" in described.types and self.counts(table, loads):
            self._database.run(f"DELETE FROM {sql.name(table)} WHERE _load IN {sql.values(loads)}")
