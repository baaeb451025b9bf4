"""Makes a route's table ready, and finds the types that values are checked against."""

from streams.model.errors import FileError, RouteError
from streams.model.names import AUDIT_COLUMNS
from streams.routes.catalog import RouteFile
from streams.store import tables
from streams.store.store import Store
from streams.store.tables import Table
from streams.values.types import parse_type


def declared_types(file: RouteFile) -> dict[str, str]:
    return {column.name: str(column.column_type) for column in file.route.columns}


def ready(store: Store, file: RouteFile) -> Table:
    """The table, created or extended so that it has each of the route's columns."""
    declared = declared_types(file)
    table = store.tables.describe(file.table)
    if table is None:
        store.tables.create(tables.definition(file.table, declared))
    elif not set(AUDIT_COLUMNS) <= set(table.types):
        raise FileError(
            f"table {file.table} lacks the audit columns {', '.join(AUDIT_COLUMNS)}. Choose another --table"
        )
    elif missing := {name: type_ for name, type_ in declared.items() if name not in table.types}:
        store.tables.add_columns(file.table, missing)
    else:
        return table
    return ready(store, file)


def real_types(file: RouteFile, table: Table) -> dict[str, str]:
    types = {}
    for column in file.route.columns:
        try:
            type_ = parse_type(table.types[column.name])
        except ValueError:
            raise RouteError(
                f"{file.path}: column {column.name} of table {table.name} is {table.types[column.name]}, "
                "which cannot be loaded from text. Leave it out of the route"
            ) from None
        types[column.name] = str(type_.or_null() if column.name in table.with_default else type_)
    return types
