from collections.abc import Iterable
from difflib import get_close_matches


class ExpressionError(ValueError):
    """An expression is wrong, or one that runs without rows has failed. The message starts with the place."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that a name is unknown, and which one may have been meant."""
    spellings = {other.casefold(): other for other in known}
    close = get_close_matches(name.casefold(), spellings, n=1)
    return f'unknown {what} "{name}"' + (f'. Did you mean "{spellings[close[0]]}"?' if close else "")
