"""MySQL and MariaDB, whose replies need some care."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from streams.pipeline.remote.databases.columns import Column
from streams.pipeline.remote.databases.database import Database, everything

# The protocol's codes for these types.
_FLOAT, _TIMESTAMP = 4, 7
_BY_CODE = {_FLOAT: pa.float32(), _TIMESTAMP: pa.timestamp("us", "UTC")}


class MySQL(Database):
    def columns(self, relation: Any) -> list[Column]:
        with closing(self.connection.execute(everything(relation).limit(0))) as result:
            codes = [described[1] for described in result.cursor.description]
        return [
            Column(column.name, [_BY_CODE[code]]) if code in _BY_CODE else column
            for column, code in zip(super().columns(relation), codes, strict=True)
        ]

    def batches(self, query: Any, columns: list[Column]) -> Iterator[list[Any]]:
        # A FLOAT is sent rounded to six digits, unless it is made a DOUBLE first.
        exact: list[Any] = [
            sa.column(own.name) * sa.literal_column("1e0") if own.type == pa.float32() else sa.column(own.name)
            for own in columns
        ]
        driver: Any = self.connection.connection.driver_connection
        try:
            yield from super().batches(query.with_only_columns(*exact), columns)
        except sa.exc.DBAPIError:
            # Otherwise PyMySQL tries to read on from the dead connection, and prints a traceback.
            if driver._result:
                driver._result.unbuffered_active = False
            raise
