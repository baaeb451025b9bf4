"""Cuts lines at edges, and tells which lines are no rows or must not be cut."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from streams.formats.linewise import is_blank

RULE = r"^[ +|]*[-=_*─═]{2}[-=_*─═ +|]*$"
_ROW_COUNT = r"^\s*(?:\([0-9]+ rows?(?:\(s\))?(?: affected)?\)|[0-9]+ (?:rows?|record\(s\)) selected\.?)\s*$"


def aligned(lines: pl.Series) -> pl.Series:
    """The lines without page breaks and byte-order marks before them, which take no room."""
    return lines.str.strip_chars_start("\f\ufeff")


def is_decoration(lines: pl.Series) -> pl.Series:
    """Which lines are rules, or the count of rows that a database prints below its result."""
    return lines.str.contains(f"{RULE}|{_ROW_COUNT}") & lines.str.contains("[-=_*─═]{3}|[0-9]")


def holds_no_row(lines: pl.Series, header: Sequence[str], comment: str | None) -> pl.Series:
    """A report repeats its header on every page."""
    skipped = is_blank(lines) | is_decoration(lines)
    if header:
        skipped |= lines.str.strip_chars_end().is_in(header)
    return skipped | lines.str.starts_with(comment) if comment else skipped


def cut_at(lines: pl.Series, edges: Sequence[int]) -> list[pl.Series]:
    """The text between each two edges, with its padding. The last column takes the rest of the line."""
    pieces, rest = [], lines
    for start, end in pairwise([0, *edges]):
        # Characters are counted from the start of a text, so the rest is cut and not the line.
        pieces.append(rest.str.head(end - start))
        rest = rest.str.slice(end - start)
    return [*pieces, rest]


def touching(left: pl.Series, right: pl.Series) -> pl.Series:
    """Where no space parts two neighbouring pieces."""
    return ~left.str.ends_with(" ") & ~right.str.starts_with(" ") & (right != "")


def straddles(pieces: list[pl.Series], numeric: Sequence[int]) -> pl.Series:
    """Which lines have a value across an edge. `numeric` are the columns known to hold numbers."""
    found = pl.repeat(False, len(pieces[0]), eager=True)
    for index, (left, right) in enumerate(pairwise(pieces), 1):
        found |= touching(left, right)
        # The edge may fall on a space within a text, which then leaves a word beside a number.
        if index in numeric and (spilled := right.str.contains(r"^ ?[^ ]*\pL[^ ]* .*[0-9]")).any():
            found |= spilled & ~left.str.ends_with("  ")
    return found
