"""Records of several lines that may be several records, joined by two stray quotes.

The text alone cannot settle it: 1,"12 Main St⏎Springfield, IL" is one record, and its lines have two cells each too.
"""

import numpy as np
import polars as pl

from streams.formats.delimited.cells import find_cells
from streams.formats.delimited.quoting import Marks
from streams.formats.text import Block, Offsets, Spans, slices

_NAMED = 3


def doubtful_joins(block: Block, records: Spans, marks: Marks, widths: range) -> list[tuple[int, int]]:
    """The first and last line in the block of each record whose lines all have as many cells as a record has."""
    lines = block.lines
    if not (records.starts.size and marks.quote) or lines.ends[records.starts.size - 1] == records.ends[-1]:
        return []
    count = np.searchsorted(lines.ends, records.ends[-1]) + 1
    starts, ends = lines.starts[:count], lines.ends[:count]
    # Counting bytes rules out nearly all real cells of several lines, at a small part of the cost of parsing.
    parts = _counts(block.data, marks.delimiter.encode()[-1], starts, ends) + 1
    possible = (parts >= widths.start) | (starts == ends)
    if not (possible[:-1] & possible[1:]).any():
        return []
    # Only a quoted cell beside the stray quote, or an escape, can hide a delimiter.
    if len(marks.delimiter.encode()) == 1 and not marks.escape and (parts >= widths.stop).any():
        possible &= (parts < widths.stop) | (_counts(block.data, ord(marks.quote), starts, ends) > 1)
    lasts = np.searchsorted(ends, records.ends)
    firsts = np.append(0, lasts[:-1] + 1)
    likely = (lasts > firsts) & np.logical_and.reduceat(possible, firsts)
    if not likely.any():
        return []
    sizes = lasts - firsts + 1
    theirs = np.repeat(likely, sizes)
    cells = find_cells(_as_text(slices(block.data, starts[theirs], ends[theirs])), marks)
    whole = (cells.counts >= widths.start) & (cells.counts < widths.stop) | cells.blank
    heads = np.cumsum(sizes[likely]) - sizes[likely]
    doubtful = np.logical_and.reduceat(whole, heads) & np.isin(heads, cells.records_of(cells.unclosed))
    return list(zip(firsts[likely][doubtful].tolist(), lasts[likely][doubtful].tolist(), strict=True))


def notice(joins: list[tuple[int, int]], first_line: int) -> str:
    named = [f"{first + first_line:,} to {last + first_line:,}" for first, last in joins[:_NAMED]]
    return (
        f"Quotes join lines {', '.join(named)} into one record{' each' if len(named) > 1 else ''}, although every one "
        "of those lines has the cells of a whole record. Later lines may be joined too. If the quotes are stray, undo "
        "the load and set multilineCells: false. If cells do hold line breaks, set it to true."
    )


def _counts(data: bytes, byte: int, starts: Offsets, ends: Offsets) -> Offsets:
    """How often the byte is in each piece."""
    bits = np.packbits(np.frombuffer(data, np.uint8) == byte, bitorder="little")
    words = np.append(bits, np.zeros(8 - bits.size % 8, np.uint8)).view("<u8")
    through = np.cumsum(np.bitwise_count(words), dtype=np.intp)
    edges = np.append(starts, ends[-1])
    before = through[edges >> 6] - np.bitwise_count(words[edges >> 6] >> (edges & 63).astype(np.uint64))
    counts: Offsets = np.diff(before)
    return counts


def _as_text(lines: pl.Series) -> pl.Series:
    """Bytes that do not decode are replaced, since only the shape of the lines counts."""
    return pl.Series(b"\n".join(lines.to_list()).decode(errors="replace").split("\n"))
