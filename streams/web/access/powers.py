"""What a route's text may say when it does not come from an administrator.

This is a list of what is allowed, so an option that is added later is for administrators until it is named here.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from streams.formats.options import ReadOptions
from streams.model.errors import RouteError
from streams.pipeline.session import Sessions
from streams.routes import documents
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.columns import Column
from streams.routes.effective import is_named
from streams.routes.layers import from_text, key_of, suggestion
from streams.routes.options import Route
from streams.routes.options.web import AccessOptions
from streams.values.options import ValueOptions
from streams.values.types import parse_type
from streams.web.access.accounts import User
from streams.web.access.grants import ForbiddenError, require_drafting
from streams.web.access.masking import unmasked
from streams.web.outages import answering

# How a file is read and typed reaches nothing but the route's own rows. Sizes of chunks and pages cost the server.
_OPEN = {
    *ReadOptions.model_fields.keys() - {"chunk_bytes", "chunk_records", "max_html_bytes"},
    *ValueOptions.model_fields,
    *("version", "description", "detected", "columns", "filter", "checks", "custom_args"),
    *("infer_types", "clean_names", "lines_to_analyze", "string_min_size"),
    *("skip_columns", "obfuscate_columns", "on_new_column", "add_date_id", "use_columns_list_from_incoming_file"),
    *("mode", "keep_loads", "keep_for", "allow_empty", "on_resend", "max_rejects"),
}
_OPEN_IN_COLUMN = {
    *ValueOptions.model_fields,
    *("name", "type", "source", "path", "size", "required", "default", "generated", "expression", "obfuscate"),
}


def beyond(saved: str, text: str) -> list[str]:
    """What only an administrator may change, of all that `text` changes in a route. Empty `saved` is a new route.

    The texts are compared as written, since building a route may already read what its values point to. References
    to variables, Vault and encrypted values are resolved only in options that are not listed here.
    """
    old, new = _settings(saved), _settings(text)
    # Whoever makes a route says who shares it.
    allowed = _OPEN if saved else _OPEN | AccessOptions.model_fields.keys()
    found: list[str] = []
    for name in {**old, **new}:
        if name in old and name in new and old[name] == new[name]:
            continue
        if name not in Route.model_fields:
            raise RouteError(f"unknown key {name!r}.{suggestion(name, map(key_of, allowed))}")
        if name == "columns":
            found += _beyond_in_columns(_columns(old), _columns(new))
        # A table for each sheet makes further routes and tables.
        elif name not in allowed or (name, new.get(name)) == ("sheets", "each"):
            found.append(key_of(name))
    return found


def _settings(text: str) -> dict[str, Any]:
    return {name: setting.value for name, setting in from_text(text, "the route").items()}


def _columns(settings: dict[str, Any]) -> list[Column]:
    """Without those that are malformed, for which the route is refused anyway."""
    columns, given = [], settings.get("columns")
    for column in given if isinstance(given, Iterable) else ():
        with suppress(ValidationError):
            columns.append(Column.model_validate(column))
    return columns


def _beyond_in_columns(old: list[Column], new: list[Column]) -> Iterator[str]:
    known_types = {column.type for column in old}
    for column in new:
        if column not in old:
            yield from (f"the {key} of column {column.name}" for key in column.model_fields_set - _OPEN_IN_COLUMN)
        # What is within these brackets goes to ClickHouse as it is.
        if column.type not in known_types and re.search(r"\b(?:JSON|Map|Tuple)\(", column.type):
            yield f"the type of column {column.name}"


def checked_route(sessions: Sessions, user: User, name: str, text: str) -> RouteFile:
    """The route that the text would give, if the user may save it under that name. Nothing is saved."""
    catalog = sessions.catalog
    path = catalog.path_of(name)
    require_drafting(catalog, user, name if path.exists() else None)
    saved = documents.read_text(path)
    text = unmasked(text, saved)
    if user.is_admin:
        return catalog.build(name, text)
    if closed := beyond(saved, text):
        raise ForbiddenError(f"Only an administrator may set or change {', '.join(closed)}")
    file = catalog.build(name, text if saved else _with_grants(user, text))
    if saved:
        check_spares_others(sessions, catalog.get(name), file)
    else:
        _check_table_is_free(sessions, file)
    return file


def _with_grants(user: User, text: str) -> str:
    """Whoever makes a route may edit and run it, unless its text says who may."""
    document = documents.parse(text, "the route")
    missing = [name for name in ("can_run", "can_edit") if name not in _settings(text)]
    for name in missing:
        document.insert(min(1, len(document)), key_of(name), [user.name])
    return documents.dump(document, like=text) if missing else text


def check_spares_others(sessions: Sessions, old: RouteFile, new: RouteFile) -> None:
    """Replacing a table, or retyping a column of it, also changes the rows there that are not this route's."""
    replaces = new.route.mode == "replace" != old.route.mode
    retyped = {name: type_ for name, type_, _ in _typed(new.route) - _typed(old.route)}
    if not (replaces or retyped):
        return
    store = answering(sessions.of(new.route)).store
    table = store.tables.describe(new.table)
    is_theirs = table is not None and not table.is_ours
    # Someone else's table keeps its types.
    kept = table.own_types if table and table.is_ours else {}
    changes = ["set mode replace"] * replaces + [
        f"retype column {name}"
        for name in sorted(retyped.keys() & kept)
        if retyped[name] != parse_type(kept[name]).name
    ]
    if changes and (
        is_theirs
        or _is_shared(sessions.catalog, new)
        or any(entry.route != new.name for entry in store.ledger.live(new.table))
    ):
        raise ForbiddenError(f"Table {new.table} is not this route's alone, so only an administrator may {changes[0]}")


def _typed(route: Route) -> set[tuple[str, str, str | None]]:
    """Each column's name and type, with the expression that may decide its type."""
    return {
        (c.name, "String" if is_named(c, route.obfuscate_columns) else c.stored_type.name, c.expression)
        for c in route.stored_columns
    }


def _is_shared(catalog: Catalog, file: RouteFile) -> bool:
    for other in set(catalog.names()) - {file.name}:
        with suppress(RouteError):
            if file.table in (catalog.get(other).table, catalog.get(other).route.audit_table_name):
                return True
    return False


def _check_table_is_free(sessions: Sessions, file: RouteFile) -> None:
    """A new route's name is also its table's, and must not lead to rows or receipts that exist."""
    if not re.fullmatch(r"[^\W_]\w{0,99}", file.name):
        raise RouteError(f"{file.name!r} cannot be a new route's name. Use letters, digits and _")
    store = answering(sessions.of(file.route)).store
    if (
        store.tables.describe(file.table)
        or file.table == file.route.audit_table_name
        or _is_shared(sessions.catalog, file)
        or store.ledger.receipts(route=file.name)
    ):
        raise ForbiddenError(f"The name {file.name} is taken by a table or an earlier route. Choose another")
