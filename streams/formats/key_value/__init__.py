"""Lines of key-value pairs, such as logfmt. Each key is a column, and the keys may vary by line."""

from collections.abc import Iterator, Sequence

import polars as pl

from streams.formats.contract import Parsed
from streams.formats.key_value.detection import bare, detect
from streams.formats.key_value.pairs import Marks, find_pairs
from streams.formats.linewise import sort_out
from streams.formats.options import Dialect
from streams.formats.text import cut as split
from streams.model import limits
from streams.model.errors import FileError

__all__ = ["detect", "parse", "split"]

_UNSOUND = (
    "has text that is no key with a value, or a quote that never closes. "
    "Quote a value that holds the delimiter, or set pairDelimiter and keyValueSeparator"
)


def parse(records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    delimiter, separator = bare(dialect.pair_delimiter or " "), bare(dialect.key_value_separator or "=")
    pairs = find_pairs(records, Marks(delimiter, separator, dialect.quotes or "", dialect.escape or ""))
    none = pl.repeat(False, len(records), eager=True)
    unsound = none.clone().scatter(pairs["index"].filter(~pairs["sound"]), True)
    skipped = ~none.clone().scatter(pairs["index"], True)
    skipped |= records.str.starts_with(dialect.comment or "# ")
    if (left_out := unsound | skipped).any():
        pairs = pairs.filter(~left_out.gather(pairs["index"]))
    absent = pl.repeat(None, len(records), dtype=pl.UInt32, eager=True)
    columns = {
        key: pairs["value"].gather(absent.clone().scatter(pairs["index"].gather(at), at))
        for key, at in _places(pairs, separator)
    }
    return sort_out(pl.DataFrame(columns), ~unsound, skipped, _UNSOUND)


def _places(pairs: pl.DataFrame, separator: str) -> Iterator[tuple[str, pl.Series]]:
    """Each field, with the positions of its pairs. A key's second value in one line is the field `key=2`."""
    keys = pairs.with_row_index("at").group_by("key", maintain_order=True).agg("at")
    count = keys.height
    for key, at in zip(keys["key"], keys["at"], strict=True):
        number = 1
        while count <= limits.COLUMNS:
            repeated = (pairs["index"].gather(at).diff() == 0).fill_null(False)
            yield key if number == 1 else f"{key}{separator}{number}", at.filter(~repeated)
            if not repeated.any():
                break
            at, number, count = at.filter(repeated), number + 1, count + 1
        else:
            raise FileError(f"it has more keys than the limit of {limits.COLUMNS:,} columns")
