"""Finds the records whose rows ClickHouse itself refuses, so that the others can load."""

import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from streams.model.causes import Cause
from streams.model.chunk import DEAD_LETTERS, RECORD_COLUMNS, Outcome
from streams.store.errors import QueryError
from streams.store.store import Store

_RECORD, _RAW = RECORD_COLUMNS


def insert_what_is_taken(store: Store, outcome: Outcome) -> Outcome:
    """The outcome as it was stored, with a dead letter for each refused record."""
    refused = _by_constraints(store, outcome)
    refused |= _by_halves(store, outcome, outcome.rows.filter(~pl.col(_RECORD).is_in(list(refused))))
    lost = outcome.rows.filter(pl.col(_RECORD).is_in(list(refused)))
    letters = lost.unique(_RECORD, keep="first").select(
        row=_RECORD,
        line="_line",
        column=pl.lit(""),
        value=pl.lit(""),
        cause=pl.lit(Cause.REFUSED.value),
        message=pl.col(_RECORD).replace_strict(refused, return_dtype=pl.String),
        raw=_RAW,
        sealed=outcome.plan.key_id is not None,
    )
    tally = outcome.tally
    return replace(
        outcome,
        dead_letters=pl.concat([outcome.dead_letters, letters.cast(DEAD_LETTERS)]),
        tally=tally and replace(tally, loaded=tally.loaded - lost.height, rejected=tally.rejected + letters.height),
        resolved=outcome.resolved.join(letters, on="row", how="anti"),
    )


def _by_constraints(store: Store, outcome: Outcome) -> dict[int, str]:
    """One query for each constraint finds all its offenders, where halving takes many inserts for each."""
    refused: dict[int, str] = {}
    for name, condition in store.tables.constraints(outcome.plan.table).items():
        # A constraint may read a column that only the table has. Halving then finds its rows.
        with suppress(QueryError):
            failing = store.rows.failing(outcome.rows.drop(RECORD_COLUMNS), condition)
            records = outcome.rows.filter(pl.col("_row").is_in(failing.implode()))[_RECORD]
            refused = dict.fromkeys(records, f"breaks the table's constraint {name}: {condition}") | refused
    return refused


def _by_halves(store: Store, outcome: Outcome, rows: pl.DataFrame) -> dict[int, str]:
    try:
        if rows.height:
            store.rows.insert(outcome.plan, rows)
    except QueryError as error:
        if not error.blames_data:
            raise
        records = rows[_RECORD].unique(maintain_order=True)
        if len(records) == 1:
            return {records[0]: "was refused. " + re.sub(r"(?is): while executing.*", "", str(error))[:300]}
        first = pl.col(_RECORD) < records[len(records) // 2]
        return _by_halves(store, outcome, rows.filter(first)) | _by_halves(store, outcome, rows.filter(~first))
    return {}
