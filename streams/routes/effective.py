"""Spells out a route's shorthands as plain columns, so that the stages need know only those."""

from collections.abc import Iterable, Iterator, Mapping

from streams.formats.options import Dialect
from streams.model.names import match_key
from streams.routes import matching
from streams.routes.columns import SKIP_PREFIX, Column
from streams.routes.options import Detected, Route

AUDIT_SID, DATE_ID = "audit_sid", "date_id"


def is_named(column: Column, names: Iterable[str]) -> bool:
    return any(match_key(name) in (match_key(column.name), match_key(column.field)) for name in names)


def as_in_table(route: Route, types: Mapping[str, str]) -> Route:
    """The route with the table's columns, each as the route describes it if it does. Its others are left out."""
    by_key = {match_key(column.name): column for column in route.columns}
    kept = [
        own.model_copy(update={"name": name, "source": own.source or own.name})
        if (own := by_key.pop(match_key(name), None))
        else Column(name=name, type=type_)
        for name, type_ in types.items()
    ]
    return route.model_copy(update={"columns": (*kept, *map(_skipped, by_key.values()))})


def effective(route: Route, dialect: Dialect | None = None) -> Route:
    """For one file, if its dialect is given."""
    columns, own_sid = list(route.columns), []
    if dialect and dialect.fields:
        present = matching.match(route, dialect, dialect.fields)
        if route.use_columns_list_from_incoming_file:
            columns = [column for column in columns if column.expression or column.field in present]
        number = max(route.audit_sid_column_number or 0, 0)
        own_sid = [name for name, field in present.items() if field in dialect.fields[number - 1 : number]]
    columns = [*_with_audit_sid(columns, route, own_sid), *_path_columns(route)]
    columns = [_marked(column, route) for column in columns]
    if route.add_date_id:
        columns = [column for column in columns if column.name != DATE_ID]
        columns.append(Column(name=DATE_ID, type="Int32", expression='toInt(loadTime.format("yyyyMMdd"))'))
    # Fields stay known even where their column goes, so that none of them counts as new.
    known = Detected(fields=tuple(matching.known_fields(route)))
    return route.model_copy(update={"columns": tuple(columns), "detected": known})


def _path_columns(route: Route) -> Iterator[Column]:
    """A field of the file keeps its name. A generated column of that name is taken to stand for the parameter."""
    taken = {column.name: column for column in route.columns}
    for parameter, type_ in route.path_columns.items():
        name = f"path_{parameter}" if parameter in taken and not taken[parameter].expression else parameter
        if name not in taken:
            yield Column(name=name, type=type_, expression=f'groups["{parameter}"]')


def _with_audit_sid(columns: list[Column], route: Route, own_fields: list[str]) -> list[Column]:
    def is_own(column: Column) -> bool:
        return column.field in own_fields or (route.add_audit_sid and column.name == AUDIT_SID)

    if not any(map(is_own, columns)):
        return [*columns, Column(name=AUDIT_SID, type="Int64", expression="loadId")] if route.add_audit_sid else columns
    if route.keep_audit_sid:
        return columns
    return [column.model_copy(update={"expression": "loadId"}) if is_own(column) else column for column in columns]


def _skipped(column: Column) -> Column:
    return column.model_copy(update={"name": SKIP_PREFIX + column.name.removeprefix(SKIP_PREFIX)})


def _marked(column: Column, route: Route) -> Column:
    if is_named(column, route.obfuscate_columns) and not column.obfuscate:
        column = column.model_copy(update={"obfuscate": "hash"})
    return _skipped(column) if is_named(column, route.skip_columns) else column
