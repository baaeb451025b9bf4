"""The date formats that would read more of a column's values."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from streams.infer.dates import patterns_of
from streams.values.convert import convert
from streams.values.options import ValueOptions
from streams.values.patterns import swapped
from streams.values.types import parse_type

_MOMENT = parse_type("DateTime64(9, 'UTC')")
_VALUES, _SHAPES, _MOST = 5_000, 10, 6


@dataclass(frozen=True)
class Suggestion:
    format: str
    # How many of the values that are still unread it reads, and one of them.
    values: int
    example: str


def suggestions(texts: pl.Series, chosen: Sequence[str], options: ValueOptions) -> list[Suggestion]:
    """The best first. None has day and month the other way round than a chosen one, which would misread dates."""
    texts = texts.drop_nulls().head(_VALUES)
    unread = _unread(texts, chosen, options) if chosen else texts
    shapes = unread.str.head(64).str.replace_all(r"\d", "9").str.replace_all(r"\pL+", "a")
    examples = unread.filter(shapes.is_first_distinct() & shapes.str.contains("9")).head(_SHAPES)
    found = []
    for pattern in dict.fromkeys(pattern for example in examples for pattern in patterns_of(example.strip())):
        read = unread.filter(~unread.is_in(_unread(unread, [pattern], options).implode()))
        if len(read) and pattern not in chosen and swapped(pattern) not in chosen:
            found.append(Suggestion(pattern, len(read), read[0][:64]))
    return sorted(found, key=lambda suggestion: -suggestion.values)[:_MOST]


def _unread(texts: pl.Series, patterns: Sequence[str], options: ValueOptions) -> pl.Series:
    converted = convert(texts, _MOMENT, options.model_copy(update={"date_formats": tuple(patterns)}))
    return texts.filter(converted.values.is_null())
