"""Routes, and the rows that they have loaded."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from streams.model.errors import RouteError, StreamsError
from streams.model.receipt import Receipt
from streams.pipeline.remote.runs import Timetable, run_route, timetable
from streams.pipeline.session import Session
from streams.store import browsing
from streams.store.browsing import Row, Totals
from streams.web.access.grants import ACTIONS, Action, allows, visible
from streams.web.access.masking import masked
from streams.web.access.sight import Sight
from streams.web.dependencies import Runnable, Seen, Viewable

router = APIRouter(prefix="/api/routes", tags=["routes"])
Limit = Annotated[int, Query(ge=1, le=1000)]


class Summary(BaseModel):
    name: str
    # What the user may do with it.
    may: list[Action]
    totals: Totals
    # Why it cannot be used. The fields below are empty then.
    mistakes: str = ""
    description: str = ""
    table: str = ""
    format: str = ""
    mode: str = ""
    version: str = ""
    columns: dict[str, str] = {}
    # Of a route that fetches its own input.
    schedule: str | None = None
    runs: Timetable | None = None


class Details(Summary):
    # For those who may edit it, with its secrets hidden.
    text: str | None


class Rows(BaseModel):
    # The table's names and types.
    columns: dict[str, str]
    rows: list[Row]


def summaries(sight: Sight, route: str | None = None) -> list[Summary]:
    totals: dict[str, Totals] = {}
    for session, routes in sight.databases(route).items():
        totals |= browsing.totals(session.store.database, routes)
    names = [route] if route else visible(sight.catalog, sight.user)
    return [_summary(sight, name, totals.get(name, Totals())) for name in names]


def _summary(sight: Sight, name: str, totals: Totals) -> Summary:
    may = [action for action in ACTIONS if allows(sight.catalog, sight.user, action, name)]
    try:
        file = sight.catalog.get(name)
    except RouteError as error:
        return Summary(name=name, may=may, totals=totals, mistakes=str(error))
    route = file.route
    return Summary(
        name=name,
        may=may,
        totals=totals,
        description=route.description or "",
        table=file.table,
        format=route.format or (route.detected and route.detected.format) or "",
        mode="window" if route.is_window else route.mode,
        version=file.version,
        columns={column.name: column.type for column in route.stored_columns},
        schedule=route.schedule,
        runs=timetable(sight.catalog, file) if route.source else None,
    )


def rows_of(session: Session, table: str, loads: list[int], line: int | None, limit: int) -> Rows:
    """Without the audit columns, nothing tells whose a row is, and none is given."""
    if (found := session.store.tables.describe(table)) is None:
        return Rows(columns={}, rows=[])
    rows = browsing.rows(session.store.database, found, loads, line, limit) if found.is_audited and loads else []
    return Rows(columns=found.own_types, rows=rows)


@router.get("")
def list_routes(sight: Seen, search: str = "") -> list[Summary]:
    """The routes that the user may view, or those with `search` in their name, description, table or columns."""
    words = search.casefold().split()
    return [
        route
        for route in summaries(sight)
        if all(
            word in " ".join([route.name, route.description, route.table, *route.columns]).casefold() for word in words
        )
    ]


@router.get("/{route}")
def get_route(file: Viewable, sight: Seen) -> Details:
    """One route, with its text for those who may edit it."""
    (summary,) = summaries(sight, file.name)
    return Details(**dict(summary), text=masked(file.text) if "edit" in summary.may else None)


@router.get("/{route}/rows")
def latest_rows(file: Viewable, sight: Seen, limit: Limit = 50) -> Rows:
    """The route's latest rows, the newest first, each with its load, file and line."""
    session = sight.session(file.name)
    loads = browsing.recent_loads(session.store.database, file.name, file.table)
    return rows_of(session, file.table, loads, None, limit)


@router.post("/{route}/run")
def run_now(file: Runnable, sight: Seen) -> list[Receipt]:
    """Fetch the route's source now, and wait for the receipts of what is new there."""
    if timetable(sight.session(file.name).catalog, file).running:
        raise StreamsError(f"Route {file.name} is running already")
    return [result.receipt for result in run_route(sight.sessions, file.name)]
