"""Arithmetic that is exact or fails.

Polars wraps integers, rounds decimal products and raises when a decimal overflows. So exact numbers are worked on as
128-bit counts of their last digit, and checked wherever their types leave room for an overflow.
"""

from collections.abc import Callable

import polars as pl

from streams.expressions.operands import Kind, Operand
from streams.expressions.program import Program
from streams.values.numbers import MAX_DIGITS

# The digits after the point of a quotient, and of toDecimal without a scale.
DEFAULT_SCALE = 10
_OVERFLOW = "the result is too large"
_SURE_LONG_DIGITS = 18
_INTEGER_DIGITS: dict[object, int] = {
    pl.Int8: 3,
    pl.UInt8: 3,
    pl.Int16: 5,
    pl.UInt16: 5,
    pl.Int32: 10,
    pl.UInt32: 10,
    pl.Int64: 19,
    pl.UInt64: 20,
    pl.Int128: 39,
}

Operation = Callable[[pl.Expr, pl.Expr], pl.Expr]


def scale_of(number: Operand) -> int:
    return number.dtype.scale if isinstance(number.dtype, pl.Decimal) else 0


def whole_digits(number: Operand) -> int:
    """The most digits that the number can have before its point."""
    if isinstance(number.dtype, pl.Decimal):
        return (number.dtype.precision or MAX_DIGITS) - number.dtype.scale
    return _INTEGER_DIGITS[number.dtype.base_type()] if number.constant is None else len(str(abs(number.constant)))


def checked_scale(program: Program, scale: Operand) -> int:
    digits: int = program.fixed(scale, "the number of digits")
    if not 0 <= digits <= MAX_DIGITS:
        raise program.mistake(f"the number of digits must be from 0 to {MAX_DIGITS}")
    return digits


def as_double(number: Operand) -> Operand:
    # Only by way of text does a long decimal become the nearest double.
    source = number.expr.cast(pl.String) if number.kind is Kind.DECIMAL else number.expr
    return Operand(source.cast(pl.Float64), pl.Float64())


def as_decimal(program: Program, number: Operand, scale: int) -> Operand:
    """An exact number with that many digits after the point. It fails where one would be lost."""
    return _decimal(program, _units(program, number, scale), min(whole_digits(number), MAX_DIGITS - scale), scale)


def as_integer(program: Program, number: Operand, dtype: pl.DataType) -> Operand:
    whole = number.expr if number.kind is Kind.INTEGER else _units(program, number, 0)
    return Operand(program.require(whole.cast(dtype, strict=False), f"the number does not fit {dtype}"), dtype)


def _power(digits: int) -> pl.Expr:
    return pl.lit(10**digits, pl.Int128)


def _fitting(units: pl.Expr, digits: int) -> pl.Expr:
    largest = 10**digits - 1
    return pl.when(units.is_between(pl.lit(-largest, pl.Int128), pl.lit(largest, pl.Int128))).then(units)


def _units(program: Program, number: Operand, scale: int) -> pl.Expr:
    """The number times ten to the power of `scale`."""
    units, shift = number.expr.to_physical().cast(pl.Int128), scale - scale_of(number)
    if shift < 0:
        program.fail(units % _power(-shift) != 0, "digits after the point would be lost. Round the number first")
        return units // _power(-shift)
    if shift and whole_digits(number) + scale > MAX_DIGITS:
        units = program.require(_fitting(units, MAX_DIGITS - shift), _OVERFLOW)
    return units * _power(shift) if shift else units


def _decimal(program: Program, units: pl.Expr, whole: int, scale: int) -> Operand:
    if whole + scale > MAX_DIGITS:
        units = program.require(_fitting(program.share(units), MAX_DIGITS), _OVERFLOW)
    dtype = pl.Decimal(min(whole + scale, MAX_DIGITS) or 1, scale)
    return Operand(units.reinterpret(dtype=dtype), dtype)


def _long(program: Program, units: pl.Expr, whole: int) -> Operand:
    value = units.cast(pl.Int64, strict=False)
    return Operand(value if whole <= _SURE_LONG_DIGITS else program.require(value, _OVERFLOW), pl.Int64())


def _exact(program: Program, kinds: Kind, units: pl.Expr, whole: int, scale: int) -> Operand:
    return _long(program, units, whole) if kinds is Kind.INTEGER else _decimal(program, units, whole, scale)


def _double(program: Program, operation: Operation, left: Operand, right: Operand) -> Operand:
    first, second = (program.settle(as_double(number)).expr for number in (left, right))
    result = program.share(operation(first, second))
    program.fail(~result.is_finite() & first.is_finite() & second.is_finite(), _OVERFLOW)
    return Operand(result, pl.Float64())


def _sum(program: Program, operation: Operation, left: Operand, right: Operand) -> Operand:
    if Kind.DOUBLE in (kinds := left.kind | right.kind):
        return _double(program, operation, left, right)
    scale = max(scale_of(left), scale_of(right))
    # A sum that wraps around 128 bits still has 39 digits, so it is caught too.
    units = operation(_units(program, left, scale), _units(program, right, scale))
    return _exact(program, kinds, units, max(whole_digits(left), whole_digits(right)) + 1, scale)


