"""The Import page, the editor of a saved route, and the pages of connections."""

from typing import Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse

from streams.formats.registry import FORMATS
from streams.model.errors import RouteError
from streams.pipeline.drafts.samples import HEAD_BYTES
from streams.routes import documents
from streams.web.access.accounts import User
from streams.web.access.grants import NotFoundError, allows, require_drafting
from streams.web.access.masking import masked
from streams.web.dependencies import CurrentUser, Pipeline
from streams.web.importing.connections import Saved, require_administrator
from streams.web.pages import render

router = APIRouter(include_in_schema=False)
_FOR_ADMINISTRATORS = [Depends(require_administrator)]


def _settings(user: User, may_run: bool) -> dict[str, Any]:
    return {"formats": list(FORMATS), "headBytes": HEAD_BYTES, "isAdmin": user.is_admin, "mayRun": may_run}


@router.get("/import")
def import_page(request: Request, sessions: Pipeline, user: CurrentUser) -> HTMLResponse:
    require_drafting(sessions.catalog, user, None)
    return render(request, "importing/import.html", settings=_settings(user, may_run=True))


@router.get("/routes/{route}/edit")
def editor_page(request: Request, route: str, sessions: Pipeline, user: CurrentUser) -> HTMLResponse:
    """It opens a route that has mistakes too, since this is where they are mended."""
    catalog = sessions.catalog
    require_drafting(catalog, user, route)
    if route not in catalog.names():
        raise NotFoundError(f"There is no route {route}")
    text = documents.read_text(catalog.path_of(route))
    try:
        saved = {"name": route, "text": masked(text) or "version: 1\n", "version": documents.version_of(text)}
    except RouteError as error:
        raise RouteError(f"{error}. Its secrets cannot be hidden until then, so mend the file on the server") from None
    settings = _settings(user, allows(catalog, user, "run", route)) | {"saved": saved}
    return render(request, "importing/editor.html", name=route, tab="edit", settings=settings)


@router.get("/connections", dependencies=_FOR_ADMINISTRATORS)
def connections_page(request: Request) -> HTMLResponse:
    return render(request, "importing/connections.html")


@router.get("/connections/{name}", dependencies=_FOR_ADMINISTRATORS)
def browse_page(request: Request, name: str, connection: Saved) -> HTMLResponse:
    return render(request, "importing/browse.html", name=name, connection=connection.shown())
