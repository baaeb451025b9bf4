"""Gets files and log lines into ClickHouse, and accounts for every record."""
