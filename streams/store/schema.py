"""The internal tables, and the audit view over them."""

from streams.model.errors import StreamsError
from streams.store import sql
from streams.store.database import Database
from streams.store.errors import UNKNOWN_TABLE, QueryError

VERSION = 1
META, LOADS, TALLIES, DEAD_LETTERS = "_streams_meta", "_streams_loads", "_streams_tallies", "_streams_dead_letters"
AUDIT = "dim_audit"
# Without these, a power cut can take back an insert that was acknowledged.
DURABLE = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"

_TABLES = {
    # A row for each change to a load. The highest revision holds.
    LOADS: """(
        load UInt64, file String, route String, table String, status LowCardinality(String),
        read UInt64, loaded UInt64, rejected UInt64, skipped UInt64, reason String, notices Array(String),
        route_reason String, route_version String, size UInt64, hash String, instance String,
        started DateTime64(6, 'UTC'), finished Nullable(DateTime64(6, 'UTC')),
        revision UInt64, token String, plan String, identity String, head UInt32, modified_ns Int64,
        follows UInt64, last_row Nullable(UInt64), last_length UInt64, cleared Bool, audit_table String
    ) ENGINE = ReplacingMergeTree(revision) ORDER BY load""",
    TALLIES: """(
        load UInt64, attempt UInt64, number UInt64,
        loaded UInt64, rejected UInt64, skipped UInt64, proven_dates Array(String)
    ) ENGINE = ReplacingMergeTree ORDER BY (load, attempt, number)""",
    DEAD_LETTERS: """(
        load UInt64, row UInt64, attempt UInt64, line UInt64, column LowCardinality(String), value String,
        cause LowCardinality(String), message String, raw String, route_version LowCardinality(String)
    ) ENGINE = ReplacingMergeTree(attempt) ORDER BY (load, row)""",
}


def receipts(where: str) -> str:
    """A query for the receipts of the loads that meet the condition. A load in flight shows its tallies so far."""
    return f"""
        WITH chosen AS (SELECT * FROM {LOADS} FINAL WHERE {where})
        SELECT load, file, route, table, status,
            loaded + rejected + skipped AS read,
            chosen.loaded + so_far.loaded AS loaded,
            chosen.rejected + so_far.rejected AS rejected,
            chosen.skipped + so_far.skipped AS skipped,
            reason, notices, route_reason, route_version, size, hash, instance, started, finished
        FROM chosen LEFT JOIN (
            SELECT load, sum(loaded) AS loaded, sum(rejected) AS rejected, sum(skipped) AS skipped FROM {TALLIES} FINAL
            WHERE load IN (SELECT load FROM chosen WHERE status = 'loading') AND attempt = 0 GROUP BY load
        ) AS so_far USING load"""


def create_audit_view(database: Database, name: str) -> None:
    query = receipts(f"audit_table = {sql.value(name)}")
    database.run(f"CREATE VIEW IF NOT EXISTS {sql.name(name)} AS {query} SETTINGS join_use_nulls = 0")


def prepare(database: Database) -> str:
    """Creates what is missing, and gives the database's own id."""
    try:
        found = database.rows(f"SELECT version, id FROM {META} ORDER BY version DESC LIMIT 1")
    except QueryError as error:
        if error.code != UNKNOWN_TABLE:
            raise
        found = []
    if not found:
        _create(database)
        return prepare(database)
    if found[0]["version"] > VERSION:
        raise StreamsError(f"The database at {database.place} was written by a later version of streams. Upgrade")
    return str(found[0]["id"])


def _create(database: Database) -> None:
    for name, definition in {**_TABLES, META: "(version UInt32, id UUID) ENGINE = MergeTree ORDER BY version"}.items():
        database.run(f"CREATE TABLE IF NOT EXISTS {name} {definition} SETTINGS {DURABLE}")
    create_audit_view(database, AUDIT)
    database.run(
        f"INSERT INTO {META} SELECT {VERSION}, generateUUIDv4() WHERE (SELECT count() FROM {META}) = 0", lock=META
    )
