"""What a format is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO, Any, Protocol

import polars as pl

from streams.formats.options import Dialect, ReadOptions
from streams.model.chunk import Records

REJECTS = pl.Schema({"index": pl.UInt32(), "cause": pl.String(), "message": pl.String()})


@dataclass(frozen=True)
class Content:
    """A file's unpacked bytes, which can be read any number of times."""

    # Without folders or packing: orders.csv for in/orders.csv.gz.
    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Sample:
    """What detection sees of a file."""

    content: Content
    # The first 256 KiB or more, as UTF-8 and past `skipLines`; of a binary format, its first bytes as they are.
    head: bytes
    whole: bool
    # What is settled already: the options that a person set, the charset, and where `head` starts.
    settled: Dialect
    # In lower case and without the dot. It is a hint, never proof.
    extension: str = ""
    # From the file's route: what was detected in its first file, and the fields that it knows.
    earlier: ReadOptions = field(default_factory=ReadOptions)
    expected: Sequence[str] = ()

    @property
    def forced(self) -> bool:
        """Whether a person named the format, so that `detect` must give a dialect or raise FileError."""
        return self.settled.format is not None

    def dialect(self, **detected: Any) -> Dialect:
        return self.settled.model_copy(update=detected)


@dataclass(frozen=True)
class Parsed:
    """Each record ends up in exactly one of `index`, `rejects` and `skipped`."""

    # A column for each field: text with NULL for an empty cell, unless the format has types of its own.
    cells: pl.DataFrame
    # For each row of `cells`, the position of its record. It never falls, and repeats where a record explodes.
    index: pl.Series
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    skipped: int = 0
    # Fields that the file itself marks as text, so they are never inferred to be numbers or booleans.
    strings: frozenset[str] = frozenset()
    # Fields that hold JSON arrays, as text.
    arrays: frozenset[str] = frozenset()
    # ClickHouse types that the format itself gives to fields, in place of inference.
    types: Mapping[str, str] = field(default_factory=dict)


class Format(Protocol):
    """A format is a module with these functions."""

    def detect(self, sample: Sample) -> Dialect | None:
        """How to read the file, or None if it has another format. Never overrides what a person set."""

    def split(self, content: Content, dialect: Dialect) -> Iterator[Records]:
        """Whole records, about `chunkBytes` at a time. Raises FileError for a file that is broken as a whole."""

    def parse(self, records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
        """Every field that the records hold, and each of `paths` that finds something, if the format has paths.

        The result for a record does not depend on the records beside it, and bad data never raises.
        """


def positions(count: int) -> pl.Series:
    return pl.int_range(count, dtype=pl.UInt32, eager=True).alias("index")
