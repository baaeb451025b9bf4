"""The open dead letters by cause, each group with the change to its route that would mend it."""

import difflib
from dataclasses import dataclass, replace
from typing import Any

from streams.infer.fixes import Fix, suggest
from streams.model.causes import Cause
from streams.model.errors import RouteError
from streams.pipeline.letters import replaying
from streams.pipeline.session import Session
from streams.routes import documents
from streams.routes.catalog import RouteFile
from streams.store.dead_letters import Selection

_VALUES_TRIED = 50_000
_BY_CAUSE = {
    Cause.UNDECODABLE: "set the route's charset, such as cp1252",
    Cause.NEW_COLUMN: "give the field a column in the route, or set onNewColumn",
    Cause.INTERNAL: "replay them, and report the fault if it comes back",
    Cause.EXPRESSION: "mend the expression, or correct the records (`streams dlq export`)",
}


@dataclass(frozen=True)
class Group:
    route: str
    column: str
    cause: str
    count: int
    # Of the first letter.
    file: str
    line: int
    message: str
    samples: list[str]
    fix: str
    # What the fix would set in the column. Empty where a person has to choose.
    changes: dict[str, Any]


def groups(session: Session, selection: Selection) -> list[Group]:
    store, found = session.store, []
    for name in {entry.route for entry in replaying.open_loads(store, selection)}:
        if file := _route(session, name):
            replaying.expire(store, name, file.route)
    for group in store.dead_letters.groups(selection):
        own = replace(selection, route=group["route"], column=group["column"], cause=group["cause"])
        values, file = store.dead_letters.values(own, _VALUES_TRIED), _route(session, group["route"])
        column = next((c for c in file.route.columns if c.name == group["column"]), None) if file else None
        fix = suggest(column, file.route.value_options(column), group["cause"], values) if file and column else None
        if (
            fix
            and file
            and "type" in fix.changes
            and (table := store.tables.describe(file.table))
            and not table.is_ours
        ):
            fix = Fix(f"{fix.advice}. Table {table.name} is not streams' own, so alter the column there yourself", {})
        fix = fix or Fix(_BY_CAUSE.get(group["cause"], "correct the records (`streams dlq export`)"), {})
        found.append(Group(**group, samples=values["value"].head(3).to_list(), fix=fix.advice, changes=fix.changes))
    return found


def _route(session: Session, name: str) -> RouteFile | None:
    """None while the route has a mistake, which must not keep anyone from seeing its dead letters."""
    try:
        return session.catalog.get(name)
    except RouteError:
        return None


def fix_routes(session: Session, selection: Selection, save: bool) -> list[tuple[RouteFile, RouteFile]]:
    """Each route before and after its suggested fixes."""
    fixes: dict[str, dict[str, Group]] = {}
    for group in groups(session, selection):
        if group.changes:
            # One fix a column at a time: a second was worked out for the column as it was.
            fixes.setdefault(group.route, {}).setdefault(group.column, group)
    catalog, changes = session.catalog, []
    for name, by_column in fixes.items():
        with catalog.locked(f"route {name}"):
            text = (old := catalog.get(name)).text
            for column, group in by_column.items():
                text = documents.with_column_changed(text, column, group.changes)
            changes.append((old, new := catalog.build(name, text)))
            if save:
                catalog.save(new)
    return changes


def diff(old: str, new: str, name: str) -> list[str]:
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm=""))
