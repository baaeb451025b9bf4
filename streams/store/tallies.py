"""What became of each chunk, as the sink has stored it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

import polars as pl

from streams.model.chunk import Outcome, Tally
from streams.store import sql
from streams.store.database import Database
from streams.store.schema import TALLIES


@dataclass(frozen=True)
class Progress:
    chunks: int = 0
    total: Tally = field(default_factory=Tally)


class Tallies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, outcomes: Iterable[Outcome]) -> None:
        rows = [
            {"load": o.load, "attempt": o.attempt, "number": o.number, **asdict(o.tally)} for o in outcomes if o.tally
        ]
        if rows:
            self._database.insert(
                TALLIES, pl.DataFrame(rows, schema_overrides=dict.fromkeys(["proven", "doubtful"], pl.List(pl.String)))
            )

    def progress(self, loads: Iterable[int], attempt: int = 0) -> dict[int, Progress]:
        rows = self._database.rows(
            "SELECT load, count() AS chunks, sum(loaded) AS loaded, sum(rejected) AS rejected, "
            f"sum(skipped) AS skipped, groupUniqArrayArray(proven) AS proven, "
            f"groupUniqArrayArray(doubtful) AS doubtful FROM {TALLIES} FINAL "
            f"WHERE load IN {sql.values(loads)} AND attempt = {attempt} GROUP BY load"
        )
        return {row.pop("load"): Progress(row.pop("chunks"), Tally(**row)) for row in rows}

    def clean_chunks(self, load: int) -> set[int]:
        """The chunks that are surely stored whole. Dead letters travel apart from their tally, and may lag."""
        query = f"SELECT number FROM {TALLIES} FINAL WHERE load = {load} AND attempt = 0 AND rejected = 0"
        return {row["number"] for row in self._database.rows(query)}

    def rejected(self, chunks: Iterable[tuple[int, int]]) -> dict[tuple[int, int], int]:
        """For those chunks, by load and number, whose tally has arrived: how many of their records were rejected."""
        listed = ", ".join(f"({load}, 0, {number})" for load, number in chunks)
        query = f"SELECT load, number, rejected FROM {TALLIES} FINAL WHERE (load, attempt, number) IN [{listed}]"
        return {(row["load"], row["number"]): row["rejected"] for row in self._database.rows(query)}
