"""When rejects mean that the file as a whole is wrong."""

from collections.abc import Collection

from streams.formats.options import Dialect
from streams.formats.text import wrong_charset
from streams.model.causes import Cause
from streams.model.chunk import Tally
from streams.model.errors import FileError
from streams.model.receipt import Receipt
from streams.routes.options import Route
from streams.store.dead_letters import Count
from streams.store.ledger import Entry


def describe(line: int, column: str, value: str, message: str) -> str:
    """A dead letter in a sentence: its place, its value and the remedy."""
    if not column:
        return f"line {line:,}: the record {message}"
    return f"line {line:,}, column {column}: {repr(value[:80]) if value else 'it'} {message}"


def first_of(count: Count) -> str:
    return describe(count.line, count.column, count.value, count.message)


def check_charset(undecodable: int, read: int, dialect: Dialect) -> None:
    if undecodable > max(1, read / 100) or undecodable == read > 0:
        raise wrong_charset(f"{undecodable:,} of its {read:,} records are", dialect)


def new_columns_refused(fields: Collection[str]) -> FileError:
    return FileError(
        f"it has columns that the route does not know: {', '.join(fields)}. "
        "Add them to the route, or set onNewColumn to add, extra or ignore"
    )


def check_rejects(entry: Entry, receipt: Receipt, counts: list[Count], total: Tally) -> None:
    """Raises FileError if a load that has these rejects has to fail."""
    plan = entry.parsed_plan
    route, dialect = Route.model_validate(plan.options), Dialect(charset=plan.dialect.get("charset"))
    check_charset(sum(count.count for count in counts if count.cause == Cause.UNDECODABLE), receipt.read, dialect)
    if route.new_columns == "fail" and (new := [count.column for count in counts if count.cause == Cause.NEW_COLUMN]):
        raise new_columns_refused(new)
    for count in counts:
        if count.cause == Cause.NO_KEY:
            raise FileError(first_of(count))
        if count.cause == Cause.DATE_ORDER and count.column not in total.proven:
            raise FileError(f"{first_of(count)}, so its other dates would be misread. Load it with other dateFormats")
        if count.cause == Cause.NUMBER_MARKS and count.column in set(total.doubtful) - set(total.proven):
            raise FileError(f"{first_of(count)}. Until then, its other numbers would be misread")
    # Blank rows count as skipped too, so only a filter or an earlier load can excuse a file that gave nothing.
    if not receipt.loaded and not (receipt.skipped and (route.filter or entry.follows)):
        raise FileError(f"every record was rejected. For example, {first_of(counts[0])}")
    if limit := route.max_rejects:
        most = float(limit[:-1]) * receipt.read / 100 if limit.endswith("%") else int(limit)
        if receipt.rejected > most:
            raise FileError(
                f"{receipt.rejected:,} of its {receipt.read:,} records were rejected, and maxRejects is {limit}. "
                f"For example, {first_of(counts[0])}"
            )
