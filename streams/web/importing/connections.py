"""Named connections, for administrators. A secret goes in and never comes out."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query

from streams.model.names import unique
from streams.pipeline.drafts import remote
from streams.pipeline.remote import browsing
from streams.pipeline.remote.places import within
from streams.pipeline.remote.routing import name_for
from streams.routes import documents
from streams.routes.connections import Connection, Connections
from streams.web.access.grants import ForbiddenError, NotFoundError
from streams.web.dependencies import CurrentUser, Pipeline
from streams.web.importing.samples import described

_MOST_LISTED = 500
Changes = Annotated[
    dict[str, Any], Body(description="The keys to change. Null removes one, and `defaults` may be YAML text.")
]


def require_administrator(user: CurrentUser) -> None:
    if not user.is_admin:
        raise ForbiddenError("Only an administrator may use connections")


def saved_connection(name: str, sessions: Pipeline) -> Connection:
    if name not in (connections := Connections(sessions.catalog)).names():
        raise NotFoundError(f"There is no connection {name}")
    return connections.get(name)


router = APIRouter(prefix="/api/connections", tags=["connections"], dependencies=[Depends(require_administrator)])
Saved = Annotated[Connection, Depends(saved_connection)]


def _parsed(changes: dict[str, Any]) -> dict[str, Any]:
    text = changes.get("defaults")
    return changes | {"defaults": dict(documents.parse(text, "Route defaults"))} if isinstance(text, str) else changes


@router.get("")
def list_connections(sessions: Pipeline, search: str = "") -> list[dict[str, Any]]:
    """Those that have every word of `search` in their name, kind, URL or description."""
    return [{"name": name, **each.shown()} for name, each in Connections(sessions.catalog).search(search).items()]


@router.put("/{name}")
def save_connection(name: str, changes: Changes, sessions: Pipeline, new: bool = False) -> dict[str, Any]:
    """Makes or changes a connection, and stores its secrets encrypted. `new` refuses a name that is taken."""
    return {"name": name, **Connections(sessions.catalog).save(name, _parsed(changes), new).shown()}


@router.delete("/{name}", status_code=204, dependencies=[Depends(saved_connection)])
def delete_connection(name: str, sessions: Pipeline) -> None:
    """Refused while it is a route's source."""
    Connections(sessions.catalog).delete(name)


@router.post("/{name}/test")
def try_connection(name: str, changes: Changes, sessions: Pipeline) -> dict[str, str]:
    """Tries the connection as it would be with these changes, and saves nothing."""
    draft = Connections(sessions.catalog).draft(name, _parsed(changes))
    return {"detail": browsing.try_connection(sessions.catalog, name, draft)}


@router.get("/{name}/entries", dependencies=[Depends(saved_connection)])
def browse_connection(name: str, sessions: Pipeline, path: str = "", search: str = "") -> dict[str, Any]:
    """The first 500 folders, files or tables of one level, and how many there are."""
    found = browsing.browse(sessions.catalog, name, path, search)
    return {"entries": found[:_MOST_LISTED], "count": len(found)}


@router.post("/{name}/samples", status_code=201)
def add_remote_sample(
    name: str,
    connection: Saved,
    sessions: Pipeline,
    user: CurrentUser,
    path: Annotated[str, Query(description="A file, a folder or a table, as it follows the colon in a source.")] = "",
) -> list[dict[str, Any]]:
    """Keeps a sample for drafts. `options` are those that its route starts with."""
    catalog = sessions.catalog
    place = within(catalog, name, connection, path)
    (route,) = unique([name_for(place)], catalog.names())
    sample = remote.sample_of(catalog, user.name, place.address, route)
    options = {"source": place.address, **connection.defaults}
    shown = described(catalog, sample) | {"route": route, "options": options}
    # A table's sample is a Parquet file of ours, whose name and size would say nothing.
    return [shown | {"name": place.path, "size": 0, "isTable": True} if connection.is_database else shown]
