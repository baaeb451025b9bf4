"""The Import page, and the editor of a saved route."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from streams.formats.registry import FORMATS
from streams.model.errors import RouteError
from streams.pipeline.drafts.samples import HEAD_BYTES
from streams.routes import documents
from streams.web.access.grants import NotFoundError, allows
from streams.web.access.masking import masked
from streams.web.dependencies import CurrentUser, Pipeline
from streams.web.importing.samples import require_drafting
from streams.web.pages import render

router = APIRouter(include_in_schema=False)
_SETTINGS = {"formats": list(FORMATS), "headBytes": HEAD_BYTES}


@router.get("/import")
def import_page(request: Request, sessions: Pipeline, user: CurrentUser) -> HTMLResponse:
    require_drafting(sessions.catalog, user, None)
    return render(request, "importing/import.html", settings=_SETTINGS | {"mayRun": True})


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
    settings = _SETTINGS | {"mayRun": allows(catalog, user, "run", route), "saved": saved}
    return render(request, "importing/editor.html", name=route, tab="edit", settings=settings)
