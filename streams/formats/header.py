"""Tells the header of a grid from its data, and from a title or notes above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from streams.model import limits
from streams.model.errors import FileError
from streams.model.names import by_position, match_key, unique

Row = Sequence[str | None]
# Rows to pass to `find_header`: notes are looked for in the first half.
SAMPLE_ROWS = 80
_KINDS = re.compile(
    r"(?P<date>\d{1,4}([-/.])\d{1,2}\2\d{1,4}(?:[ T].{0,24})?|\d{1,2}[- ][A-Za-z]{3}[- ]\d{2,4}|\d\d?:\d\d[:.,\d]*)"
    r"|(?P<number>[-+(]?[$€£]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[%)]?)"
    r"|(?P<bool>(?i:true|false))"
    r"|(?P<address>[^@\s]+@[^@\s]+|https?://\S+|[0-9a-fA-F]{8}-[-0-9a-fA-F]{27})"
    r"|(?P<missing>(?i:na|n/a|#n/a|nan|null|none|\\n|-))"
)


@dataclass(frozen=True)
class Header:
    # Rows above the header, and rows that it takes. The data follows them.
    above: int
    rows: int
    # Empty where the header has no name, and for a grid without a header.
    names: list[str]

    def fields(self, width: int) -> tuple[str, ...]:
        """A distinct name for each of `width` columns."""
        if width > limits.COLUMNS:
            raise FileError(f"it has {width:,} columns, and the limit is {limits.COLUMNS:,}")
        names = [*self.names, *[""] * width][:width]
        return tuple(unique(name or by_position(index) for index, name in enumerate(names)))


def kind_of(cell: str | None) -> str | None:
    """What the cell looks like: a date, number, bool, address or text. None if it holds no value."""
    if not cell:
        return None
    kind = match.lastgroup if (match := _KINDS.fullmatch(cell[:200])) else "text"
    return None if kind == "missing" else kind


def find_header(rows: Sequence[Row], lines: int, expected: Sequence[str], *, notes: bool = True) -> Header:
    """Where the header is among a grid's first rows.

    `lines` is the option `header`, and `expected` are the fields that the route knows.
    With `notes` false, only blank rows may lie above the header.
    """
    filled = [index for index, row in enumerate(rows) if any(row)]
    if lines == 0 or not filled:
        return Header(0, 0, [])
    candidates = filled[: SAMPLE_ROWS // 2 if notes and lines < 2 else 1]
    at = _by_names(rows, candidates, expected)
    if at is None:
        headerless_route = bool(expected) and expected[0] == by_position(0)
        at = _by_contrast(rows, filled, candidates, must=lines > 0, likely=not headerless_route)
    if at is None:
        # With no header below them, only lone texts that a blank row sets apart are surely a title.
        gap = next((index for index in candidates if index and not any(rows[index - 1])), 0)
        titled = all(_filled(row) <= 1 for row in rows[:gap]) and _filled(rows[gap]) > 1
        return Header(gap if titled else 0, 0, [])
    taken = rows[at : at + max(lines, 1)]
    width = max(map(len, taken))
    names = [" ".join(" ".join(filter(None, (_cell(row, i) for row in taken))).split()) for i in range(width)]
    return Header(at, len(taken), names)


def passed_over(header: Header, rows: Sequence[Row]) -> tuple[str, ...]:
    """The notice for a title or notes."""
    texts = [" ".join(filter(None, row)) for row in rows[: header.above] if any(row)]
    if not texts:
        return ()
    count = "1 line" if len(texts) == 1 else f"{len(texts)} lines"
    return (f"Passed over {count} above the table, from {texts[0][:60]!r}. Set skipLines to decide this yourself.",)


def _cell(row: Row, index: int) -> str | None:
    return row[index] if index < len(row) else None


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _by_names(rows: Sequence[Row], candidates: list[int], expected: Sequence[str]) -> int | None:
    known = set(map(match_key, expected))
    best, most = None, 0
    for index in candidates if known else ():
        shared = len(known & {match_key(cell[:200]) for cell in rows[index] if cell})
        if shared == len(known):
            return index
        if shared > most and 2 * shared >= _filled(rows[index]) and (shared > 1 or index == candidates[0]):
            best, most = index, shared
    return best


def _by_contrast(rows: Sequence[Row], filled: list[int], candidates: list[int], must: bool, likely: bool) -> int | None:
    """The row that differs in kind from the columns below it; among texts, the first row that spans the grid."""
    body = [rows[index] for index in filled[max(len(filled) // 2, 1) :]]
    kinds = {}
    for column in range(max(map(len, body), default=0)):
        seen = Counter(filter(None, (kind_of(_cell(row, column)) for row in body)))
        for kind, count in seen.most_common(1):
            if kind != "text" and count >= 0.8 * seen.total():
                kinds[column] = kind
    usual = sorted(map(_filled, body))[len(body) // 2] if body else 1
    start = _past_notes(rows, candidates, usual, kinds)
    row, below = rows[start], [rows[index] for index in filled if index > start]
    if must or _contrasts(row, kinds) or _lists_years(row, below):
        return start
    if any(kind_of(_cell(row, column)) == kind for column, kind in kinds.items()):
        return None
    looks = [kind_of(cell) for cell in row if cell]
    repeated = sum(
        any(cell and cell == _cell(other, i) for other in below if other != row) for i, cell in enumerate(row)
    )
    return start if likely and 2 * looks.count("text") > len(looks) >= 2 * repeated + 1 else None


def _past_notes(rows: Sequence[Row], candidates: list[int], usual: int, kinds: dict[int, str]) -> int:
    """The first row that is not a note. Notes count as such only where a fuller row of names follows them."""
    widest = 0
    for position, index in enumerate(candidates):
        row, count = rows[index], _filled(rows[index])
        names = _contrasts(row, kinds) or all(kind_of(cell) == "text" for cell in row if cell)
        set_apart = index > 0 and not any(rows[index - 1])
        later = candidates[position + 1 : position + 8]
        # A note as wide as the table, such as "Report,Sales" above two columns, ends at a blank row.
        gap = next((after for after in later if not any(rows[after - 1])), None) if count <= 2 else None
        is_note = gap is not None and _filled(rows[gap]) >= count and _contrasts(rows[gap], kinds)
        is_note |= (row[0] or "").startswith("# ")
        # Captions over groups of columns.
        is_note |= names and any(_filled(rows[i]) > count + 1 and _contrasts(rows[i], kinds) for i in later[:1])
        spans = count > usual / 2 if count > 2 else count >= min(usual, 2) and len(row) >= usual
        if spans and not is_note:
            return index if names and (count > widest or set_apart) else candidates[0]
        widest = max(widest, 0 if is_note else count)
    return candidates[0]


def _contrasts(row: Row, kinds: dict[int, str]) -> bool:
    pairs = [(own, kind) for column, kind in kinds.items() if (own := kind_of(_cell(row, column)))]
    return 2 * sum(own != kind for own, kind in pairs) > len(pairs)


def _lists_years(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row is a header such as `country,2019,2020`."""

    def years(cells: Row) -> list[int]:
        return [int(cell) for cell in cells if cell and re.fullmatch(r"(19|20)\d\d", cell)]

    found = years(row)
    only = len(found) == sum(kind_of(cell) == "number" for cell in row)
    ordered = found in (sorted(set(found)), sorted(set(found), reverse=True))
    return (
        bool(found) and only and ordered and len(found) > 1 and all(len(years(other)) < len(found) for other in below)
    )
