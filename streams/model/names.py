"""Column, table and route names, made from what a file calls things."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

AUDIT_COLUMNS = ("_load", "_row", "_line")
EXTRA_COLUMN = "_extra"
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=8192)
def snake_case(text: str) -> str:
    """Lower snake case with the letters of any script kept. Empty if there is no letter or digit."""
    spaced = _WORD_START.sub(" ", unicodedata.normalize("NFC", text)).lower()
    # Marks count as letters: Indic and Thai words are spelled with them.
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in spaced).split())


@lru_cache(maxsize=8192)
def match_key(text: str) -> str:
    """What two spellings of one header name share, whatever their case and spacing."""
    return snake_case(text).replace("_", "").casefold() or text.strip()


def unique(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with _2, _3 and so on after each that is already in use."""
    used, result = set(taken), []
    for name in names:
        candidate, number = name, 1
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        result.append(candidate)
    return result


def by_position(index: int) -> str:
    return f"column_{index + 1}"
