"""ClickHouse: all SQL, and the embedded database."""
