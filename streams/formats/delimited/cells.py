"""Where the cells of some records are, without their quotes and the spaces around them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from streams.formats.delimited.quoting import Marks, Scan
from streams.formats.text import Offsets, Slicer


@dataclass(frozen=True)
class Cells:
    """Every cell of some records, in order."""

    slicer: Slicer
    starts: Offsets
    ends: Offsets
    # For each record: its first cell and its number of cells.
    firsts: Offsets
    counts: Offsets
    # Positions among the cells: those in quotes, and those whose quote does not close.
    quoted: Offsets
    unclosed: Offsets
    empty: np.ndarray
    has_escapes: bool

    @cached_property
    def in_quotes(self) -> np.ndarray:
        mask = np.zeros(self.empty.size, bool)
        mask[self.quoted] = True
        return mask

    @cached_property
    def blank(self) -> np.ndarray:
        """For each record, whether all its cells are empty."""
        return np.logical_and.reduceat(self.empty, self.firsts)

    def records_of(self, cells: Offsets) -> Offsets:
        return np.searchsorted(self.firsts, cells, side="right") - 1


def find_cells(records: pl.Series, marks: Marks) -> Cells:
    data = records.str.join("\n").cast(pl.Binary).item()
    record_ends = np.cumsum(records.str.len_bytes().to_numpy() + 1, dtype=np.intp) - 1
    scan, slicer = Scan(data, marks, record_ends), Slicer(data)
    ends = scan.cell_ends(record_ends)
    lasts = np.searchsorted(ends, record_ends)
    firsts = np.append(0, lasts[:-1] + 1)
    counts = lasts + 1 - firsts
    starts = np.empty_like(ends)
    np.add(ends[:-1], scan.width, out=starts[1:])
    starts[firsts] = np.append(0, record_ends[:-1] + 1)
    first, last = scan.data.take(starts), scan.data.take(ends - 1)
    padded = np.flatnonzero((first == 32) | (first == 9) | (last == 32) | (last == 9))
    if padded.size:
        starts[padded] = scan.past_blanks(starts[padded], 1)
        ends[padded] = np.maximum(scan.past_blanks(ends[padded] - 1, -1) + 1, starts[padded])
        first[padded] = scan.data[starts[padded]]
    opened = np.flatnonzero(first == ord(marks.quote)) if marks.quote else np.empty(0, np.intp)
    quoted, unclosed = _sort_quoted(scan, slicer, starts[opened], ends[opened], marks)
    starts[opened[quoted]] += 1
    ends[opened[quoted]] -= 1
    return Cells(
        slicer, starts, ends, firsts, counts, opened[quoted], opened[unclosed], starts == ends, scan.has_escapes
    )


def _sort_quoted(
    scan: Scan, slicer: Slicer, starts: Offsets, ends: Offsets, marks: Marks
) -> tuple[np.ndarray, np.ndarray]:
    """Of the cells that start with a quote: those that are quoted, and those whose quote never closes."""
    quoted = np.zeros(starts.size, bool)
    quoted[np.searchsorted(starts, scan.opens)] = True
    unclosed = np.zeros(starts.size, bool)
    if (rest := np.flatnonzero(~quoted)).size:
        texts = slicer.column(starts[rest], ends[rest])
        quotes = texts.str.count_matches(marks.quote, literal=True).to_numpy()
        quoted[rest] = (quotes == ends[rest] - starts[rest]) & (quotes % 2 == 0)
        # "Weird Al" Yankovic is plain text. "a "b" c" may or may not mean its outer quotes.
        unclosed[rest] = ~quoted[rest] & ((quotes % 2 == 1) | texts.str.ends_with(marks.quote).to_numpy())
    return quoted, unclosed


def unescaped(texts: pl.Series, in_quotes: np.ndarray, marks: Marks) -> pl.Series:
    escaped = {marks.escape + text: text for text in marks.escapable} if marks.escape not in ("", marks.quote) else {}
    plain = texts.str.replace_many(escaped) if escaped else texts
    if in_quotes.any() and texts.str.contains(marks.quote * 2, literal=True).any():
        return texts.str.replace_many({**escaped, marks.quote * 2: marks.quote}).zip_with(
            pl.Series(in_quotes.copy()), plain
        )
    return plain
