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
    # Whether nothing but its place tells it from a record.
    guessed: bool = False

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
    guessed = False
    if at is None:
        kinds = _kinds(rows, filled)
        at = _past_notes(rows, candidates, kinds)
        row, below = rows[at], [rows[index] for index in filled if index > at]
        if lines < 0 and bool(expected) and expected[0] == by_position(0):
            # The route's files have had no header, so one bad value does not make one.
            at = at if len(kinds) > 1 and all(kind_of(_cell(row, column)) == "text" for column in kinds) else None
        elif lines < 0 and not (_contrasts(row, kinds) or _lists_years(row, below)):
            at, guessed = at if _may_be_names(row, below, kinds) else None, not _differs_in_case(row, below)
    if at is None:
        # With no header below them, only lone texts that a blank row sets apart are surely a title.
        gap = next((index for index in candidates if index and not any(rows[index - 1])), 0)
        titled = all(_filled(row) <= 1 for row in rows[:gap]) and _filled(rows[gap]) > 1
        return Header(gap if titled else 0, 0, [])
    taken = rows[at : at + max(lines, 1)]
    width = max(map(len, taken))
    names = [" ".join(" ".join(filter(None, (_cell(row, i) for row in taken))).split()) for i in range(width)]
    return Header(at, len(taken), names, guessed)


def passed_over(header: Header, rows: Sequence[Row]) -> tuple[str, ...]:
    """The notices for a title or notes, and for a header that might be a record."""
    notices = []
    if texts := [" ".join(filter(None, row)) for row in rows[: header.above] if any(row)]:
        count = "1 line" if len(texts) == 1 else f"{len(texts)} lines"
        notices.append(
            f"Passed over {count} above the table, from {texts[0][:60]!r}. Set skipLines to decide this yourself."
        )
    if header.guessed:
        notices.append(
            f"Took the row that starts with {header.names[0][:60]!r} for the header. If it is a record, set header: 0."
        )
    return tuple(notices)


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


def _kinds(rows: Sequence[Row], filled: list[int]) -> dict[int, str]:
    """The kind of each column that is not text, going by the later rows."""
    body, kinds = [rows[index] for index in filled[max(len(filled) // 2, 1) :]], {}
    for column in range(max(map(len, body), default=0)):
        seen = Counter(filter(None, (kind_of(_cell(row, column)) for row in body)))
        for kind, count in seen.most_common(1):
            if kind != "text" and count >= 0.8 * seen.total():
                kinds[column] = kind
    return kinds


def _may_be_names(row: Row, below: Sequence[Row], kinds: dict[int, str]) -> bool:
    """For a row that does not differ in kind from its columns: whether nothing shows it to be a record."""
    # An unnamed first column is an index. Any other empty cell above values is a missing value.
    if any(
        kind_of(_cell(row, column)) == kind or (column and not _cell(row, column)) for column, kind in kinds.items()
    ):
        return False
    for column, cell in enumerate(row):
        shape = _shape(cell)
        if shape.count("9") > 1 and 2 * sum(_shape(_cell(other, column)) == shape for other in below) > len(below):
            return False
    looks = [kind_of(cell) for cell in row if cell]
    repeated = sum(
        any(cell and cell == _cell(other, i) for other in below if other != row) for i, cell in enumerate(row)
    )
    return 2 * looks.count("text") > len(looks) >= 2 * repeated + 1


def _shape(cell: str | None) -> str:
    """`a-999` for SKU-001."""
    return re.sub(r"\d", "9", re.sub(r"[^\W\d]+", "a", (cell or "")[:40]))


def _differs_in_case(row: Row, below: Sequence[Row]) -> bool:
    """Whether some cell is written unlike all below it, as `city` is above Leeds and York."""

    def case(cell: str) -> tuple[bool, ...]:
        return cell.islower(), cell.isupper(), "_" in cell, any(map(str.isdigit, cell))

    return any(
        cell and case(cell) not in {case(_cell(other, i) or "") for other in below} for i, cell in enumerate(row)
    )


def _past_notes(rows: Sequence[Row], candidates: list[int], kinds: dict[int, str]) -> int:
    """The first row that is not a note. Notes count as such only where a fuller row of names follows them."""
    sizes = [size for size in map(_filled, rows) if size]
    later_sizes = sorted(sizes[max(len(sizes) // 2, 1) :])
    usual, widest = later_sizes[len(later_sizes) // 2] if later_sizes else 1, 0
    for position, index in enumerate(candidates):
        row, count, later = rows[index], _filled(rows[index]), candidates[position + 1 : position + 8]
        texts = all(kind_of(cell) == "text" for cell in row if cell)
        # A note as wide as the table, such as "Report,Sales" above two columns, ends at a blank row.
        gap = next((after for after in later if not any(rows[after - 1])), None) if count <= 2 else None
        is_note = gap is not None and _filled(rows[gap]) >= count and _contrasts(rows[gap], kinds)
        # A comment may be the header itself, and captions may stand over groups of columns.
        names_follow = any(_contrasts(rows[after], kinds) or _is_comment(rows[after]) for after in later[:1])
        is_note |= _is_comment(row) and (names_follow or count < usual)
        is_note |= texts and names_follow and _filled(rows[later[0]]) > count + 1
        spans = count > usual / 2 if count > 2 else count >= min(usual, 2) and len(row) >= usual
        if spans and not is_note:
            set_apart = index > 0 and not any(rows[index - 1])
            # Among texts alone, a word or two above the row is likelier its header than a title.
            titled = (
                set_apart or " " in (rows[candidates[0]][0] or "") or _differs_in_case(row, [rows[i] for i in later])
            )
            names = _contrasts(row, kinds) or (texts and titled)
            return index if names and (count > widest or set_apart) else candidates[0]
        widest = max(widest, 0 if is_note else count)
    return candidates[0]


def _is_comment(row: Row) -> bool:
    return (row[0] or "").startswith("# ")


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
