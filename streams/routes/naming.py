"""The name that a file shares with the others of its series."""

import re

from streams.model.names import snake_case

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\(\d+\)|[ -]+copy\b"
    r"|\d{4}-?\d\d-?\d\d(?:T[\d:.-]+Z?)?"
    rf"|(?<![a-z]){_MONTH}[ _-]?\d+|\d+[ _-]?{_MONTH}(?![a-z])"
    r"|(?<![^\W_])\d+(?![^\W_])|(?<=[a-z]{3})\d+(?![^\W_])",
    re.IGNORECASE,
)
_PACKING = re.compile(r"(?:\.(?:[\d-]+|gz|gzip|xz|zstd?|bz2|zip|jzip|pgp|gpg|asc))+$", re.IGNORECASE)
_EXTENSION = re.compile(r"(?<=.)\.(?:[a-z][a-z0-9]{0,7}|[\d-]+)$", re.IGNORECASE)


def stems(file_name: str) -> list[str]:
    """The name, then the name with one extension fewer, and so on."""
    names = [file_name]
    while "." in names[-1][1:]:
        names.append(names[-1].rpartition(".")[0])
    return names


def series_name(file_name: str) -> str:
    """`orders` for `Orders_2027-03-02 (1).csv`."""
    stem = _EXTENSION.sub("", _PACKING.sub("", file_name))
    return snake_case(_VARYING.sub(" ", stem))[:50].strip("_") or "data"
