"""The list of routes, and each route's own pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from streams.web.access.grants import may_create, visible
from streams.web.api import routes
from streams.web.console.loads import Listed
from streams.web.dependencies import Seen, Viewable
from streams.web.pages import render

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(sight: Seen) -> Response:
    is_new = may_create(sight.user) and not visible(sight.catalog, sight.user)
    return RedirectResponse("/import" if is_new else "/routes", 303)


@router.get("/routes")
def routes_page(request: Request, sight: Seen, search: str = "") -> Response:
    return render(request, "routes.html", routes=routes.list_routes(sight, search), search=search)


@router.get("/routes/{route}")
def route_page(request: Request, file: Viewable, sight: Seen) -> Response:
    shown = {"route": routes.get_route(file, sight), "table": routes.latest_rows(file, sight, 25)}
    return render(request, "route.html", name=file.name, tab="rows", **shown)


@router.get("/routes/{route}/history")
def history_page(request: Request, file: Viewable, listing: Listed) -> Response:
    return render(request, "route_history.html", name=file.name, tab="history", **listing.of(file.name))
