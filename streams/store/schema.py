"""The internal tables, and the audit view over them."""

from streams.model.errors import StreamsError
from streams.store import sql
from streams.store.database import Database

VERSION = 1
META, LOADS, TALLIES = "_streams_meta", "_streams_loads", "_streams_tallies"
DEAD_LETTERS, CLOSURES = "_streams_dead_letters", "_streams_closures"
# What the names of staging tables begin with.
STAGING = "_streams_staging_"
AUDIT = "dim_audit"
# Without these, a power cut can take back an insert that was acknowledged.
DURABLE = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"

_TABLES = {
    # A row for each change to a load. The highest revision holds.
    LOADS: """(
        load UInt64, file String, route String, table String, status LowCardinality(String),
        reason String, notices Array(String), route_reason String, route_version String, size UInt64, hash String,
        instance String, process_id String, started DateTime64(6, 'UTC'), finished Nullable(DateTime64(6, 'UTC')),
        revision UInt64, token String, plan String, identity String, head UInt32, modified_ns Int64,
        follows UInt64, last_row Nullable(UInt64), last_length UInt64, endless Bool,
        publishing Bool, keeps Array(UInt64), cleared Bool, audit_table String
    ) ENGINE = ReplacingMergeTree(revision) ORDER BY load""",
    TALLIES: """(
        load UInt64, attempt UInt64, number UInt64,
        loaded UInt64, rejected UInt64, skipped UInt64, proven Array(String), doubtful Array(String)
    ) ENGINE = ReplacingMergeTree ORDER BY (load, attempt, number)""",
    # A record that fails again stays one dead letter, with its latest cause.
    DEAD_LETTERS: """(
        load UInt64, row UInt64, attempt UInt64, line UInt64, column LowCardinality(String), value String,
        cause LowCardinality(String), message String, raw String, sealed Bool, route_version LowCardinality(String),
        at DateTime64(3, 'UTC') DEFAULT now64()
    ) ENGINE = ReplacingMergeTree(attempt) ORDER BY (load, row)""",
    # Dead letters that are no longer open. Of two outcomes the later in the enum holds, so stored rows always count.
    CLOSURES: """(
        load UInt64, row UInt64, outcome Enum8('discarded' = 1, 'skipped' = 2, 'found' = 3, 'loaded' = 4),
        loaded UInt64, skipped UInt64, rank UInt8 MATERIALIZED toInt8(outcome)
    ) ENGINE = ReplacingMergeTree(rank) ORDER BY (load, row)""",
    META: "(version UInt32, id UUID) ENGINE = MergeTree ORDER BY version",
}


def receipts(where: str) -> str:
    """A query for the receipts of the loads that meet the condition.

    The counts are the file's tallies and what has become of its dead letters since. Rows that are not in the table,
    because their load failed or was taken back, count as skipped.
    """
    return f"""
        WITH chosen AS (SELECT * FROM {LOADS} FINAL WHERE {where})
        SELECT load, file, route, table, status,
            toUInt64(greatest(sent_read + later_loaded + later_skipped - closed, 0)) AS read,
            if(status IN ('loading', 'done'), sent_loaded + later_loaded, 0) AS loaded,
            toUInt64(if(status IN ('undone', 'replaced'), 0, greatest(sent_rejected - closed, 0))) AS rejected,
            toUInt64(greatest(read - loaded - rejected, 0)) AS skipped,
            discarded, reason, notices, route_reason, route_version, size, hash, instance, process_id, started, finished
        FROM chosen
        LEFT JOIN (
            SELECT load, sum(loaded + rejected + skipped) AS sent_read, sum(loaded) AS sent_loaded,
                sum(rejected) AS sent_rejected
            FROM {TALLIES} FINAL WHERE load IN (SELECT load FROM chosen) AND attempt = 0 GROUP BY load
        ) AS sent USING load
        LEFT JOIN (
            SELECT load, count() AS closed, sum(loaded) AS later_loaded, sum(skipped) AS later_skipped,
                countIf(outcome = 'discarded') AS discarded
            FROM {CLOSURES} FINAL WHERE load IN (SELECT load FROM chosen) GROUP BY load
        ) AS later USING load"""


def create_audit_view(database: Database, name: str) -> None:
    query = receipts(f"audit_table = {sql.value(name)}")
    database.run(f"CREATE VIEW IF NOT EXISTS {sql.name(name)} AS {query} SETTINGS join_use_nulls = 0")


def prepare(database: Database) -> str:
    """Creates what is missing, and gives the database's own id."""
    # Asking first is cheaper than the error, for which ClickHouse looks through all its tables for a similar name.
    exists = database.run(f"EXISTS TABLE {META}") == b"1\n"
    found = database.rows(f"SELECT version, id FROM {META} ORDER BY version DESC LIMIT 1") if exists else []
    if not found:
        _create(database)
        return prepare(database)
    if found[0]["version"] > VERSION:
        raise StreamsError(f"The database at {database.place} was written by a later version of streams. Upgrade")
    return str(found[0]["id"])


def _create(database: Database) -> None:
    for name, definition in _TABLES.items():
        database.run(f"CREATE TABLE IF NOT EXISTS {name} {definition} SETTINGS {DURABLE}")
    create_audit_view(database, AUDIT)
    database.run(f"INSERT INTO {META} SELECT {VERSION}, generateUUIDv4() WHERE (SELECT count() FROM {META}) = 0", META)
