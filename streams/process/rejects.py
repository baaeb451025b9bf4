"""Collects what is wrong with a chunk's records. The first fault of a record is its dead letter."""

import polars as pl

from streams.formats import reading
from streams.model.causes import Cause
from streams.model.chunk import DEAD_LETTERS

_VALUE_CHARACTERS = 500


class Rejects:
    def __init__(self, records: pl.DataFrame) -> None:
        self._records = records
        self._faults: list[pl.DataFrame] = []

    def add(
        self,
        index: pl.Series,
        cause: Cause | pl.Series,
        message: str | pl.Series,
        column: str = "",
        value: pl.Series | None = None,
    ) -> None:
        """`index` holds the positions of the faulty records."""
        if len(index):
            self._faults.append(
                index.to_frame("index").with_columns(
                    column=pl.lit(column),
                    value=pl.lit("") if value is None else value.fill_null("").str.head(_VALUE_CHARACTERS),
                    cause=pl.lit(cause.value) if isinstance(cause, Cause) else cause,
                    message=pl.lit(message) if isinstance(message, str) else message,
                )
            )

    def spares(self, index: pl.Series) -> pl.Series | None:
        """Which of the records have no fault. None if no record has one."""
        if not self._faults:
            return None
        return ~index.is_in(pl.concat([faults["index"] for faults in self._faults]).implode())

    def dead_letters(self) -> pl.DataFrame:
        if not self._faults:
            return DEAD_LETTERS.to_frame()
        faults = pl.concat(self._faults).unique("index", keep="first").sort("index")
        records = self._records[faults["index"]]
        letters = faults.with_columns(row=records["_row"], line=records["_line"], raw=reading.raw_of(records))
        return letters.select(DEAD_LETTERS.names())
