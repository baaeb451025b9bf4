"""Names and values as SQL. Users' text reaches a statement only through these."""

from collections.abc import Iterable
from typing import IO

import polars as pl
import pyarrow as pa
from clickhouse_connect.driver.binding import format_query_value

_PIECE_BYTES = 4 << 20


def name(identifier: str) -> str:
    # The driver's own function lets a name through unescaped if it looks quoted already.
    return "`" + identifier.replace("\\", "\\\\").replace("`", "\\`") + "`"


def names(identifiers: Iterable[str]) -> str:
    return ", ".join(map(name, identifiers))


def value(item: object) -> str:
    return str(format_query_value(item))


def values(items: Iterable[object]) -> str:
    """An array, for use with IN."""
    return f"[{', '.join(map(value, items))}]"


def structure(schema: pl.Schema) -> str:
    return ", ".join(f"{name(column)} {type_of(dtype)}" for column, dtype in schema.items())


def type_of(dtype: pl.DataType) -> str:
    """The ClickHouse type that holds a Polars column as it is."""
    if isinstance(dtype, pl.List):
        return f"Array({type_of(dtype.inner)})"  # type: ignore[arg-type]
    if isinstance(dtype, pl.Decimal):
        return f"Nullable(Decimal({dtype.precision}, {dtype.scale}))"
    if isinstance(dtype, pl.Datetime):
        return f"Nullable(DateTime64({3 * (1 + ['ms', 'us', 'ns'].index(dtype.time_unit))}, 'UTC'))"
    renamed = {"Boolean": "Bool", "Date": "Date32", "Binary": "String"}
    return f"Nullable({renamed.get(str(dtype), dtype)})"


def write_arrow(rows: pl.DataFrame, file: IO[bytes], compression: str | None = None) -> None:
    """The data of an insert. It is converted a chunk at a time, which keeps a large batch from being copied whole."""
    pieces = rows.iter_slices(max(int(rows.height * _PIECE_BYTES / max(rows.estimated_size(), 1)), 1))
    tables = (piece.to_arrow(compat_level=pl.CompatLevel.oldest()) for piece in pieces)
    schema = rows.clear().to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    with pa.ipc.new_stream(file, schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        for table in tables:
            writer.write_table(table.combine_chunks() if table.column(0).num_chunks > 2 else table)
