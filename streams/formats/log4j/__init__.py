"""Application logs in which an event starts a line and may run on for more, as log4j and its kin write them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from streams.formats.contract import Content, Parsed
from streams.formats.linewise import is_blank, sort_out, text_lines
from streams.formats.log4j.detection import detect
from streams.formats.log4j.layout import COLOUR, Layout, layout_of
from streams.formats.options import Dialect
from streams.formats.text import Block, Spans, cut
from streams.model.chunk import Records

__all__ = ["detect", "parse", "split"]

_UNMATCHED = "does not match the log's pattern. Mend the line, or set logPattern and timestampFormat"


def _layout(dialect: Dialect) -> Layout:
    return layout_of(dialect.log_pattern or "", dialect.found["time"])


def _plain(texts: pl.Series, dialect: Dialect) -> pl.Series:
    return texts.str.replace_all(COLOUR, "") if dialect.found["coloured"] else texts


def split(content: Content, dialect: Dialect) -> Iterator[Records]:
    return cut(content, dialect, partial(_find_events, dialect=dialect))


def _find_events(block: Block, dialect: Dialect) -> Spans:
    """Each event with the lines that follow it. A line before the file's first event is a record of its own."""
    lines = block.lines
    firsts = (
        _plain(text_lines(block), dialect).str.contains(_layout(dialect).start).arg_true().to_numpy().astype(np.intp)
    )
    if not firsts.size:
        return lines
    firsts = np.concatenate((np.arange(firsts[0]), firsts))
    starts, ends = lines.starts[firsts], lines.ends[np.append(firsts[1:], lines.ends.size) - 1]
    # The last event may go on in the next block, which therefore starts with it.
    return Spans(starts, ends, lines.consumed) if block.final else Spans(starts[:-1], ends[:-1], int(starts[-1]))


def parse(records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    return sort_out(*_layout(dialect).read(_plain(records, dialect)), is_blank(records), _UNMATCHED)
