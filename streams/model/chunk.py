"""What passes between the stages."""

from dataclasses import dataclass, field

import polars as pl

from streams.model.plan import Plan

DEAD_LETTERS = pl.Schema(
    {
        "row": pl.UInt64(),
        "line": pl.UInt64(),
        "column": pl.String(),
        "value": pl.String(),
        "cause": pl.String(),
        "message": pl.String(),
        "raw": pl.Binary(),
        # Whether `raw` is encrypted, as it is under a route that obfuscates.
        "sealed": pl.Boolean(),
    }
)
# The replayed records that are no longer rejected, with the rows that each gave.
RESOLVED = pl.Schema({"row": pl.UInt64(), "loaded": pl.UInt64(), "skipped": pl.UInt64()})
# Beside rows that ClickHouse itself may refuse: their record, so that the sink can make a dead letter of it.
RECORD_COLUMNS = ("_streams_record", "_streams_raw")


@dataclass(frozen=True)
class Records:
    """Whole, unparsed records in source order.

    `frame` has `_row` (the byte offset, or the position where there are no bytes), `_line`, and either `raw`, the
    record's UTF-8 text without its line end, or `cells`, a struct, from a format that is not text.
    """

    frame: pl.DataFrame
    # Records that ingest read and passed over, and what it has to say about the file.
    skipped: int = 0
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chunk:
    load: int
    # Counts from 0, or for lines is the first offset. The same input and plan always give the same numbers.
    number: int
    plan: Plan
    records: Records
    # 0 for the file itself; a replay's id for records that are sent again.
    attempt: int = 0


@dataclass(frozen=True)
class Tally:
    """What became of one chunk."""

    loaded: int = 0
    rejected: int = 0
    skipped: int = 0
    # Columns with a value that can only be read in the route's order of day and month, or with its number marks.
    proven: list[str] = field(default_factory=list)
    # Columns with a number such as 1.234, which other marks would read otherwise.
    doubtful: list[str] = field(default_factory=list)

    @property
    def read(self) -> int:
        return self.loaded + self.rejected + self.skipped


@dataclass(frozen=True)
class Outcome:
    """A processed chunk. Over Kafka it travels in parts, and only one of them has the tally."""

    load: int
    number: int
    attempt: int
    plan: Plan
    rows: pl.DataFrame
    dead_letters: pl.DataFrame
    tally: Tally | None
    resolved: pl.DataFrame = field(default_factory=RESOLVED.to_frame)
