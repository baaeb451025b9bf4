"""What a ClickHouse error means for us: try again, blame the data, or give up."""

import re

from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from streams.model.errors import OutageError, StreamsError

UNKNOWN_TABLE, STILL_RUNNING = 60, 216
# Time-outs, too many queries or parts, a read-only table, no memory or disk, a lost Keeper or a shutdown.
_PASSING = {32, 74, 75, 159, 202, 209, 210, STILL_RUNNING, 236, 241, 242, 243, 252, 319, 394, 473, 735, 999}
# Values that do not parse, convert or fit, a violated constraint, and throwIf.
_BAD_DATA = {6, 25, 26, 27, 36, 38, 41, 69, 70, 72, 117, 131, 153, 321, 349, 376, 395, 407, 469, 675, 676, 691}


class QueryError(StreamsError):
    """ClickHouse refused a statement, and would refuse it again."""

    def __init__(self, message: str, code: int | None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def blames_data(self) -> bool:
        return self.code in _BAD_DATA and not self.is_of_a_view

    @property
    def is_of_a_view(self) -> bool:
        """The rows may be in the table all the same, so that a second insert would succeed and hide the error."""
        return "while pushing to view" in str(self)


class BusyError(OutageError):
    """Another statement holds the lock."""


def translated(error: ClickHouseError, place: str) -> StreamsError:
    code = getattr(error, "code", None)
    if code is None and isinstance(error, OperationalError):
        return OutageError(f"ClickHouse at {place} cannot be reached. Check that it runs, and check --db-url")
    said = re.sub(r"^.*?DB::Exception: |\s*\(version .*|\s*\(for url .*", "", str(error).strip(), flags=re.DOTALL)
    if code == STILL_RUNNING:
        return BusyError(f"ClickHouse at {place} is busy: {said}")
    if code in _PASSING or re.search(r"\bstatus 50[234]\b", str(error)):
        return OutageError(f"ClickHouse at {place} cannot serve just now: {said}")
    return QueryError(f"ClickHouse said: {said}", code)