def add(program: Program, left: Operand, right: Operand) -> Operand:
    return _sum(program, pl.Expr.add, left, right)


def subtract(program: Program, left: Operand, right: Operand) -> Operand:
    return _sum(program, pl.Expr.sub, left, right)


def multiply(program: Program, left: Operand, right: Operand) -> Operand:
    if Kind.DOUBLE in (kinds := left.kind | right.kind):
        return _double(program, pl.Expr.mul, left, right)
    whole, scale = whole_digits(left) + whole_digits(right), scale_of(left) + scale_of(right)
    if scale > MAX_DIGITS:
        raise program.mistake(f"the product would have {scale} digits after the point. Round a factor first")
    first, second = (_units(program, number, scale_of(number)) for number in (left, right))
    if whole + scale > MAX_DIGITS:
        # 128 bits wrap at 1.7e38. Below that, the exact check of the result takes over.
        program.fail((first.cast(pl.Float64) * second.cast(pl.Float64)).abs() > 1.5e38, _OVERFLOW)
    return _exact(program, kinds, first * second, whole, scale)


def _double_quotient(dividend: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    # Polars multiplies by the inverse of a constant, so that 3 / 10 is not 0.3. A column of zeros hides the constant.
    return dividend / (divisor + dividend.is_nan().cast(pl.Float64))


def divide(program: Program, left: Operand, right: Operand) -> Operand:
    program.fail(right.expr == 0, "division by zero")
    if Kind.DOUBLE in left.kind | right.kind:
        return _double(program, _double_quotient, left, right)
    dtype = pl.Decimal(MAX_DIGITS, max(DEFAULT_SCALE, scale_of(left), scale_of(right)))
    dividend = as_decimal(program, left, dtype.scale).expr.cast(dtype)
    # The estimate stays just short of the limit, where Polars would raise.
    limit = 0.999_999 * 10.0 ** (MAX_DIGITS - dtype.scale)
    fits = left.expr.cast(pl.Float64).abs() < right.expr.cast(pl.Float64).abs() * limit
    safe = program.require(pl.when(fits).then(as_decimal(program, right, scale_of(right)).expr), _OVERFLOW)
    return Operand(dividend / safe, dtype)


def remainder(program: Program, left: Operand, right: Operand) -> Operand:
    """With the sign of the dividend, as in Java."""
    program.fail(right.expr == 0, "division by zero")
    scale = max(scale_of(left), scale_of(right))
    dividend, divisor = _units(program, left, scale), _units(program, right, scale)
    units = dividend.abs() % divisor.abs() * dividend.sign()
    return _exact(program, left.kind | right.kind, units, min(whole_digits(left), whole_digits(right)), scale)


def whole_quotient(program: Program, left: Operand, right: Operand) -> Operand:
    program.fail(right.expr == 0, "division by zero")
    dividend, divisor = _units(program, left, 0), _units(program, right, 0)
    return _long(program, dividend.abs() // divisor.abs() * dividend.sign() * divisor.sign(), whole_digits(left))


def _signed(program: Program, change: Callable[[pl.Expr], pl.Expr], number: Operand) -> Operand:
    if number.kind is Kind.INTEGER:
        return _long(program, change(_units(program, number, 0)), whole_digits(number))
    return Operand(change(number.expr), number.dtype)


def negate(program: Program, number: Operand) -> Operand:
    # Polars cannot negate a 128-bit integer.
    return _signed(program, (lambda units: 0 - units) if number.kind is Kind.INTEGER else pl.Expr.neg, number)


def absolute(program: Program, number: Operand) -> Operand:
    return _signed(program, pl.Expr.abs, number)


def _whole_double(program: Program, whole: pl.Expr) -> Operand:
    return Operand(program.require(whole.cast(pl.Int64, strict=False), _OVERFLOW), pl.Int64())


def floor(program: Program, number: Operand) -> Operand:
    if number.kind is Kind.DOUBLE:
        return _whole_double(program, number.expr.floor())
    scale = scale_of(number)
    return _long(program, _units(program, number, scale) // _power(scale), whole_digits(number) + 1)


def ceil(program: Program, number: Operand) -> Operand:
    if number.kind is Kind.DOUBLE:
        return _whole_double(program, number.expr.ceil())
    scale = scale_of(number)
    return _long(program, (_units(program, number, scale) - 1) // _power(scale) + 1, whole_digits(number) + 1)


def round_half_up(program: Program, number: Operand, digits: Operand | None = None) -> Operand:
    """An integer, or with `digits` a number of the same kind."""
    kept = checked_scale(program, digits) if digits else 0
    if number.kind is Kind.DOUBLE:
        rounded = number.expr.round(kept, mode="half_away_from_zero")
        return Operand(rounded, number.dtype) if digits else _whole_double(program, rounded)
    scale = scale_of(number)
    if digits and kept >= scale:
        return number
    units, step = _units(program, number, scale), _power(scale - kept)
    rounded = (units.abs() + step // 2) // step * units.sign()
    return _exact(program, Kind.DECIMAL if digits else Kind.INTEGER, rounded, whole_digits(number) + 1, kept)
