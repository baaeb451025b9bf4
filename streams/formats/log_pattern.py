"""A log4j pattern, in keywords or in log4j's own conversions, as literal texts and fields."""

import re
from dataclasses import dataclass
from functools import lru_cache

from streams.model.names import unique
from streams.values.patterns import compile_pattern

_KEYWORD = re.compile(r"PROP\(([^()]+)\)|TIMESTAMP|LEVEL|LOGGER|THREAD|CLASS|FILE|LINE|METHOD|NDC|MESSAGE")
_CONVERSION = re.compile(r"%%|%-?\d*(?:\.-?\d+)?([A-Za-z]+)((?:\{[^{}]*\})*)")
_SPELLINGS = {
    "timestamp": "d date",
    "level": "p le level",
    "logger": "c lo logger",
    "thread": "t tn thread threadName",
    "thread_id": "T tid threadId",
    "class": "C class",
    "file": "F file",
    "line": "L line",
    "method": "M method",
    "location": "l location",
    "ndc": "x NDC",
    "mdc": "X mdc MDC",
    "message": "m msg message",
    "elapsed": "r relative",
    "pid": "pid processId",
    "marker": "marker",
    "sequence": "sn sequenceNumber",
    "\n": "n",
    # A stack trace follows the line anyway.
    "": "ex exception throwable xEx xException xThrowable rEx rException rThrowable wEx nopex",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_EPOCHS = {"UNIX": "epochSeconds", "UNIX_MILLIS": "epochMillis"}


@dataclass(frozen=True)
class LogPattern:
    fields: tuple[str, ...]
    # The text before each field, and after the last.
    literals: tuple[str, ...]
    timestamp_format: str | None


@lru_cache(maxsize=64)
def read_pattern(text: str) -> LogPattern:
    """Raises ValueError for a wrong pattern."""
    conversions = any(match[1] for match in _CONVERSION.finditer(text))
    fields: list[str] = []
    literals, position, timestamp_format = [""], 0, None
    for match in (_CONVERSION if conversions else _KEYWORD).finditer(text):
        literals[-1] += text[position : match.start()]
        position = match.end()
        field, rest = _converted(match) if conversions else (match[1] or match[0].lower(), "")
        if field:
            # Only a field of a known shape shows where it ends.
            if fields and not literals[-1] and fields[-1] not in ("timestamp", "level"):
                raise ValueError(f"nothing parts {fields[-1]} from {field}. Put the text between them in the pattern")
            fields.append(field)
            literals.append("")
        literals[-1] += rest
        if conversions and field == "timestamp":
            timestamp_format = timestamp_format or _date_format(match[2])
    literals[-1] = (literals[-1] + text[position:]).rstrip()
    if not fields:
        raise ValueError("it has no field. Write it like TIMESTAMP LEVEL [THREAD] - MESSAGE, or %d %p [%t] - %m%n")
    return LogPattern(tuple(unique(fields)), tuple(literals), timestamp_format)


def _converted(match: re.Match[str]) -> tuple[str, str]:
    """The conversion's field, if it has one, and the literal text that it gives."""
    if not match[1]:
        return "", "%"
    # As in log4j, the longest known name counts: %rms is %r and then ms.
    name = max((known for known in _FIELDS if match[1].startswith(known)), key=len, default="")
    rest = match[1][len(name) :]
    if not name or (rest and match[2]) or len(rest) > 2:
        raise ValueError(f"%{match[1]} is not known. The conversions are %d %p %c %t %C %F %L %M %l %x %X %r %m %n")
    field = _FIELDS[name]
    if field == "mdc" and match[2][1:-1]:
        field = match[2][1:-1].partition(":-")[0]
    return ("", field + rest) if not field.strip() else (field, rest)


def _date_format(braces: str) -> str | None:
    """None for a named format such as ISO8601, whose spelling differs between versions of log4j."""
    written, *zones = re.findall(r"\{([^{}]*)\}", braces) or [""]
    if set(zones) - {"UTC", "GMT"}:
        raise ValueError(f"give the zone as timezone: {zones[0]}, and leave it out of %d")
    if re.fullmatch(r"[A-Z][A-Z0-9_]{3,}|", written):
        return _EPOCHS.get(written)
    return compile_pattern(written.strip('"')).text
