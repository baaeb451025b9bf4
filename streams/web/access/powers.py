"""What a route's text may say when it does not come from an administrator.

This is a list of what is allowed, so an option that is added later is for administrators until it is named here.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from streams.formats.options import ReadOptions
from streams.model.errors import RouteError
from streams.pipeline.session import Sessions
from streams.routes import documents
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.columns import Column
from streams.routes.layers import key_of, spellings, suggestion
from streams.routes.options import Detected, Route
from streams.routes.options.web import AccessOptions
from streams.values.options import ValueOptions
from streams.values.types import parse_type
from streams.web.access.accounts import User
from streams.web.access.grants import ForbiddenError, may_create, require
from streams.web.access.masking import unmasked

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
# In an expression, ${...} reads a field. Anywhere else it may one day read the environment.
_EXPRESSIONS = {"expression", "filter", "checks"}
_REFERENCE = re.compile(r"\$\{|^(?:vault|enc|env):")


def beyond(saved: str, text: str) -> list[str]:
    """What only an administrator may change, of all that `text` changes in a route. Empty `saved` is a new route.

    The texts are compared as written, since building a route may already read what its values point to.
    """
    old, new = (_named(Route, documents.parse(each, "the route")) for each in (saved, text))
    # Whoever makes a route says who shares it.
    allowed = _OPEN if saved else _OPEN | AccessOptions.model_fields.keys()
    found = []
    for name in {**old, **new}:
        if old.get(name) == new.get(name):
            continue
        if name not in Route.model_fields:
            raise RouteError(f"unknown key {name!r}.{suggestion(name, map(key_of, allowed))}")
        if name == "columns":
            found += _beyond_in_columns(old.get(name), new.get(name))
        elif name not in allowed or _reaches_out(name, new.get(name)):
            found.append(key_of(name))
    return found


def _named(model: type[BaseModel], document: Mapping[Any, Any]) -> dict[str, Any]:
    """By the options' own names, however they are spelled."""
    names = {key: name for name, field in model.model_fields.items() for key in spellings(name, field)}
    return {names.get(key, str(key)): value for key, value in document.items() if value is not None}


def _reaches_out(name: str, value: Any) -> bool:
    if isinstance(value, Mapping):
        inner = _named(Detected, value) if name == "detected" else value
        return any(_reaches_out(key if name == "detected" else name, item) for key, item in inner.items())
    if isinstance(value, list):
        return any(_reaches_out(name, item) for item in value)
    # A sheet a table makes further routes and tables.
    return (name, value) == ("sheets", "each") or (name not in _EXPRESSIONS and bool(_REFERENCE.search(str(value))))


def _beyond_in_columns(old: Any, new: Any) -> Iterator[str]:
    for column in new if isinstance(new, list) else ():
        if isinstance(column, Mapping) and column not in (old or ()):
            for name, value in _named(Column, column).items():
                closed = name in Column.model_fields and name not in _OPEN_IN_COLUMN
                if closed or _reaches_out(name, value) or (name == "type" and _holds_sql(str(value))):
                    yield f"the {name} of column {column.get('name')}"


def _holds_sql(type_: str) -> bool:
    """What is within the brackets of JSON, Map and Tuple goes to ClickHouse as it is."""
    with suppress(ValueError):
        return bool(re.search(r"\b(?:JSON|Map|Tuple)\(", parse_type(type_).name))
    return False


def checked_route(sessions: Sessions, user: User, name: str, text: str) -> RouteFile:
    """The route that the text would give, if the user may save it under that name. Nothing is saved."""
    catalog = sessions.catalog
    if saved := documents.read_text(catalog.path_of(name)):
        require(catalog, user, "edit", name)
    elif not may_create(user):
        raise ForbiddenError("You may not make routes. An administrator can give you the role creator")
    text = unmasked(text, saved)
    if user.is_admin:
        return catalog.build(name, text)
    if closed := beyond(saved, text):
        raise ForbiddenError(f"Only an administrator may set or change {', '.join(closed)}")
    file = catalog.build(name, text if saved else _with_grants(user, text))
    if not saved:
        _check_table_is_free(sessions, file)
    elif file.route.mode == "replace" != catalog.get(name).route.mode and _is_shared(catalog, file):
        raise ForbiddenError(f"Other routes load table {file.table} too, so only an administrator may set mode replace")
    return file


def _with_grants(user: User, text: str) -> str:
    """Whoever makes a route may edit and run it, unless its text says who may."""
    document = documents.parse(text, "the route")
    missing = [name for name in ("can_run", "can_edit") if name not in _named(Route, document)]
    for name in missing:
        document.insert(min(1, len(document)), key_of(name), [user.name])
    return documents.dump(document, like=text) if missing else text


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
    store = sessions.of(file.route).store
    if (
        store.tables.describe(file.table)
        or file.table == file.route.audit_table_name
        or _is_shared(sessions.catalog, file)
        or store.ledger.receipts(route=file.name)
    ):
        raise ForbiddenError(f"The name {file.name} is taken by a table or an earlier route. Choose another")
