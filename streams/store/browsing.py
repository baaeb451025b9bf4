"""Bounded looks at receipts and rows, for the API and the console. `routes` of None stands for all of them."""

from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic import BaseModel

from streams.model.receipt import Receipt, Status
from streams.store import sql
from streams.store.database import Database
from streams.store.schema import LOADS, receipts
from streams.store.tables import Table

Routes = Collection[str] | None
# A route's latest rows are looked for in this many of its loads.
_RECENT_LOADS = 100


class Totals(BaseModel):
    """Of all of a route's loads."""

    loads: int = 0
    loaded: int = 0
    rejected: int = 0
    last_started: datetime | None = None
    last_status: Status | None = None


class Period(BaseModel):
    """Of the loads that began in it."""

    start: datetime
    loaded: int = 0
    rejected: int = 0


class Row(BaseModel):
    load: int
    file: str
    line: int
    # As text, so that no digit is lost on the way.
    cells: list[str | None]


def _of(routes: Routes) -> str:
    return "1" if routes is None else f"route IN {sql.values(routes)}" if routes else "0"


def _listed(routes: Routes) -> str:
    return f"audit_table != '' AND {_of(routes)}"


def latest(database: Database, routes: Routes, status: Status | None, before: int | None, limit: int) -> list[Receipt]:
    where = _listed(routes) + f" AND load < {before}" * bool(before) + f" AND status = '{status}'" * bool(status)
    chosen = f"load IN (SELECT load FROM {LOADS} FINAL WHERE {where} ORDER BY load DESC LIMIT {limit})"
    return list(map(Receipt.model_validate, database.rows(f"{receipts(chosen)} ORDER BY load DESC")))


def totals(database: Database, routes: Routes) -> dict[str, Totals]:
    rows = database.rows(
        "SELECT route, count() AS loads, sum(loaded) AS loaded, sumIf(rejected, status != 'failed') AS rejected, "
        "max(started) AS last_started, argMax(status, load) AS last_status "
        f"FROM ({receipts(_of(routes))}) GROUP BY route"
    )
    return {row["route"]: Totals.model_validate(row) for row in rows}


def periods(database: Database, routes: Routes, since: datetime, seconds: int) -> list[Period]:
    where = f"{_listed(routes)} AND started >= toDateTime({since.timestamp():.0f})"
    rows = database.rows(
        f"SELECT intDiv(toUnixTimestamp(started), {seconds}) * {seconds} AS start, sum(loaded) AS loaded, "
        f"sum(rejected) AS rejected FROM ({receipts(where)}) GROUP BY start"
    )
    return list(map(Period.model_validate, rows))


def recent_loads(database: Database, route: str, table: str) -> list[int]:
    """Other routes may load the same table, and their rows are not this one's to show."""
    where = f"route = {sql.value(route)} AND table = {sql.value(table)} AND status IN ('loading', 'done')"
    query = f"SELECT load FROM {LOADS} FINAL WHERE {where} ORDER BY endless DESC, load DESC LIMIT {_RECENT_LOADS}"
    return [row["load"] for row in database.rows(query)]


def rows(database: Database, table: Table, loads: Sequence[int], line: int | None, limit: int) -> list[Row]:
    """The last rows of these loads, the newest first, or else those from a line on."""
    texts = (f"toString({sql.name(column)})" for column in table.own_types)
    # Bytes that are no text are shown in hex, as a preview shows them.
    cells = ", ".join(f"if(isValidUTF8({text}), {text}, lower(hex({text})))" for text in texts)
    order = "ORDER BY _load DESC, _row DESC" if line is None else f"AND _line >= {line} ORDER BY _load, _row"
    found = database.rows(
        f"SELECT _load, _line, [{cells}] AS _streams_cells FROM {sql.name(table.name)} "
        f"WHERE _load IN {sql.values(loads)} {order} LIMIT {limit}"
    )
    named = database.rows(f"SELECT DISTINCT load, file FROM {LOADS} WHERE load IN {sql.values(loads)}")
    files = {row["load"]: row["file"] for row in named}
    return [Row(load=r["_load"], file=files[r["_load"]], line=r["_line"], cells=r["_streams_cells"]) for r in found]


def reach(database: Database, table: str, load: int) -> int:
    """How far into its file a load's stored rows go."""
    return int(database.rows(f"SELECT max(_row) AS row FROM {sql.name(table)} WHERE _load = {load}")[0]["row"])


def has_loaded(database: Database, paths: Collection[str]) -> bool:
    """Whether a load of any of these has begun."""
    return bool(database.rows(f"SELECT 1 FROM {LOADS} WHERE JSONExtractString(plan, 'path') IN {sql.values(paths)}"))
