"""Collects what is wrong with a chunk's records. The first fault of a record is its dead letter."""

import polars as pl

from streams.formats import reading
from streams.model.causes import Cause
from streams.model.chunk import DEAD_LETTERS
from streams.values.secrecy import Key

_VALUE_CHARACTERS = 500


class Rejects:
    def __init__(self, records: pl.DataFrame, key: Key | None) -> None:
        """With a key, the letters show no value and their records are encrypted: a secret may be in any cell."""
        self._records, self._key = records, key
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
                    value=pl.lit("") if value is None or self._key else value.fill_null("").str.head(_VALUE_CHARACTERS),
                    cause=pl.lit(cause.value) if isinstance(cause, Cause) else cause,
                    message=pl.lit(message) if isinstance(message, str) else message,
                )
            )

    def spared(self, frame: pl.DataFrame, index: pl.Series) -> pl.DataFrame:
        """The frame's rows whose records, at `index`, have no fault."""
        if not self._faults:
            return frame
        return frame.filter(~index.is_in(pl.concat([faults["index"] for faults in self._faults]).implode()))

    def raw(self, index: pl.Series) -> pl.Series:
        raw = reading.raw_of(self._records[index])
        return self._key.seal(raw) if self._key else raw

    def dead_letters(self) -> pl.DataFrame:
        if not self._faults:
            return DEAD_LETTERS.to_frame()
        faults = pl.concat(self._faults).unique("index", keep="first").sort("index")
        places = self._records.select(row="_row", line="_line")[faults["index"]]
        letters = faults.hstack(places).with_columns(raw=self.raw(faults["index"]), sealed=self._key is not None)
        return letters.select(DEAD_LETTERS.names())
