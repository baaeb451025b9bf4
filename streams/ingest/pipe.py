"""Lines from a pipe that may never end, cut into records within a bounded delay."""

import io
import os
import select
import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import polars as pl

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect
from streams.formats.text import Block, record_too_long
from streams.model import limits
from streams.model.chunk import Records

# How long lines are gathered, and the silence after which the last record is taken to be complete.
_GATHER_SECONDS, _IDLE_SECONDS = 0.1, 0.5


class Pipe(io.RawIOBase):
    """Reads whole lines. A silence reads as the end of a file, after which reading can start again."""

    def __init__(self, descriptor: int, stop: threading.Event) -> None:
        self._descriptor, self._stop = descriptor, stop
        self._unread, self._ended = b"", False
        # What has been handed out.
        self._bytes = self._lines = 0

    @property
    def is_over(self) -> bool:
        return self._ended and not self._unread

    def _gather(self, size: int) -> None:
        deadline = time.monotonic() + _IDLE_SECONDS
        pieces, gathered = [self._unread], len(self._unread)
        while not self._ended and (gathered < size or len(pieces) == 1) and (left := deadline - time.monotonic()) > 0:
            if not self._stop.is_set() and not select.select([self._descriptor], [], [], left)[0]:
                break
            piece = b"" if self._stop.is_set() else os.read(self._descriptor, 1 << 20)
            pieces.append(piece)
            gathered, self._ended = gathered + len(piece), not piece
            if b"\n" in piece:
                deadline = min(deadline, time.monotonic() + _GATHER_SECONDS)
        self._unread = b"".join(pieces)

    def _whole(self) -> int:
        whole = len(self._unread) if self._ended else self._unread.rfind(b"\n") + 1
        if len(self._unread) - whole > limits.RECORD_BYTES:
            raise record_too_long(self._lines + 1)
        return whole

    def first_lines(self, fewest: int) -> bytes:
        """Waits for that many lines or the end, and takes what follows at once. They stay unread."""
        while not self._ended and self._unread.count(b"\n", 0, self._whole()) < fewest:
            self._gather(reading.HEAD_BYTES)
        return self._unread[: self._whole()]

    def read(self, size: int = -1) -> bytes:
        before = None
        while not self._whole() and before != len(self._unread):
            before = len(self._unread)
            self._gather(size)
        data, self._unread = self._unread[: self._whole()], self._unread[self._whole() :]
        self._bytes, self._lines = self._bytes + len(data), self._lines + Block(data).lines.starts.size
        return data

    def records(self, dialect: Dialect) -> Iterator[Records]:
        """Their `_row` and `_line` count on through every silence."""
        stream: Any = self
        content = Content("", lambda: nullcontext(stream))
        while not self.is_over:
            # Another charset is at most three times as long in UTF-8.
            row = self._bytes * (3 if dialect.charset else 1)
            for records in reading.split(content, dialect):
                yield replace(records, frame=records.frame.with_columns(pl.col("_row") + row))
            dialect = dialect.model_copy(update={"start": 0, "first_line": self._lines + 1})
