"""Text to dates and instants. Each expression gives the exact value or NULL, because ClickHouse would clamp it."""

import re
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from streams.values.options import ValueOptions
from streams.values.patterns import EPOCHS, Pattern, compile_pattern
from streams.values.types import ColumnType

ISO = (
    "yyyy-MM-dd",
    *(
        f"yyyy-MM-dd{gap}{clock}{zone}"
        for clock in ("HH:mm:ss[.SSS]", "HH:mm")
        for zone in ("", "X", " X", " z")
        for gap in (" ", "'T'")
    ),
)
ISO_TIMES = ("HH:mm:ss[.SSS]", "HH:mm")


def dtype_of(type_: ColumnType) -> pl.DataType:
    return pl.Date() if type_.kind == "date" else pl.Datetime(_unit(type_), "UTC")


def _unit(type_: ColumnType) -> Literal["ms", "us", "ns"]:
    return "ms" if type_.scale <= 3 else "us" if type_.scale <= 6 else "ns"


def limits(type_: ColumnType) -> tuple[datetime, datetime]:
    """The first instant of the type's range on every supported ClickHouse, and the first one past it."""
    if type_.name == "Date":
        return datetime(1970, 1, 1, tzinfo=UTC), datetime(2149, 6, 7, tzinfo=UTC)
    if type_.kind == "timestamp" and not type_.name.startswith("DateTime64"):
        return datetime(1970, 1, 1, tzinfo=UTC), datetime(2106, 2, 7, tzinfo=UTC)
    return datetime(1900, 1, 1, tzinfo=UTC), datetime(2262 if type_.scale > 6 else 2300, 1, 1, tzinfo=UTC)


def in_range(value: pl.Expr, type_: ColumnType) -> pl.Expr:
    first, past = (limit.date() if type_.kind == "date" else limit for limit in limits(type_))
    return value.is_between(first, past, closed="left")


def patterns_for(type_: ColumnType, options: ValueOptions, example: str | None = None) -> list[Pattern]:
    """The patterns to try, in order. No two ISO patterns read a text differently, so the example's goes first."""
    iso, given = ISO_TIMES if type_.kind == "time" else ISO, options.date_formats or ("ISO",)
    patterns = [compile_pattern(text, type_.scale) for name in given for text in (iso if name == "ISO" else [name])]
    if example and given == ("ISO",):
        patterns.sort(key=lambda pattern: not re.fullmatch(pattern.regex, example[:64]))
    return patterns


def read(text: pl.Expr, type_: ColumnType, options: ValueOptions, pattern: Pattern) -> pl.Expr:
    """The value of texts that have the pattern, whatever the type's range."""
    text = pl.when(text.str.contains(f"^{pattern.regex}$")).then(text)
    if pattern.text in EPOCHS:
        return _from_epoch(text, type_, EPOCHS[pattern.text])
    if ",]" in pattern.regex or ",S" in pattern.text:
        text = text.str.replace(",", ".", literal=True) if "," not in pattern.strptime else _point(text)
    if type_.kind == "time":
        return text.str.to_time(pattern.strptime, strict=False, cache=False).dt.to_string("%H:%M:%S%.f")
    if not pattern.has_time:
        day = _century(text.str.to_date(pattern.strptime, strict=False, cache=False), pattern, options)
        return day if type_.kind == "date" else _placed(day.cast(pl.Datetime(_unit(type_))), options.timezone)
    if type_.kind == "date":
        # The day as written, and only where no time of day is lost.
        local = pattern.strptime.replace("%#z", "")
        written = text.str.replace("(?:Z|[+-]00(?::?00)?)$", "") if pattern.has_offset else text
        moment = _century(written.str.to_datetime(local, time_unit="us", strict=False, cache=False), pattern, options)
        return pl.when(moment == moment.dt.truncate("1d")).then(moment.dt.date())
    if type_.scale > 6:
        # Nanoseconds since 1970 overflow outside these years.
        year = text.str.to_datetime(pattern.strptime, time_unit="ms", strict=False, cache=False).dt.year()
        text = pl.when(year.is_between(1678, 2261)).then(text)
    moment = text.str.to_datetime(pattern.strptime, time_unit=_unit(type_), strict=False, cache=False)
    moment = _century(moment, pattern, options)
    return moment if pattern.has_offset else _placed(moment, "UTC" if "z" in pattern.letters else options.timezone)


def _point(text: pl.Expr) -> pl.Expr:
    return text.str.replace("(:[0-9]{2}),([0-9])", "$1.$2")


def _placed(local: pl.Expr, timezone: str) -> pl.Expr:
    """NULL for a time that the clocks skipped or showed twice."""
    return local.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null").dt.convert_time_zone("UTC")


def _century(value: pl.Expr, pattern: Pattern, options: ValueOptions) -> pl.Expr:
    if "%y" not in pattern.strptime:
        return value
    year, start = value.dt.year(), options.two_digit_year_start
    return value.dt.offset_by(pl.format("{}y", start + (year - start) % 100 - year))


def _from_epoch(text: pl.Expr, type_: ColumnType, digits: int) -> pl.Expr:
    nanos = (text.cast(pl.Decimal(30, 9), strict=False).to_physical() // 10**digits).cast(pl.Int128)
    step = 86_400 * 10**9 if type_.kind == "date" else 10 ** (9 - type_.scale)
    per_unit = step if type_.kind == "date" else {"ms": 10**6, "us": 10**3, "ns": 1}[_unit(type_)]
    exact = (nanos % step == 0) & ~text.str.contains(f"\\.[0-9]{{{9 - digits}}}0*[1-9]")
    physical = (nanos // per_unit).cast(pl.Int32 if type_.kind == "date" else pl.Int64, strict=False)
    return pl.when(exact).then(physical.cast(dtype_of(type_)))
