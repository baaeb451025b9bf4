"""What a part of an expression stands for: a Polars expression with its type."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Flag, auto
from typing import Any

import polars as pl

from streams.values.numbers import MAX_DIGITS

TIMESTAMP = pl.Datetime("us", "UTC")


class Kind(Flag):
    """The language's types. A union says what a parameter accepts."""

    TEXT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    DOUBLE = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    LIST = auto()
    NULL = auto()
    OTHER = auto()

    EXACT = INTEGER | DECIMAL
    NUMBER = EXACT | DOUBLE
    MOMENT = DATE | TIMESTAMP
    ORDERED = TEXT | NUMBER | MOMENT
    SCALAR = ORDERED | BOOLEAN

    def __str__(self) -> str:
        return " or ".join(str(member.name).lower() for member in self)


_KINDS: dict[object, Kind] = {
    pl.String: Kind.TEXT,
    pl.Decimal: Kind.DECIMAL,
    pl.Float64: Kind.DOUBLE,
    pl.Boolean: Kind.BOOLEAN,
    pl.Date: Kind.DATE,
    pl.Datetime: Kind.TIMESTAMP,
    pl.List: Kind.LIST,
    pl.Null: Kind.NULL,
}
_DTYPES: dict[type, pl.DataType] = {bool: pl.Boolean(), str: pl.String(), float: pl.Float64(), date: pl.Date()}


@dataclass(frozen=True, eq=False)
class Operand:
    expr: pl.Expr
    dtype: pl.DataType
    # Whether it is the same on every row. If so, `constant` is its value.
    is_constant: bool = False
    constant: Any = None

    @property
    def kind(self) -> Kind:
        return Kind.INTEGER if self.dtype.is_integer() else _KINDS.get(self.dtype.base_type(), Kind.OTHER)


def typed_constant(value: object, dtype: pl.DataType) -> Operand:
    return Operand(pl.lit(value, dtype), dtype, is_constant=True, constant=value)


def constant(value: object) -> Operand:
    """Raises ValueError for a value that the language cannot hold."""
    for type_, dtype in _DTYPES.items():
        if isinstance(value, type_) and not isinstance(value, datetime):
            return typed_constant(value, dtype)
    match value:
        case None:
            return typed_constant(None, pl.Null())
        case datetime() if value.tzinfo:
            return typed_constant(value.astimezone(UTC), TIMESTAMP)
        case int() if -(2**63) <= value < 2**63:
            return typed_constant(value, pl.Int64())
        case int() | Decimal():
            whole, _, fraction = f"{Decimal(value):f}".lstrip("-0").partition(".")
            if len(whole + fraction) > MAX_DIGITS:
                raise ValueError(f"a number has at most {MAX_DIGITS} digits")
            return typed_constant(Decimal(f"{Decimal(value):f}"), pl.Decimal(len(whole + fraction) or 1, len(fraction)))
    raise ValueError(f"an expression cannot read a {type(value).__name__}")


def column(expr: pl.Expr, dtype: pl.DataType) -> Operand:
    """Values from outside, in the type that the language has for them."""
    if dtype == pl.Float32:
        # A plain cast would make 0.1 into 0.10000000149.
        return Operand(expr.cast(pl.String).cast(pl.Float64), pl.Float64())
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return Operand(expr.cast(pl.String), pl.String())
    if isinstance(dtype, pl.Datetime) and dtype.time_zone != "UTC":
        return Operand(expr.dt.convert_time_zone("UTC"), pl.Datetime(dtype.time_unit, "UTC"))
    return Operand(expr, dtype)


def truth(operand: Operand) -> pl.Expr:
    """Groovy's truth: null, false, zero, empty text and an empty list are false. Never NULL."""
    if operand.kind in Kind.NUMBER:
        return (operand.expr != 0).fill_null(False)
    if operand.kind is Kind.TEXT:
        return (operand.expr != "").fill_null(False)
    if operand.kind is Kind.LIST:
        return (operand.expr.list.len() > 0).fill_null(False)
    return operand.expr.fill_null(False) if operand.kind is Kind.BOOLEAN else operand.expr.is_not_null()
