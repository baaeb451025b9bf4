"""The number formats under which a cell means something else than its bare value."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<|>|=)(-?[0-9.]+)\]")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
# Formats that a workbook uses by number, and does not spell out.
_DATES, _TIMES = {*range(14, 18), 22}, {*range(18, 22), 45, 47}
_EAST_ASIAN_DATES, _EAST_ASIAN_TIMES = {*range(27, 32), 36, *range(50, 59)}, set(range(32, 36))
# A count of days that is lower than this, under a format without a date, is a duration.
_MOST_DAYS = 1_000


@dataclass(frozen=True)
class Style:
    """A number format, as far as it matters here."""

    code: str = ""
    has_date: bool = False
    has_time: bool = False
    # Whether calamine misreads every number under it, and not only those that are negative or small.
    always: bool = False

    def corrected(self, value: float, from_1904: bool) -> str | None:
        """The cell's text, where calamine would give another."""
        if not (self.has_date or self.has_time):
            return padded(value, self.code) if self.always else None
        if not self.has_date and abs(value) < _MOST_DAYS:
            return duration(value * 86_400) if self.always or not 0 <= value < 1 else None
        if not (self.always or value < 0) or not -690_000 < value < 2_950_000:
            return None
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        moment = epoch + timedelta(milliseconds=round(value * 86_400_000))
        return moment.isoformat(" ", "milliseconds").removesuffix(".000").removesuffix(" 00:00:00")


def style_of(number: int, code: str | None) -> Style:
    """`code` is None for a format that the workbook does not spell out."""
    if not code:
        dated, timed = number in _DATES | _EAST_ASIAN_DATES, number in _TIMES | _EAST_ASIAN_TIMES
        return Style("", dated, timed, always=number in _EAST_ASIAN_DATES | _EAST_ASIAN_TIMES)
    letters = {token.lower() for token in _TOKEN.findall(code)}
    timed = bool(letters & {"h", "s"})
    if timed or letters & {"y", "m", "d"}:
        return Style(code, has_date=not timed or bool(letters & {"y", "d"}), has_time=timed)
    return Style(code, always=any(pieces for _, pieces in _sections(code)))


def duration(seconds: float) -> str:
    whole, millis = divmod(round(abs(seconds) * 1000), 1000)
    fraction = f".{millis:03}".rstrip("0").rstrip(".")
    return f"{'-' * (seconds < 0)}{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{fraction}"


@lru_cache(maxsize=256)
def _sections(code: str) -> list[tuple[re.Match[str] | None, list[str | None]]]:
    """Each section's condition, and its literals with None for each digit. No pieces unless it pads whole numbers."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    conditions = [next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in sections]
    return list(zip(conditions, map(_pieces, sections), strict=True))


def _pieces(tokens: list[str]) -> list[str | None]:
    digits = "".join(token for token in tokens if token in ("0", "#", "?"))
    if not digits.startswith("0") or len(digits) < 2 or set(tokens) & {".", ",", "%", "/", "E", "e"}:
        return []
    shown = (token for token in tokens if token[0] not in "_*[")
    return [None if token in "0#?" else token[1:-1] if token[0] == '"' else token[-1] for token in shown]


def padded(value: float, code: str) -> str | None:
    """A whole number as a code with leading zeros, such as 00501 under 00000. None if the format makes none."""
    if value < 0 or not value.is_integer():
        return None
    for condition, pieces in _sections(code):
        if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
            digits = list(str(int(value)).zfill(pieces.count(None)))
            # The first place takes the digits that the format has no room for.
            spare = len(digits) - pieces.count(None) + 1
            places = iter(["".join(digits[:spare]), *digits[spare:]])
            return "".join(next(places) if piece is None else piece for piece in pieces) or None
    return None
