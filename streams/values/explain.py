"""Why values do not fit their type, and what would make them fit."""

import polars as pl

from streams.model.causes import Cause
from streams.values import dates, numbers
from streams.values.options import ValueOptions
from streams.values.patterns import swapped
from streams.values.types import ColumnType, parse_type

Case = tuple[pl.Expr, Cause, str]


def explain(misfits: pl.Series, type_: ColumnType, options: ValueOptions) -> pl.DataFrame:
    """The `cause` and the `message` for each."""
    texts = misfits.str.strip_chars()
    cases: list[Case] = []
    otherwise = "is neither true nor false" if type_.kind == "bool" else f"is not a valid {type_.name}"
    if type_.kind in ("integer", "decimal", "float"):
        cases = _number_cases(type_, options)
        otherwise = "is not an integer" if type_.kind == "integer" else "is not a number"
    elif type_.kind in ("date", "timestamp"):
        cases = _date_cases(texts, type_, options)
        spelled = " or ".join(options.date_formats) or "ISO 8601 (yyyy-MM-dd)"
        otherwise = f"is not a date in the format {spelled}. If it is a date, add its pattern to dateFormats"
    cause, message = pl.lit(Cause.BAD_VALUE.value), pl.lit(otherwise)
    for holds, its_cause, its_message in reversed(cases):
        cause = pl.when(holds).then(pl.lit(its_cause.value)).otherwise(cause)
        message = pl.when(holds).then(pl.lit(its_message)).otherwise(message)
    return texts.to_frame("text").with_columns(cause=cause, message=message).drop("text")


def _number_cases(type_: ColumnType, options: ValueOptions) -> list[Case]:
    plain = numbers.plain(pl.col("text"), options)
    number = plain.str.contains(numbers.NUMBER)
    padded = "has leading zeros, which a number would lose. Make the column String, or set leadingZeros: true"
    marks = "has other marks than the route expects. Set decimalMark and thousandsMark as the file has them"
    twofold = "may be a number of the file's own, or text with a thousands mark. Take thousandsMark off, or correct it"
    return [
        (number & plain.str.contains(numbers.PADDED) & (not options.leading_zeros), Cause.BAD_VALUE, padded),
        (
            pl.col("text").str.contains(numbers.POINT_OR_THOUSANDS) & (options.thousands_mark == "."),
            Cause.BAD_VALUE,
            twofold,
        ),
        (number, Cause.OUT_OF_RANGE, f"does not fit {type_.name} exactly. Widen the column's type"),
        (pl.col("text").str.contains(r"^[+-]?[0-9]+(?:[.,'\s][0-9]+)+$"), Cause.NUMBER_MARKS, marks),
    ]


def _date_cases(texts: pl.Series, type_: ColumnType, options: ValueOptions) -> list[Case]:
    def reads(type_: ColumnType, **changes: object) -> pl.Expr:
        changed = options.model_copy(update=changes)
        patterns = dates.patterns_for(type_, changed)
        if not texts.str.contains(f"^(?:{'|'.join(pattern.regex for pattern in patterns)})$").any():
            return pl.lit(False)
        return pl.any_horizontal(dates.read(texts, type_, changed, pattern).is_not_null() for pattern in patterns)

    first, past = dates.limits(type_)
    cases = [
        (reads(type_), Cause.OUT_OF_RANGE, f"lies outside {type_.name}, which runs from {first:%F} up to {past:%F}"),
        (reads(type_, timezone="UTC"), Cause.BAD_VALUE, f"was skipped or repeated by the clocks of {options.timezone}"),
        (reads(parse_type("DateTime64(9)")), Cause.OUT_OF_RANGE, f"is more exact than {type_.name}. Widen the type"),
    ]
    if opposite := opposite_formats(options):
        message = f"has day and month in the opposite order to {options.date_formats[0]}"
        cases.append((reads(type_, date_formats=opposite), Cause.DATE_ORDER, message))
    return cases


def opposite_formats(options: ValueOptions) -> tuple[str, ...]:
    """The date formats with day and month exchanged, where a file could be written that way."""
    others = filter(None, map(swapped, options.date_formats))
    return tuple(other for other in others if other not in options.date_formats)
