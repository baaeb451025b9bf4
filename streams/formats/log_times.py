"""The ways in which logs write their time."""

import re
from functools import lru_cache

from streams.values.patterns import compile_pattern

_SURE_DAYS = (
    *("yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd", "yyyyMMdd", "yyyy-MMM-dd"),
    *("dd/MMM/yyyy", "dd-MMM-yyyy", "dd MMM yyyy", "MMM d, yyyy", "MMM d yyyy", "EEE, d MMM yyyy"),
)
# These only give the shape: the order of day and month, the century or the year is open.
_UNSURE_DAYS = ("dd/MM/yyyy", "dd.MM.yyyy", "dd-MM-yyyy", "dd/MM/yy", "dd.MM.yy", "dd-MM-yy", "MM-dd", "MMM d")
_CLOCKS = tuple(
    clock + zone for clock in ("HH:mm:ss[.SSS]", "HH:mm:ss:SSS", "h:mm:ss[.SSS] a") for zone in ("", "X", " X", " z")
)
_WHOLE = ("EEE MMM d HH:mm:ss[.SSS] yyyy", "EEE MMM d HH:mm:ss z yyyy")


@lru_cache(maxsize=512)
def time_regex(pattern: str) -> str:
    # Zeros past the ninth digit would give the regex two ways to go on, which is slow.
    return compile_pattern(pattern).regex.replace("}0*", "}")


def find_time(text: str) -> str | None:
    """The date pattern that reads the most of the text's start."""
    days = [day for day in (*_SURE_DAYS, *_UNSURE_DAYS) if re.match(time_regex(day), text)]
    days = [day + gap for day in days for gap in (" ", "'T'", ":", "_", "-") if re.match(time_regex(day + gap), text)]
    patterns = [*_WHOLE, *(day + clock for day in days or [""] for clock in _CLOCKS)]
    ends = {pattern: match.end() for pattern in patterns if (match := re.match(rf"{time_regex(pattern)}\b", text))}
    return max(ends, key=ends.__getitem__, default=None)


def is_sure(pattern: str) -> bool:
    """Whether a pattern from `find_time` gives the date beyond doubt."""
    return pattern.startswith((*_SURE_DAYS, *_WHOLE))
