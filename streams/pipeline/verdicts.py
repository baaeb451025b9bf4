"""When rejects mean that the file as a whole is wrong."""

from streams.formats.options import Dialect
from streams.formats.text import wrong_charset
from streams.model.causes import Cause
from streams.model.chunk import Tally
from streams.model.errors import FileError
from streams.model.plan import Plan
from streams.store.dead_letters import Count


def describe(line: int, column: str, value: str, message: str) -> str:
    """A dead letter in a sentence: its place, its value and the remedy."""
    if not column:
        return f"line {line:,}: the record {message}"
    shown = f"{value[:80]!r} " if value else ""
    return f"line {line:,}, column {column}: {shown}{message}"


def check_charset(undecodable: int, read: int, dialect: Dialect) -> None:
    if undecodable > max(1, read / 100) or undecodable == read > 0:
        raise wrong_charset(f"{undecodable:,} of its {read:,} records are", dialect)


def check_rejects(plan: Plan, total: Tally, counts: list[Count]) -> None:
    """Raises FileError if the load has to fail."""
    if not counts:
        return
    read = total.loaded + total.rejected + total.skipped
    undecodable = sum(count.count for count in counts if count.cause == Cause.UNDECODABLE)
    check_charset(undecodable, read, Dialect.model_validate(plan.dialect))
    for count in counts:
        if count.cause == Cause.DATE_ORDER and count.column not in total.proven_dates:
            example = describe(count.line, count.column, count.value, count.message)
            raise FileError(f"{example}, so its other dates would be misread. Load it with the other dateFormats")
    if not total.loaded and not total.skipped:
        first = describe(counts[0].line, counts[0].column, counts[0].value, counts[0].message)
        raise FileError(f"every record was rejected. For example, {first}")
