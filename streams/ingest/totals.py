"""Recognises a last row that only holds its columns' sums."""

import re
from collections.abc import Iterable
from decimal import Decimal

import polars as pl

from streams.formats import reading
from streams.formats.options import Dialect
from streams.values import numbers
from streams.values.options import ValueOptions
from streams.values.texts import as_text

_TOTAL = "(?:grand )?tota(?:l|ls|le|al|les)|sum|summe|somme|suma|summa|som|gesamt\\w*|razem|итого|всего|合计|合計|합계"
_LABEL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE)
# "Total sales" is a label too, but so starts the name of a firm.
_LONGER_LABEL = re.compile(r"\W*(?:(?:grand )?totals?|summe|gesamt)\b.{1,20}", re.IGNORECASE)
_SPELLINGS = [ValueOptions(decimal_mark=".", thousands_mark=","), ValueOptions(decimal_mark=",", thousands_mark=".")]


def may_end_in_totals(tail: pl.DataFrame, dialect: Dialect) -> bool:
    """A look at the last records' text, which spares most files a closer one."""
    if dialect.format != "delimited":
        return True
    marked = re.compile(rf"^[\s\"']*{re.escape(dialect.delimiter or '')}|\b(?:{_TOTAL})\b", re.IGNORECASE)
    return any(marked.search(raw[:4096].decode(errors="replace")) for raw in tail["raw"].to_list())


def is_totals_row(last: pl.DataFrame, dialect: Dialect, all_records: Iterable[pl.DataFrame]) -> bool:
    """It must be marked, by a word such as Total or by having no text at all, and its numbers must add up.

    Only a marked row costs another pass over the file.
    """
    cells = reading.parse(last, dialect).cells
    cells = cells.drop(dialect.fields[-1], strict=False) if dialect.found.get("labelled") else cells
    row = {column.name: as_text(column)[0] for column in cells} if cells.height == 1 else {}
    figures = [name for name, text in row.items() if text and re.fullmatch(r"-?[\d.,]*\d(?:e[-+]?\d+)?", text)]
    words = list({text for name, text in row.items() if text and name not in figures})
    blanks = [name for name, text in row.items() if not text]
    labelled = len(words) == 1 and bool(_LABEL.fullmatch(words[0]))
    longer = len(words) == 1 and bool(_LONGER_LABEL.fullmatch(words[0]))
    if not figures or not (labelled or longer or (not words and blanks[:1] == cells.columns[:1])):
        return False
    sums, rows, others_blank = dict.fromkeys(_read(cells, figures), Decimal(0)), 0, -1
    for records in all_records:
        if (above := reading.parse(records, dialect).cells).height:
            sums = {key: sums[key] + total for key, total in _read(above, figures).items()}
            rows, others_blank = rows + above.height, others_blank + above.to_series().null_count()
    own = _read(cells, figures)
    # The sums include the row itself. Whoever wrote it may have rounded, or added floats.
    adds_up = [
        any(own[name, n] and abs(sums[name, n] - 2 * own[name, n]) < Decimal("0.0051") for n in range(len(_SPELLINGS)))
        for name in figures
    ]
    return any(adds_up) if labelled else all(adds_up) and rows > 3 and (longer or not others_blank)


def _read(cells: pl.DataFrame, names: list[str]) -> dict[tuple[str, int], Decimal]:
    """The sum of each named column, in each spelling of numbers."""
    sums = {}
    for name in names:
        column = as_text(cells.get_column(name)).to_frame("text")
        for number, options in enumerate(_SPELLINGS):
            total = numbers.plain(pl.col("text"), options).cast(pl.Decimal(30, 8), strict=False).sum()
            sums[name, number] = column.select(total).item()
    return sums
