"""Rejected records, each with its latest cause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from streams.model.chunk import DEAD_LETTERS as LETTER_SCHEMA
from streams.model.chunk import Outcome
from streams.store import sql
from streams.store.database import Database
from streams.store.ledger import CLOSED
from streams.store.schema import DEAD_LETTERS, LOADS

_PAGE_BYTES = 16 << 20


@dataclass(frozen=True)
class Count:
    """How many dead letters of a load share a column and a cause, and the first of them."""

    column: str
    cause: str
    count: int
    line: int
    value: str
    message: str


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, outcomes: Iterable[Outcome]) -> None:
        frames = [
            outcome.dead_letters.with_columns(
                load=pl.lit(outcome.load, pl.UInt64),
                attempt=pl.lit(outcome.attempt, pl.UInt64),
                route_version=pl.lit(outcome.plan.route_version),
            )
            for outcome in outcomes
            if outcome.dead_letters.height
        ]
        if frames:
            self._database.insert(DEAD_LETTERS, pl.concat(frames))

    def counts(self, loads: Iterable[int]) -> dict[int, list[Count]]:
        """For each load that has dead letters, the commonest first."""
        counts: dict[int, list[Count]] = {}
        for row in self._database.rows(
            "SELECT load, column, cause, count() AS count, argMin(line, row) AS line, argMin(value, row) AS value, "
            f"argMin(message, row) AS message FROM {DEAD_LETTERS} FINAL WHERE load IN {sql.values(loads)} "
            "GROUP BY load, column, cause ORDER BY count DESC, line"
        ):
            counts.setdefault(row.pop("load"), []).append(Count(**row))
        return counts

    def of_load(self, load: int) -> Iterator[pl.DataFrame]:
        """A load's dead letters in source order, a bounded page at a time."""
        letters = f"FROM {DEAD_LETTERS} FINAL WHERE load = {load}"
        sizes = f"SELECT row, sum(length(raw) + 300) OVER (ORDER BY row) AS bytes {letters}"
        pages = f"SELECT min(row) AS low, max(row) AS high FROM ({sizes}) GROUP BY intDiv(bytes, {_PAGE_BYTES})"
        for page in self._database.rows(f"{pages} ORDER BY low"):
            query = f"SELECT {sql.names(LETTER_SCHEMA)} {letters} AND row BETWEEN {page['low']} AND {page['high']}"
            yield self._database.frame(f"{query} ORDER BY row", LETTER_SCHEMA)

    def groups(self, route: str | None) -> list[dict[str, Any]]:
        """The open dead letters by route, column and cause."""
        chosen = f"status NOT IN {CLOSED}" + (f" AND route = {sql.value(route)}" if route else "")
        return self._database.rows(
            "SELECT route, column, cause, count() AS count, argMin(file, (load, row)) AS file, "
            "argMin(line, (load, row)) AS line, argMin(message, (load, row)) AS message, "
            "arraySort(groupUniqArray(3)(value)) AS samples "
            f"FROM (SELECT * FROM {DEAD_LETTERS} FINAL) AS letters "
            f"JOIN (SELECT load, route, file FROM {LOADS} FINAL WHERE {chosen}) AS loads USING load "
            "GROUP BY route, column, cause ORDER BY route, count DESC, column, cause"
        )
