"""Kafka messages that hold lines, as records whose identity is their offset and their place in the message."""

import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import polars as pl

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect
from streams.formats.text import Block, slices
from streams.model import limits
from streams.model.chunk import Records
from streams.model.errors import FileError

POSITION_BITS = limits.MESSAGE_BYTES.bit_length()


def records_of(values: Sequence[bytes], offsets: Sequence[int], lines: Sequence[int], dialect: Dialect) -> Records:
    """Only a log's records reach across messages, so that a stack trace that came a line a message stays whole.

    `lines` gives each message's first line, or 0 where there is none to give: a record's line is then its offset.
    """
    ended = [value if value.endswith(b"\n") else value + b"\n" for value in values]
    text = b"".join(ended)
    frame, skipped = _split(text, dialect.model_copy(update={"start": 0, "first_line": 1, "chunk_records": None}))
    starts = np.cumsum([0, *map(len, ended)])[:-1]
    at = frame["_row"].to_numpy().astype(np.int64)
    message = np.searchsorted(starts, at, side="right") - 1
    reach = np.searchsorted(starts, at + frame["raw"].bin.size().to_numpy(), side="right") - 1
    if dialect.format != "log4j" and (reaching := message[reach > message]).size:
        # A stray quote has found its match in a later message.
        cuts = [0, *(np.unique(reaching) + 1).tolist(), len(values)]
        parts = [records_of(values[a:b], offsets[a:b], lines[a:b], dialect) for a, b in pairwise(cuts)]
        return Records(pl.concat([part.frame for part in parts]), sum(part.skipped for part in parts))
    offset, first_line = np.array(offsets)[message], np.array(lines)[message]
    within = frame["_line"].to_numpy().astype(np.int64) - 1 - np.searchsorted(Block(text).lines.starts, starts)[message]
    row, line = offset << POSITION_BITS | at - starts[message], np.where(first_line, first_line + within, offset)
    return Records(frame.with_columns(_row=row.astype(np.uint64), _line=line.astype(np.uint64)), skipped)


def _split(text: bytes, dialect: Dialect) -> tuple[pl.DataFrame, int]:
    with suppress(FileError):
        if parts := list(reading.split(Content("", lambda: io.BytesIO(text)), dialect)):
            return pl.concat([part.frame for part in parts]), sum(part.skipped for part in parts)
    # What would fail a file must not stop a topic. Each line then stands or falls alone.
    lines = Block(text).lines
    columns = {"_row": lines.starts, "_line": np.arange(1, lines.starts.size + 1)}
    return pl.DataFrame({**columns, "raw": slices(text, lines.starts, lines.ends)}), 0
