"""Text with no structure: a row for each line. It is the last resort, and takes any text."""

from collections.abc import Sequence

import polars as pl

from streams.formats.contract import Parsed, Sample
from streams.formats.linewise import is_blank
from streams.formats.options import Dialect
from streams.formats.text import cut as split

__all__ = ["detect", "parse", "split"]

_NOTICE = (
    "No structure was recognised, so each line is a row. "
    "Set delimiter, regex, logPattern or edges to get columns, or format: lines to keep it so."
)


def detect(sample: Sample) -> Dialect:
    return sample.dialect(fields=("line",), notices=() if sample.forced else (_NOTICE,))


def parse(records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    blank = is_blank(records)
    cells = records.filter(~blank).to_frame("line")
    return Parsed(cells, (~blank).arg_true().alias("index"), skipped=int(blank.sum()), types={"line": "String"})
