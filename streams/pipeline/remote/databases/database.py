"""What streams asks of a source database, in the way that any SQLAlchemy dialect can answer."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.types import NullType

from streams.model.errors import FileError
from streams.pipeline.remote.databases.columns import ANY_INTEGER, Column, decimals

BATCH_ROWS = 20_000
_OWN_SCHEMAS = {"information_schema", "pg_catalog", "pg_internal", "performance_schema", "mysql", "sys"}


class Database:
    """Its methods raise the driver's errors, which `connected` explains."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def schemas(self) -> list[str]:
        """Those beside the usual one."""
        inspector = sa.inspect(self.connection)
        return sorted(set(inspector.get_schema_names()) - _OWN_SCHEMAS - {inspector.default_schema_name, "main"})

    def tables(self, schema: str | None) -> list[str]:
        """Views too."""
        inspector = sa.inspect(self.connection)
        return sorted({*inspector.get_table_names(schema), *inspector.get_view_names(schema)})

    def relation(self, table: str, sql: str | None) -> Any:
        """What to select from. Within a subquery, only one query is valid SQL."""
        if sql:
            # SQLAlchemy would take :name for a parameter, even within quotes.
            literal = re.sub(r"(?<![:\w$\\]):(?=[\w$]+(?![:\w$]))", r"\\:", sql.strip().rstrip(";"))
            if ";" in literal and self.connection.dialect.name == "redshift":
                # Its driver takes several statements, of which one could end the read-only transaction.
                raise FileError("its sql has a semicolon. Give one query, with CHR(59) for a semicolon in a text")
            return sa.text(f"({literal}\n) AS q")
        schema, _, name = table.rpartition(".")
        if not sa.inspect(self.connection).has_table(name, schema or None):
            raise FileError(f"there is no table or view {table}. `streams connections browse` lists them")
        return sa.table(name, schema=schema or None)

    def columns(self, relation: Any) -> list[Column]:
        if isinstance(relation, sa.TableClause):
            declared = sa.inspect(self.connection).get_columns(relation.name, relation.schema)
            return [Column(each["name"], self._types(each["type"])) for each in declared]
        with closing(self.connection.execute(everything(relation).limit(0))) as result:
            return [Column(name, None) for name in result.keys()]  # noqa: SIM118

    def highest(self, relation: Any, column: str, after: object) -> object:
        """None if no row is past `after`."""
        query: Any = sa.select(sa.func.max(sa.column(column))).select_from(relation)
        return self.connection.scalar(query if after is None else query.where(sa.column(column) > untyped(after)))

    def batches(self, query: Any, columns: list[Column]) -> Iterator[list[Any]]:
        """An array for each column, a batch at a time. A column's type may change from one to the next."""
        with closing(self.connection.execute(query, execution_options={"stream_results": True})) as result:
            for rows in result.partitions(BATCH_ROWS):
                yield [column.of_objects(own) for column, own in zip(columns, zip(*rows, strict=True), strict=True)]

    def _types(self, declared: Any) -> list[Any] | None:
        """None leaves it to the values."""
        if isinstance(declared, sa.Boolean):
            return [pa.bool_(), *ANY_INTEGER]
        if isinstance(declared, sa.Integer):
            return [pa.uint64()] if getattr(declared, "unsigned", False) else [pa.int64(), pa.float64()]
        if isinstance(declared, sa.Float):
            return [pa.float64()]
        if isinstance(declared, sa.Numeric):
            return decimals(declared.precision, declared.scale)
        if isinstance(declared, sa.DateTime):
            return [pa.timestamp("us", "UTC" if declared.timezone else None)]
        return [pa.date32()] if isinstance(declared, sa.Date) else None


def everything(relation: Any) -> Any:
    return sa.select(sa.text("*")).select_from(relation)


def untyped(value: object) -> Any:
    """A parameter that reaches the database as it is, and that the database compares by the column's own rules."""
    return sa.bindparam(None, value, NullType())
