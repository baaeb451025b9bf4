"""Dates and timestamps. A timestamp's day and time of day are those of the route's time zone."""

import re
from collections.abc import Callable

import polars as pl

from streams.expressions import numbers
from streams.expressions.operands import Kind, Operand
from streams.expressions.program import Program

_OUT_OF_RANGE = "the date is out of range"
# Days since 1970 of the years 1 to 9999, less one at each end for time zones. Polars panics far outside them.
_FIRST_DAY, _LAST_DAY = -719_161, 2_932_895
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
_DAY_FORMATS = {
    "yyyy": "%Y", "uuuu": "%Y", "yy": "%y", "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B",
    "d": "%-d", "dd": "%d", "D": "%-j", "DDD": "%j", "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A",
}  # fmt: skip
_CLOCK_FORMATS = {
    "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "a": "%p", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S",
    "SSS": "%3f", "SSSSSS": "%6f", "SSSSSSSSS": "%9f", "Z": "%z", "xxx": "%:z", "XXX": "%:z", "z": "%Z",
}  # fmt: skip


def _ticks_a_day(dtype: pl.DataType) -> int:
    return 86_400 * _PER_SECOND[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1


def _from_ticks(program: Program, ticks: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """It fails outside the range in which Polars' calendar is safe."""
    day = _ticks_a_day(dtype)
    first, last = max(_FIRST_DAY * day, day - 2**63), min((_LAST_DAY + 1) * day - 1, 2**63 - day)
    physical = pl.when(ticks.is_between(first, last)).then(ticks).cast(pl.Int32 if dtype == pl.Date else pl.Int64)
    return program.require(physical.cast(dtype), _OUT_OF_RANGE)


def _wide_ticks(moment: pl.Expr) -> pl.Expr:
    return moment.to_physical().cast(pl.Int128)


def _local(program: Program, moment: Operand) -> pl.Expr:
    safe = _from_ticks(program, moment.expr.to_physical(), moment.dtype)
    return safe if moment.kind is Kind.DATE else safe.dt.convert_time_zone(program.timezone)


def _placed(program: Program, clock: pl.Expr) -> pl.Expr:
    """The instant at which the clocks show that time."""
    instant = clock.dt.replace_time_zone(program.timezone, ambiguous="null", non_existent="null")
    message = f"the time was skipped or repeated by the clocks of {program.timezone}"
    return program.require(instant.dt.convert_time_zone("UTC"), message)


def as_date(program: Program, moment: Operand) -> Operand:
    return Operand(_local(program, moment).dt.date(), pl.Date())


def as_timestamp(program: Program, moment: Operand, dtype: pl.Datetime) -> Operand:
    """A date becomes its midnight. The unit must be as fine as the moment's own."""
    ticks = _wide_ticks(moment.expr) * (_ticks_a_day(dtype) // _ticks_a_day(moment.dtype))
    if moment.kind is Kind.DATE:
        return Operand(_placed(program, _from_ticks(program, ticks, pl.Datetime(dtype.time_unit))), dtype)
    return Operand(_from_ticks(program, ticks, dtype), dtype)


def iso_text(program: Program, moment: Operand) -> pl.Expr:
    return _local(program, moment).dt.to_string("%F" if moment.kind is Kind.DATE else "%FT%T%.f%:z")


def _with_clock(program: Program, moment: Operand) -> pl.Expr:
    if moment.kind is Kind.DATE:
        moment = as_timestamp(program, moment, pl.Datetime("ms", "UTC"))
    return _local(program, moment)


def day_part(part: Callable[[pl.Expr], pl.Expr]) -> Callable[[Program, Operand], Operand]:
    return lambda program, moment: Operand(part(_local(program, moment)).cast(pl.Int32), pl.Int32())


def clock_part(part: Callable[[pl.Expr], pl.Expr]) -> Callable[[Program, Operand], Operand]:
    return lambda program, moment: Operand(part(_with_clock(program, moment)).cast(pl.Int32), pl.Int32())


def plus_days(program: Program, moment: Operand, days: Operand) -> Operand:
    """Calendar days: a timestamp keeps its time of day when the clocks change."""
    shift = days.expr.cast(pl.Int128) * _ticks_a_day(moment.dtype)
    if not isinstance(moment.dtype, pl.Datetime):
        return Operand(_from_ticks(program, _wide_ticks(moment.expr) + shift, moment.dtype), moment.dtype)
    ticks = program.share(_wide_ticks(_local(program, moment).dt.replace_time_zone(None)) + shift)
    return Operand(_placed(program, _from_ticks(program, ticks, pl.Datetime(moment.dtype.time_unit))), moment.dtype)


def minus_days(program: Program, moment: Operand, days: Operand) -> Operand:
    return plus_days(program, moment, numbers.negate(program, days))


def days_between(program: Program, start: Operand, end: Operand) -> Operand:
    first, last = (as_date(program, moment).expr.to_physical() for moment in (start, end))
    return Operand(last - first, pl.Int32())


def days_since(program: Program, end: Operand, start: Operand) -> Operand:
    return days_between(program, start, end)


def format_moment(program: Program, moment: Operand, pattern: Operand) -> Operand:
    tokens = [match[0] for match in _TOKEN.finditer(program.fixed(pattern, "the date pattern"))]
    strftime = "".join(_strftime(program, token) for token in tokens)
    if not strftime:
        raise program.mistake("the date pattern is empty")
    if _CLOCK_FORMATS.keys() & tokens:
        text = _with_clock(program, moment).dt.to_string(strftime)
        return Operand(text.str.replace_all("+00:00", "Z", literal=True) if "XXX" in tokens else text, pl.String())
    # Formatting is slow, and a column has few distinct days.
    day = _local(program, moment) if moment.kind is Kind.DATE else program.share(as_date(program, moment).expr)
    distinct = day.unique(maintain_order=True)
    return Operand(day.replace_strict(distinct, distinct.dt.to_string(strftime), return_dtype=pl.String), pl.String())


def _strftime(program: Program, token: str) -> str:
    formats = _DAY_FORMATS | _CLOCK_FORMATS
    if token in formats:
        return formats[token]
    if token == "'" or (token[0].isascii() and token[0].isalpha()):
        raise program.mistake(f"the date pattern has {token}. Use {' '.join(formats)}; put other text in single quotes")
    literal = (token[1:-1].replace("''", "'") or "'") if token[0] == "'" else token
    return literal.replace("%", "%%")
