"""Kinds of value that several options take."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from streams.values.options import Texts

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AGE = re.compile(r"(\d{1,4}(?:\.\d+)?) *([smhdw]|(?:second|minute|hour|day|week)s?)")


def parse_age(text: str) -> timedelta:
    if not (match := _AGE.fullmatch(text)):
        raise ValueError(f"{text!r} is not an age. Write one such as 90m, 12h or 30d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])


def _valid_age(text: str) -> str:
    parse_age(text)
    return text


def _comma_separated(names: tuple[str, ...]) -> tuple[str, ...]:
    # A comma within brackets belongs to an SQL function.
    parts = (part.strip() for name in names for part in ([name] if "(" in name else name.split(",")))
    return tuple(filter(None, parts))


def _pairs(given: Any) -> Any:
    """A mapping, a list of `key=value`, or keys and values in turn."""
    items = given.split() if isinstance(given, str) else given
    if not isinstance(items, list | tuple):
        return given
    if all("=" in str(item) for item in items):
        return dict(str(item).split("=", 1) for item in items)
    if len(items) % 2:
        raise ValueError("give a value for each key, as in: 1 red 2 green")
    return dict(zip(items[::2], items[1::2], strict=True))


Age = Annotated[str, AfterValidator(_valid_age)]
Names = Annotated[Texts, AfterValidator(_comma_separated)]
AnyCase = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)


Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]
