"""Whether a column is numbers, and of which type and spelling."""

from dataclasses import dataclass, replace

import polars as pl

from streams.values import numbers
from streams.values.convert import is_null_word
from streams.values.options import ValueOptions
from streams.values.types import parse_type

_TEXT = pl.col("text")
_MARKS = [(".", None), (",", None), (".", ","), (",", "."), (",", " "), (".", " "), (".", "'"), (",", "'")]


@dataclass(frozen=True)
class Shape:
    """The most that any value needed so far."""

    digits: int = 0
    scale: int = 0
    exponent: bool = False
    # 1E5 may be a code, and +4930123 a phone number; 1.5E-5 and a minus sign show otherwise.
    plus: bool = False
    surely_numeric: bool = False
    fits_float: bool = True

    def __or__(self, other: "Shape") -> "Shape":
        most = {name: max(value, getattr(other, name)) for name, value in vars(self).items()}
        return replace(Shape(**most), fits_float=self.fits_float and other.fits_float)

    def type_name(self, wide_integers: bool) -> str | None:
        if (self.exponent or self.plus) and not self.surely_numeric:
            return None
        if self.exponent:
            return "Float64" if self.fits_float else None
        if self.digits + self.scale > numbers.MAX_DIGITS:
            return None
        if not self.scale:
            return "Int128" if wide_integers else "Int64"
        # Both sides of the point get room for the next file.
        scale = max(self.scale + 2, 4)
        if self.digits + scale <= 15:
            return f"Decimal(18, {scale})"
        return f"Decimal(38, {max(self.scale, min(self.scale + 6, numbers.MAX_DIGITS - 3 - self.digits))})"


class NumberProfile:
    def __init__(self, options: ValueOptions, decimal_mark_set: bool) -> None:
        marks = [pair for pair in _MARKS if not decimal_mark_set or pair[0] == options.decimal_mark]
        if options.thousands_mark:
            marks = [pair for pair in marks if pair[1] == options.thousands_mark]
        self._shapes = {options.model_copy(update={"decimal_mark": d, "thousands_mark": t}): Shape() for d, t in marks}
        self._wide_integers, self._marks_given = False, bool(options.thousands_mark)
        # How many groups of digits the values have had, and whether one was like 1.234.
        self._group_counts: set[int] = set()
        self.has_twofold = False

    def add(self, values: pl.DataFrame) -> bool:
        """Whether every value so far is a number."""
        shapes = list(self._shapes.items())
        if (known := shapes[0][1]).scale and all(options.decimal_mark == "." for options, _ in shapes):
            # Decimals that are no longer than those before them tell nothing new.
            usual = (
                rf"^-?(?:0|[1-9][0-9]{{0,{max(min(known.digits, 6) - 1, 0)}}})(?:\.[0-9]{{1,{min(known.scale, 11)}}})?$"
            )
            values = values.filter(~_TEXT.str.contains(usual)) if known.digits else values
        integers = values.select(numbers.read_common(_TEXT, parse_type("Int64"))).to_series()
        rest, ungrouped = values.filter(integers.is_null()).filter(~is_null_word(_TEXT)), dict[str, Shape]()
        common = Shape()
        if rest.height and any(options.thousands_mark in (".", " ") for options, _ in shapes):
            self._group_counts.update(rest["text"].str.count_matches("[0-9]+").unique())
            self.has_twofold |= rest["text"].str.contains(numbers.POINT_OR_THOUSANDS).any()
        if integers.null_count() < values.height:
            low, high = str(integers.min()), str(integers.max())
            self._group_counts.add(1)
            common = Shape(digits=max(len(low.lstrip("-")), len(high)), surely_numeric=low[0] == "-")
        for options, shape in shapes:
            measured = ungrouped.get(options.decimal_mark) or _measure(rest, options)
            if measured is None:
                del self._shapes[options]
                continue
            self._shapes[options] = shape | measured | common
            self._wide_integers |= measured.digits > 18
            if not options.thousands_mark:
                ungrouped[options.decimal_mark] = measured
        return bool(self._shapes)

    def may_be_a_code(self, type_name: str, options: ValueOptions) -> bool:
        """Addresses, versions and phone numbers look like grouped integers, but all have the same number of groups."""
        grouped = "Int" in type_name and options.thousands_mark in (".", " ") and not self._marks_given
        return grouped and len(self._group_counts) == 1

    @property
    def readings(self) -> list[tuple[str, ValueOptions]]:
        """The type and marks of each reading that gives other values than the ones before it."""
        by_mark: dict[object, tuple[str, ValueOptions]] = {}
        for options, shape in self._shapes.items():
            if name := shape.type_name(self._wide_integers):
                by_mark.setdefault(options.decimal_mark if shape.scale else None, (name, options))
        return list(by_mark.values())


def _measure(values: pl.DataFrame, options: ValueOptions) -> Shape | None:
    if values.is_empty():
        return Shape()
    text = values.select(text=numbers.tidied(_TEXT, options))
    point, length = _TEXT.str.find(".", literal=True), _TEXT.str.len_bytes()
    sizes = {
        "digits": (point.fill_null(length) - _TEXT.str.starts_with("-")).max(),
        "scale": (length - point - 1).fill_null(0).max(),
        "surely_numeric": (point.is_not_null() | _TEXT.str.contains("-", literal=True)).any(),
    }
    zeros = "[0-9]+" if options.leading_zeros else "(?:0|[1-9][0-9]*)"
    plain = _TEXT.str.contains(rf"^-?(?:{zeros}(?:\.[0-9]+)?|\.[0-9]+)$").fill_null(False)
    odd = text.filter(~plain)
    # Only values that may have more digits than a double keeps need a closer look.
    doubtful = pl.concat([odd, text.filter(plain & (length > 17))])
    floats = doubtful.select(numbers.read_any(_TEXT, parse_type("Float64"), options)).to_series()
    # "1." and "2." number a list.
    if floats.head(odd.height).has_nulls() or odd["text"].str.ends_with(".").any():
        return None
    return Shape(
        **text.select(**sizes).row(0, named=True),
        exponent=odd["text"].str.contains("[a-zA-Z]").any(),
        plus=odd["text"].str.starts_with("+").any(),
        fits_float=not floats.has_nulls(),
    )
