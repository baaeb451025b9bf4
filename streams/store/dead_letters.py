"""Rejected records. One is open until a replay resolves it, someone discards it, or its load is taken back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl

from streams.model.chunk import DEAD_LETTERS as LETTER_SCHEMA
from streams.model.chunk import Outcome
from streams.store import sql
from streams.store.database import Database
from streams.store.schema import CLOSURES, DEAD_LETTERS, LOADS

_PAGE_BYTES = 8 << 20
_CLOSE = f"INSERT INTO {CLOSURES} (load, row, outcome, loaded, skipped)"


@dataclass(frozen=True)
class Selection:
    """Some of the open dead letters. A field that is not set narrows nothing."""

    route: str | None = None
    loads: Sequence[int] = ()
    rows: tuple[int, int] | None = None
    line: int | None = None
    cause: str | None = None
    column: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @property
    def source(self) -> str:
        """The FROM and WHERE of a query for them."""
        owners = "status IN ('loading', 'done')"
        owners += f" AND load IN {sql.values(self.loads)}" if self.loads else ""
        owners += f" AND route = {sql.value(self.route)}" if self.route else ""
        chosen = f"load IN (SELECT load FROM {LOADS} FINAL WHERE {owners})"
        chosen += f" AND row BETWEEN {self.rows[0]} AND {self.rows[1]}" if self.rows else ""
        conditions = [chosen, f"(load, row) NOT IN (SELECT load, row FROM {CLOSURES} WHERE {chosen})"]
        equal = {"line": self.line, "cause": self.cause, "column": self.column}
        conditions += [f"letter.{name} = {sql.value(wanted)}" for name, wanted in equal.items() if wanted is not None]
        for comparison, moment in ((">=", self.since), ("<", self.until)):
            if moment:
                conditions.append(f"at {comparison} fromUnixTimestamp64Milli({moment.timestamp() * 1000:.0f})")
        return f"FROM {DEAD_LETTERS} AS letter FINAL WHERE {' AND '.join(conditions)}"


@dataclass(frozen=True)
class Count:
    """How many open dead letters of a load share a column and a cause, and the first of them."""

    column: str
    cause: str
    count: int
    line: int
    value: str
    message: str


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Stores the outcomes' dead letters, and closes those that they resolve."""
        letters, closures = [], []
        for outcome in outcomes:
            load = pl.lit(outcome.load, pl.UInt64).alias("load")
            if outcome.dead_letters.height:
                attempt, version = pl.lit(outcome.attempt, pl.UInt64), pl.lit(outcome.plan.route_version)
                letters.append(outcome.dead_letters.with_columns(load, attempt=attempt, route_version=version))
            if outcome.resolved.height:
                how = pl.when(pl.col("loaded") > 0).then(pl.lit("loaded")).otherwise(pl.lit("skipped"))
                closures.append(outcome.resolved.with_columns(load, outcome=how))
        for table, frames in ((DEAD_LETTERS, letters), (CLOSURES, closures)):
            if frames:
                self._database.insert(table, pl.concat(frames))

    def arrived(self, loads: Iterable[int], attempt: int) -> dict[int, int]:
        """How many of each load's records this attempt or a later one has rejected."""
        where = f"load IN {sql.values(loads)} AND attempt >= {attempt}"
        rows = self._database.rows(f"SELECT load, count() AS n FROM {DEAD_LETTERS} FINAL WHERE {where} GROUP BY load")
        return {row["load"]: row["n"] for row in rows}

    def arrived_within(self, spans: Sequence[tuple[int, int, int]]) -> list[int]:
        """How many records were ever rejected in each span: a load, its first row and the row after its last."""
        within = [f"load = {load} AND row >= {first} AND row < {end}" for load, first, end in spans]
        counts = ", ".join(f"countIf({span})" for span in within)
        query = f"SELECT [{counts}] AS n FROM {DEAD_LETTERS} FINAL WHERE {' OR '.join(within)}"
        return list(self._database.rows(query)[0]["n"]) if spans else []

    def open_by_route(self) -> dict[str, int]:
        rows = self._database.rows(
            "SELECT route, sum(n) AS count "
            f"FROM (SELECT load, count() AS n {Selection().source} GROUP BY load) AS letters "
            f"JOIN (SELECT load, route FROM {LOADS} FINAL) AS loads USING load GROUP BY route ORDER BY route"
        )
        return {row["route"]: row["count"] for row in rows}

    def counts(self, selection: Selection) -> dict[int, list[Count]]:
        """For each load that has any, the commonest first."""
        counts: dict[int, list[Count]] = {}
        for row in self._database.rows(
            "SELECT load, column, cause, count() AS count, argMin(line, row) AS line, argMin(value, row) AS value, "
            f"argMin(message, row) AS message {selection.source} "
            "GROUP BY load, column, cause ORDER BY load, count DESC, line"
        ):
            counts.setdefault(row.pop("load"), []).append(Count(**row))
        return counts

    def pages(self, selection: Selection) -> Iterator[pl.DataFrame]:
        """One load's selected letters in source order, a bounded page at a time."""
        sizes = f"SELECT row, sum(length(raw) + 100) OVER (ORDER BY row) AS bytes {selection.source}"
        pages = f"SELECT min(row) AS low, max(row) AS high FROM ({sizes}) GROUP BY intDiv(bytes, {_PAGE_BYTES})"
        for page in self._database.rows(f"{pages} ORDER BY low"):
            source = replace(selection, rows=(page["low"], page["high"])).source
            letters = self._database.frame(f"SELECT {sql.names(LETTER_SCHEMA)} {source}", LETTER_SCHEMA)
            if letters.height:
                yield letters.sort("row")

    def groups(self, selection: Selection) -> list[dict[str, Any]]:
        """By route, column and cause."""
        return self._database.rows(
            "SELECT route, column, cause, count() AS count, argMin(file, (load, row)) AS file, "
            "argMin(line, (load, row)) AS line, argMin(message, (load, row)) AS message "
            f"FROM (SELECT load, row, line, column, cause, message {selection.source}) AS letters "
            f"JOIN (SELECT load, route, file FROM {LOADS} FINAL) AS loads USING load "
            "GROUP BY route, column, cause ORDER BY route, count DESC, column, cause"
        )

    def values(self, selection: Selection, most: int) -> pl.DataFrame:
        """The commonest rejected values, as `value` and `count`."""
        counted = f"SELECT value, count() AS count {selection.source} AND value != '' GROUP BY value"
        schema = pl.Schema({"value": pl.String, "count": pl.Int64})
        return self._database.frame(f"{counted} ORDER BY count DESC, value LIMIT {most}", schema)

    def discard(self, selection: Selection) -> None:
        self._database.run(f"{_CLOSE} SELECT load, row, 'discarded', 0, 1 {selection.source}")

    def close_stored(self, loads: Sequence[int], table: str) -> None:
        """Closes letters whose row is in the table: a replay stored it, and died before it could say so."""
        source = Selection(loads=loads).source
        stored = f"SELECT _load, _row FROM {sql.name(table)} WHERE (_load, _row) IN (SELECT load, row {source})"
        self._database.run(f"{_CLOSE} SELECT load, row, 'found', 1, 0 {source} AND (load, row) IN ({stored})")

    def erase(self, loads: Sequence[int], before: datetime | None = None) -> None:
        """Deletes these loads' letters, or those rejected before a time."""
        old = f"at < fromUnixTimestamp64Milli({before.timestamp() * 1000:.0f})" if before else "1"
        if self.arrived(loads, 0):
            self._database.run(f"DELETE FROM {DEAD_LETTERS} WHERE load IN {sql.values(loads)} AND {old}")
