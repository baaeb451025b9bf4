"""Puts the API and the console together."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from streams.pipeline.session import Sessions
from streams.pipeline.uploads.inbox import Inbox
from streams.web import api, console, importing
from streams.web.access.guard import Guard
from streams.web.errors import REFUSED, refusal


def create_app(sessions: Sessions, inbox: Inbox) -> FastAPI:
    app = FastAPI(
        title="streams",
        summary="Gets files and log lines into ClickHouse, and accounts for every record.",
        version=version("streams"),
        # FastAPI's own pages come from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.sessions, app.state.inbox = sessions, inbox
    for kind in REFUSED:
        app.add_exception_handler(kind, refusal)
    app.add_middleware(Guard, catalog=sessions.catalog)
    app.mount("/static", StaticFiles(packages=[("streams.web", "static")]))
    # The guard checks the token. This puts it into the description.
    described = [Depends(HTTPBearer(auto_error=False))]
    for router in (*importing.ROUTERS, *api.ROUTERS, *console.ROUTERS):
        app.include_router(router, dependencies=described)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the instance runs, and needs no token."""
        return {"status": "ok"}

    return app
