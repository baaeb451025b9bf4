"""Every function and operator that gives NULL for NULL. `name(a, b)` and `a.name(b)` are the same call."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from streams.expressions import comparisons, conversions, dates, hashes, numbers, regexes, texts
from streams.expressions.operands import TIMESTAMP, Kind, Operand, constant, typed_constant
from streams.expressions.program import Program

TEXT, INTEGER, EXACT, NUMBER, LIST = Kind.TEXT, Kind.INTEGER, Kind.EXACT, Kind.NUMBER, Kind.LIST
MOMENT, ORDERED, SCALAR = Kind.MOMENT, Kind.ORDERED, Kind.SCALAR
_STRING, _BOOLEAN, _TEXTS = pl.String(), pl.Boolean(), pl.List(pl.String)


@dataclass(frozen=True)
class Form:
    """One way to call a function. The last `optional` parameters may be left out."""

    build: Callable[..., Operand]
    parameters: list[Kind]
    optional: int = 0

    def accepts(self, arguments: list[Operand]) -> bool:
        return 0 <= len(self.parameters) - len(arguments) <= self.optional and all(
            argument.kind in kinds | Kind.NULL for argument, kinds in zip(arguments, self.parameters, strict=False)
        )

    def __str__(self) -> str:
        required = len(self.parameters) - self.optional
        names = [str(kinds).replace(str(NUMBER), "number") for kinds in self.parameters]
        return "(" + ", ".join(names[:required] + [f"optional {name}" for name in names[required:]]) + ")"


_PLUS_DAYS, _MINUS_DAYS = Form(dates.plus_days, [MOMENT, INTEGER]), Form(dates.minus_days, [MOMENT, INTEGER])

OPERATORS: dict[str, list[Form]] = {
    "+": [
        Form(numbers.add, [NUMBER, NUMBER]),
        _PLUS_DAYS,
        Form(texts.join, [TEXT, SCALAR]),
        Form(texts.join, [SCALAR, TEXT]),
    ],
    "-": [
        Form(numbers.subtract, [NUMBER, NUMBER]),
        Form(numbers.negate, [NUMBER]),
        _MINUS_DAYS,
        Form(dates.days_since, [MOMENT, MOMENT]),
    ],
    "*": [Form(numbers.multiply, [NUMBER, NUMBER])],
    "/": [Form(numbers.divide, [NUMBER, NUMBER])],
    "%": [Form(numbers.remainder, [EXACT, EXACT])],
    "<": [Form(comparisons.ordering(operator.lt), [ORDERED, ORDERED])],
    "<=": [Form(comparisons.ordering(operator.le), [ORDERED, ORDERED])],
    ">": [Form(comparisons.ordering(operator.gt), [ORDERED, ORDERED])],
    ">=": [Form(comparisons.ordering(operator.ge), [ORDERED, ORDERED])],
    "=~": [Form(regexes.occurs, [TEXT, TEXT])],
    "==~": [Form(regexes.matches, [TEXT, TEXT])],
    "[": [Form(texts.element, [LIST, INTEGER])],
}

FUNCTIONS: dict[str, list[Form]] = {
    # Conversions
    "toInt": [Form(conversions.to_int, [TEXT | NUMBER])],
    "toLong": [Form(conversions.to_long, [TEXT | NUMBER])],
    "toDecimal": [Form(conversions.to_decimal, [TEXT | NUMBER, INTEGER], optional=1)],
    "toDouble": [Form(conversions.to_double, [TEXT | NUMBER])],
    "toBoolean": [Form(conversions.to_boolean, [TEXT | INTEGER | Kind.BOOLEAN])],
    "toDate": [Form(conversions.to_date, [TEXT | EXACT | MOMENT, TEXT], optional=1)],
    "toTimestamp": [Form(conversions.to_timestamp, [TEXT | EXACT | MOMENT, TEXT], optional=1)],
    "toString": [Form(conversions.to_string, [SCALAR])],
    # Text
    "trim": [Form(texts.plain(lambda text: text.str.strip_chars(), _STRING), [TEXT])],
    "toUpperCase": [Form(texts.plain(lambda text: text.str.to_uppercase(), _STRING), [TEXT])],
    "toLowerCase": [Form(texts.plain(lambda text: text.str.to_lowercase(), _STRING), [TEXT])],
    "contains": [Form(texts.plain(lambda text, part: text.str.contains(part, literal=True), _BOOLEAN), [TEXT, TEXT])],
    "startsWith": [Form(texts.plain(lambda text, part: text.str.starts_with(part), _BOOLEAN), [TEXT, TEXT])],
    "endsWith": [Form(texts.plain(lambda text, part: text.str.ends_with(part), _BOOLEAN), [TEXT, TEXT])],
    "size": [Form(texts.size, [TEXT | LIST])],
    "isEmpty": [Form(texts.is_empty, [TEXT | LIST])],
    "indexOf": [Form(texts.index_of, [TEXT, TEXT])],
    "substring": [Form(texts.substring, [TEXT, INTEGER, INTEGER], optional=1)],
    "take": [Form(texts.take, [TEXT, INTEGER])],
    "takeRight": [Form(texts.take_right, [TEXT, INTEGER])],
    "drop": [Form(texts.drop, [TEXT, INTEGER])],
    "replace": [Form(texts.replace, [TEXT, TEXT, TEXT])],
    "padLeft": [Form(texts.pad_left, [TEXT, INTEGER, TEXT], optional=1)],
    "padRight": [Form(texts.pad_right, [TEXT, INTEGER, TEXT], optional=1)],
    # Regexes
    "matches": OPERATORS["==~"],
    "find": [Form(regexes.find, [TEXT, TEXT])],
    "extract": [Form(regexes.extract, [TEXT, TEXT, INTEGER | TEXT], optional=1)],
    "replaceAll": [Form(regexes.replace_all, [TEXT, TEXT, TEXT])],
    "replaceFirst": [Form(regexes.replace_first, [TEXT, TEXT, TEXT])],
    "split": [Form(regexes.split, [TEXT, TEXT])],
    # Numbers
    "abs": [Form(numbers.absolute, [NUMBER])],
    "round": [Form(numbers.round_half_up, [NUMBER, INTEGER], optional=1)],
    "floor": [Form(numbers.floor, [NUMBER])],
    "ceil": [Form(numbers.ceil, [NUMBER])],
    "intdiv": [Form(numbers.whole_quotient, [INTEGER, INTEGER])],
    "min": [Form(comparisons.extreme(operator.le), [ORDERED, ORDERED])],
    "max": [Form(comparisons.extreme(operator.ge), [ORDERED, ORDERED])],
    # Dates
    "Date.parse": [Form(conversions.parse_date, [TEXT, TEXT | EXACT])],
    "format": [Form(dates.format_moment, [MOMENT, TEXT])],
    "year": [Form(dates.day_part(lambda moment: moment.dt.year()), [MOMENT])],
    "month": [Form(dates.day_part(lambda moment: moment.dt.month()), [MOMENT])],
    "day": [Form(dates.day_part(lambda moment: moment.dt.day()), [MOMENT])],
    "dayOfWeek": [Form(dates.day_part(lambda moment: moment.dt.weekday()), [MOMENT])],
    "hour": [Form(dates.clock_part(lambda moment: moment.dt.hour()), [MOMENT])],
    "minute": [Form(dates.clock_part(lambda moment: moment.dt.minute()), [MOMENT])],
    "second": [Form(dates.clock_part(lambda moment: moment.dt.second()), [MOMENT])],
    "plusDays": [_PLUS_DAYS],
    "minusDays": [_MINUS_DAYS],
    "daysBetween": [Form(dates.days_between, [MOMENT, MOMENT])],
    # Hashes
    "md5": [Form(hashes.md5, [SCALAR])],
    "sha1": [Form(hashes.sha1, [SCALAR])],
    "sha256": [Form(hashes.sha256, [SCALAR])],
}
# Groovy's spellings.
FUNCTIONS |= {
    "toInteger": FUNCTIONS["toInt"],
    "toBigDecimal": FUNCTIONS["toDecimal"],
    "length": FUNCTIONS["size"],
    "plus": OPERATORS["+"],
    "minus": OPERATORS["-"],
}


def call(program: Program, name: str, arguments: list[Operand]) -> Operand:
    forms = OPERATORS.get(name) or FUNCTIONS[name]
    form = next((form for form in forms if form.accepts(arguments)), None)
    if form is None:
        given = ", ".join(str(argument.kind) for argument in arguments)
        raise program.mistake(f'"{name}" cannot take ({given}). It takes {" or ".join(map(str, forms))}')
    arguments = [
        _typed_null(kinds, arguments) if argument.kind is Kind.NULL else argument
        for argument, kinds in zip(arguments, form.parameters, strict=False)
    ]
    with program.unless_null(*arguments):
        return form.build(program, *arguments)


def _typed_null(accepted: Kind, others: list[Operand]) -> Operand:
    """A bare null takes the type of another argument if it can, or else any that the parameter accepts."""
    candidates = [*others, constant(0), constant(""), typed_constant(None, TIMESTAMP)]
    return typed_constant(None, next((other.dtype for other in candidates if other.kind in accepted), _TEXTS))
