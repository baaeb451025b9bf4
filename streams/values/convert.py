"""Reads a column of text as a ClickHouse type, and says why for each value that does not fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from streams.model.causes import Cause
from streams.values import dates, numbers, texts
from streams.values.options import ValueOptions
from streams.values.patterns import swapped
from streams.values.types import ColumnType, parse_type

# These mean NULL only in a column that is not text.
NULL_WORDS = ["", "na", "n/a", "#n/a", "nan", "null", "(null)", "none", "nil", "nat", "\\n", "-"]
_TRUE, _FALSE = ["true", "t", "yes", "y", "1"], ["false", "f", "no", "n", "0"]
_NUMERIC, _TEMPORAL = ("integer", "decimal", "float"), ("date", "timestamp", "time")
_TEXT = pl.col("text")


@dataclass(frozen=True)
class Converted:
    values: pl.Series
    # `index` and `text` of each value that does not fit. It is NULL in `values`.
    misfits: pl.DataFrame


_NO_MISFITS = pl.DataFrame(schema={"index": pl.UInt32, "text": pl.String})


def dtype_of(type_: ColumnType) -> pl.DataType:
    """How a column of the type is held between process and sink."""
    if type_.element:
        return pl.List(dtype_of(type_.element))
    if type_.kind in _NUMERIC:
        return numbers.dtype_of(type_)
    if type_.kind in ("date", "timestamp"):
        return dates.dtype_of(type_)
    return pl.Boolean() if type_.kind == "bool" else pl.String()


def readings(text: pl.Expr, type_: ColumnType, options: ValueOptions, example: str | None = None) -> Iterator[pl.Expr]:
    """The ways to read text as the type, commonest first. Each gives the exact value or NULL."""
    trimmed = text.str.strip_chars()
    if type_.kind in _NUMERIC:
        yield numbers.read_common(numbers.plain(text, options), type_)
        yield numbers.read_any(numbers.plain(trimmed, options), type_, options)
    elif type_.kind == "bool":
        yield pl.when(text == "true").then(True).when(text == "false").then(False)
        word = trimmed.str.to_lowercase()
        yield pl.when(word.is_in(_TRUE)).then(True).when(word.is_in(_FALSE)).then(False)
    elif type_.kind in _TEMPORAL:
        for pattern in dates.patterns_for(type_, options, example):
            value = dates.read(text, type_, options, pattern)
            yield value if type_.kind == "time" else pl.when(dates.in_range(value, type_)).then(value)
    else:
        yield texts.read(text, type_)


def convert(cells: pl.Series, type_: ColumnType, options: ValueOptions) -> Converted:
    """Every cell ends as its exact value, as NULL because it is empty, or among the misfits."""
    if cells.dtype != pl.String:
        if (native := _native(cells, type_, options)) is not None:
            return Converted(native, _NO_MISFITS)
        # Our own spelling of a typed value is plain, whatever the route says of the file's.
        cells, options = texts.as_text(cells), ValueOptions(timezone=options.timezone)
    if options.null_value:
        cells = cells.set(cells.is_in(options.null_value).fill_null(False), None)
    if type_.name == "String":
        return Converted(cells, _NO_MISFITS)
    if type_.element:
        return _convert_arrays(cells, type_.element, options)
    ways = readings(_TEXT, type_, options, example=str(cells.first(ignore_nulls=True)))
    frame = cells.to_frame("text")
    values = frame.with_columns(value=next(ways))["value"]
    if values.null_count() == cells.null_count():
        return Converted(values, _NO_MISFITS)
    left = frame.with_row_index().filter(values.is_null() & cells.is_not_null())
    if type_.kind in _TEMPORAL and (left["text"] != (trimmed := left["text"].str.strip_chars())).any():
        left, ways = left.with_columns(trimmed), readings(_TEXT, type_, options)
    found = []
    for way in ways:
        tried = left.with_columns(value=way)
        found.append(tried.drop_nulls("value"))
        left = tried.filter(pl.col("value").is_null()).drop("value")
        if left.is_empty():
            break
    if found and not (late := pl.concat(found)).is_empty():
        spread = pl.DataFrame({"index": pl.int_range(len(cells), dtype=pl.UInt32, eager=True)})
        values = values.fill_null(spread.join(late, on="index", how="left", maintain_order="left")["value"])
    return Converted(values, left.filter(~is_null_word(_TEXT)))


def is_null_word(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().str.to_lowercase().is_in(NULL_WORDS)


def _native(cells: pl.Series, type_: ColumnType, options: ValueOptions) -> pl.Series | None:
    """An already typed column as the type, where every value is sure to be kept."""
    dtype = dtype_of(type_)
    if cells.null_count() == len(cells):
        return pl.repeat(None, len(cells), dtype=dtype, eager=True)
    if cells.dtype == pl.Binary and type_.name == "String":
        return cells
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is None and options.timezone != "UTC":
        return None
    alike = cells.dtype.base_type() == dtype.base_type() or (cells.dtype.is_integer() and dtype.is_integer())
    if not alike or type_.element or (type_.kind == "integer" and type_.size > 64):
        return None
    values = cells.cast(dtype, strict=False)
    kept = values.cast(cells.dtype, strict=False).equals(cells)
    if type_.kind in ("date", "timestamp"):
        whole_unit = type_.kind == "date" or type_.scale in (3, 6, 9)
        kept &= whole_unit and values.to_frame("v").select(dates.in_range(pl.col("v"), type_).all()).item()
    return values if kept else None


def _convert_arrays(cells: pl.Series, element: ColumnType, options: ValueOptions) -> Converted:
    arrays = pl.DataFrame({"text": cells, "items": texts.json_elements(cells)}).with_row_index()
    flat = arrays.filter(pl.col("items").list.len() > 0).select("index", "items").explode("items")
    items = convert(texts.json_scalars(flat["items"]), element, options)
    wrong = (
        flat["index"].gather(items.misfits["index"])
        if element.nullable
        else flat["index"].filter(items.values.is_null())
    )
    lists = flat.with_columns(items=items.values).group_by("index").agg("items")
    joined = arrays.select("index").join(lists, on="index", how="left", maintain_order="left")
    unread = pl.col("items").is_null() & ~is_null_word(_TEXT)
    misfits = arrays.filter(unread | pl.col("index").is_in(wrong.implode())).select("index", "text")
    return Converted(joined["items"].fill_null([]), misfits)


@lru_cache(maxsize=1024)
def explanation(type_: ColumnType, options: ValueOptions) -> tuple[pl.Expr, pl.Expr]:
    """The cause and the message for each of a column's misfits, as expressions over `text`."""
    text = _TEXT.str.strip_chars()
    cases: list[tuple[pl.Expr, Cause, str]] = []
    otherwise = f"is not a valid {type_.name}"
    if type_.kind in _NUMERIC:
        plain = numbers.plain(text, options)
        number = plain.str.contains(numbers.NUMBER)
        otherwise = "is not an integer" if type_.kind == "integer" else "is not a number"
        padded = "has leading zeros, which a number would lose. Make the column String, or set leadingZeros: true"
        marks = "has other marks than the route expects. Set decimalMark and thousandsMark as the file has them"
        cases = [
            (number & plain.str.contains(numbers.PADDED) & (not options.leading_zeros), Cause.BAD_VALUE, padded),
            (number, Cause.OUT_OF_RANGE, f"does not fit {type_.name} exactly. Widen the column's type"),
            (text.str.contains(r"^[+-]?[0-9]+(?:[.,'\s][0-9]+)+$"), Cause.BAD_VALUE, marks),
        ]
    elif type_.kind in ("date", "timestamp"):
        cases = _date_cases(text, type_, options)
        spelled = " or ".join(options.date_formats) or "ISO 8601 (yyyy-MM-dd)"
        otherwise = f"is not a date in the format {spelled}. If it is a date, add its pattern to dateFormats"
    elif type_.kind == "bool":
        otherwise = "is neither true nor false"
    cause, message = pl.lit(Cause.BAD_VALUE.value), pl.lit(otherwise)
    for holds, its_cause, its_message in reversed(cases):
        cause = pl.when(holds).then(pl.lit(its_cause.value)).otherwise(cause)
        message = pl.when(holds).then(pl.lit(its_message)).otherwise(message)
    return cause, message


def _date_cases(text: pl.Expr, type_: ColumnType, options: ValueOptions) -> list[tuple[pl.Expr, Cause, str]]:
    def reads(type_: ColumnType, **changes: object) -> pl.Expr:
        changed = options.model_copy(update=changes)
        tried = (dates.read(text, type_, changed, pattern) for pattern in dates.patterns_for(type_, changed))
        return pl.any_horizontal(value.is_not_null() for value in tried)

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
    return tuple(
        other for text in options.date_formats if (other := swapped(text)) and other not in options.date_formats
    )
