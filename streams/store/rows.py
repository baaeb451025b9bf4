"""Rows in target tables: stored exactly once, counted, published from staging and removed."""

from collections.abc import Iterable

import polars as pl

from streams.model.chunk import RECORD_COLUMNS
from streams.model.names import AUDIT_COLUMNS, EXTRA_COLUMN
from streams.model.plan import Plan
from streams.store import sql
from streams.store.database import Database, insert_settings
from streams.store.errors import QueryError
from streams.store.ledger import CLOSED
from streams.store.schema import LOADS, STAGING
from streams.store.tables import Table

# With the defaults, copying five million rows takes 600 MiB more.
_SMALL_BLOCKS = "max_threads = 1, min_insert_block_size_rows = 262144"
_CLOSED = f"status IN {CLOSED}"


def _lock(table: str, lane: int) -> str:
    return f"streams-{lane}-{table}"


def _guard(table: str, loads: Iterable[int], span: str = "1", ended: str = _CLOSED) -> str:
    """A condition that leaves out the rows that are there already, and those of closed loads."""
    listed = sql.values(loads)
    present = f"SELECT _load, _row FROM {sql.name(table)} WHERE _load IN {listed} AND {span}"
    closed = f"SELECT load FROM {LOADS} WHERE load IN {listed} AND ({ended})"
    return f"(_load, _row) NOT IN ({present}) AND _load NOT IN ({closed})"


class Rows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def insert(self, plan: Plan, rows: pl.DataFrame) -> None:
        """Can be repeated at will, if the plan is guarded. `rows` itself must hold each identity once.

        The check and the write are one statement under the lane's lock: no other writer can come between them.
        """
        table, rows = plan.table, rows.drop(RECORD_COLUMNS, strict=False)
        if not plan.guarded:
            self._database.insert(table, rows.drop(AUDIT_COLUMNS))
            return
        span = f"_row BETWEEN {rows['_row'].min()!r} AND {rows['_row'].max()!r}"
        # Once it is being published, a staging table no longer shows which rows it has had.
        ended = f"{_CLOSED} OR publishing" if table.startswith(STAGING) else _CLOSED
        self._database.insert(table, rows, _guard(table, rows["_load"].unique(), span, ended), _lock(table, plan.lane))

    def failing(self, rows: pl.DataFrame, condition: str) -> pl.Series:
        """The `_row` of each of one load's rows that does not meet an SQL condition."""
        with self._database.scratch(rows) as table:
            query = f"SELECT _row FROM {table} WHERE NOT ifNull({condition}, 0)"
            return self._database.frame(query, pl.Schema({"_row": pl.UInt64})).to_series()

    def publish(self, staging: str, target: Table, lane: int, load: int, columns: Iterable[str]) -> None:
        """Appends a load's staged rows. Can be repeated at will, if the target has the audit columns."""
        if not (target.takes_parts and self._database.patiently(lambda: self._moved(staging, target.name, lane, load))):
            self.copy(staging, target, lane, [load], columns)

    def _moved(self, staging: str, target: str, lane: int, load: int) -> bool:
        """Moving costs next to nothing, but a crash within it can leave rows in both tables. Only a copy mends that."""
        for table in (staging, target):
            self._database.run("SELECT 1", _lock(table, lane))
        if self.counts(target, [load]):
            return False
        try:
            move = f"ALTER TABLE {sql.name(staging)} MOVE PARTITION tuple() TO TABLE {sql.name(target)}"
            self._database.run_once(move, lock=_lock(target, lane))
        except QueryError:
            # The two tables have come to differ.
            return False
        return True

    def copy(self, source: str, target: Table, lane: int, loads: list[int], columns: Iterable[str]) -> None:
        """Can be repeated at will, if the target has the audit columns."""
        names = sql.names([*columns, *(name for name in (EXTRA_COLUMN, *AUDIT_COLUMNS) if name in target.types)])
        chosen = f"_load IN {sql.values(loads)} AND {_guard(target.name, loads) if target.is_audited else 1}"
        self._database.run(
            f"INSERT INTO {sql.name(target.name)} ({names}) SETTINGS {insert_settings()}, {_SMALL_BLOCKS} "
            f"SELECT {names} FROM {sql.name(source)} WHERE {chosen}",
            _lock(target.name, lane),
        )

    def replace(self, table: str, staging: str) -> None:
        """Readers see the old rows or the new. Unlike an EXCHANGE, it can be repeated."""
        self._database.run(f"CREATE OR REPLACE TABLE {sql.name(table)} CLONE AS {sql.name(staging)}")

    def counts(self, table: str, loads: Iterable[int]) -> dict[int, int]:
        query = f"SELECT _load, count() AS n FROM {sql.name(table)} WHERE _load IN {sql.values(loads)} GROUP BY _load"
        return {row["_load"]: row["n"] for row in self._database.rows(query)}

    def remove(self, table: Table, lanes: Iterable[int], loads: list[int]) -> None:
        """Deletes the rows of loads that are closed already. Taking each lock first lets a late insert end."""
        for lane in lanes:
            self._database.run("SELECT 1", _lock(table.name, lane))
        if table.is_audited and self.counts(table.name, loads):
            name, chosen = sql.name(table.name), f"WHERE _load IN {sql.values(loads)}"
            try:
                self._database.run(f"DELETE FROM {name} {chosen}")
            except QueryError:
                # A table with a projection refuses the light form.
                self._database.run(f"ALTER TABLE {name} DELETE {chosen} SETTINGS mutations_sync = 2")
