"""A query's columns as Arrow arrays.

Each column has a list of types, the closest first. It takes the first that holds every value exactly, and text is
the last resort. So a numeric column with Infinity arrives as text, and a route that wants a decimal rejects that row.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa

from streams.values.numbers import MAX_DIGITS

# For a number that is declared without a scale.
ANY_DECIMAL = [pa.decimal128(MAX_DIGITS, 10), pa.decimal128(MAX_DIGITS, 20)]
ANY_INTEGER = [pa.int64(), pa.uint64()]
_BY_VALUE: dict[type, list[Any]] = {
    bool: [pa.bool_()],
    int: [*ANY_INTEGER, pa.float64()],
    float: [pa.float64()],
    Decimal: ANY_DECIMAL,
    date: [pa.date32()],
    time: [pa.time64("us")],
    timedelta: [pa.duration("us")],
    bytes: [pa.binary()],
    UUID: [pa.uuid()],
}
_MISFITS = (pa.ArrowException, OverflowError, TypeError, ValueError)


@dataclass
class Column:
    name: str
    # Those that no value has ruled out yet. None until a value shows what kind of column it is.
    types: list[Any] | None

    @property
    def type(self) -> Any:
        return self.types[0] if self.types else pa.string()

    def fitted(self, values: Any, convert: Any) -> Any:
        """`convert(values, type)` raises if a value does not fit. The column's type may change."""
        while self.types:
            try:
                return convert(values, self.type)
            except _MISFITS:
                self.types = self.types[1:]
        return convert(values, pa.string())

    def of_objects(self, values: Sequence[object]) -> Any:
        """From what a database driver gives."""
        if self.types is None and (first := next((value for value in values if value is not None), None)) is not None:
            zoned = isinstance(first, datetime) and [pa.timestamp("us", first.tzinfo and "UTC")]
            self.types = zoned or _BY_VALUE.get(type(first), [])
        return self.fitted(values, _from_objects)


def decimals(precision: int | None, scale: int | None) -> list[Any]:
    if precision is None:
        return ANY_DECIMAL
    return [pa.decimal128(precision, scale or 0)] if 0 <= (scale or 0) <= precision <= MAX_DIGITS else []


def _from_objects(values: Sequence[object], wanted: Any) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    if wanted == pa.string():
        return pa.array(values if kinds <= {str} else list(map(_as_text, values)), wanted)
    if pa.types.is_decimal(wanted) and kinds - {Decimal}:
        # SQLite keeps decimals as floats, whose shortest spelling is what was meant.
        return pa.array([Decimal(repr(v)) if isinstance(v, float) else v for v in values], wanted)
    if wanted == pa.bool_() and kinds == {int} and set(values) <= {0, 1, None}:
        return pa.array(values, pa.int8()).cast(wanted)
    if wanted == pa.binary() and kinds <= {bytes, str}:
        return pa.array(values, wanted)
    # Arrow itself would cut 2.5 down to 2, and take a number for a date.
    fitting = {int} if pa.types.is_integer(wanted) else {int, float} if pa.types.is_floating(wanted) else None
    if kinds - fitting if fitting else kinds & {int, float, str}:
        raise TypeError
    return pa.array(values, wanted)


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return None if value is None else f"{value:f}" if isinstance(value, Decimal) else str(value)
