"""What `streams infer` and `streams preview` do, and saving a route's text."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from streams.ingest.sources import Source
from streams.model.errors import RouteError
from streams.pipeline.drafts import saving
from streams.pipeline.drafts.samples import Sample, Samples
from streams.pipeline.loads.preview import completed, preview
from streams.pipeline.loads.routing import Routed
from streams.pipeline.session import Sessions
from streams.routes import documents
from streams.web.access.accounts import User
from streams.web.access.grants import require_drafting
from streams.web.access.masking import masked
from streams.web.access.powers import checked_route
from streams.web.dependencies import CurrentUser, Pipeline
from streams.web.importing.samples import FileName, free_name, received

router = APIRouter(prefix="/api", tags=["routes"])
Shown = Callable[[Source, Routed], dict[str, Any]]


class RouteText(BaseModel):
    text: str
    # If given, the route is saved only if this is still its version.
    version: str | None = None


@router.put("/routes/{route}")
def save_route(route: str, given: RouteText, sessions: Pipeline, user: CurrentUser) -> dict[str, str]:
    """Makes or replaces a route, from its YAML text."""
    catalog = sessions.catalog
    saved = documents.read_text(catalog.path_of(route))
    file = checked_route(sessions, user, route, given.text)
    if not file.text.strip():
        raise RouteError("The route's text is empty. Give at least `version: 1`")
    saving.write(catalog, file, given.version or (documents.version_of(saved) if route in catalog.names() else None))
    return {"route": route, "version": file.version, "text": masked(file.text)}


@router.post("/infer")
async def infer_route(
    request: Request, sessions: Pipeline, user: CurrentUser, name: FileName, route: str | None = None
) -> list[dict[str, Any]]:
    """The route that each file in the body would be loaded with: a new one, or `route` extended. Nothing is saved."""
    return await _each_file(request, sessions, user, name, route, lambda _, routed: _inferred(routed))


@router.post("/preview")
async def preview_file(
    request: Request,
    sessions: Pipeline,
    user: CurrentUser,
    name: FileName,
    route: str | None = None,
    rows: Annotated[int, Query(ge=0, le=1_000)] = 20,
) -> list[dict[str, Any]]:
    """The first typed rows and rejects of each file in the body. Nothing is stored."""
    return await _each_file(request, sessions, user, name, route, lambda *found: preview(*found).as_json(rows))


def _inferred(routed: Routed) -> dict[str, Any]:
    return {"route": routed.file.name, "text": masked(routed.file.text)}


async def _each_file(
    request: Request, sessions: Sessions, user: User, name: str, route: str | None, shown: Shown
) -> list[dict[str, Any]]:
    catalog, samples = sessions.catalog, Samples(sessions.catalog)

    def work(sample: Sample) -> list[dict[str, Any]]:
        with samples.whole(sample) as sources:
            # A file's name must not lead to a route that the user may not see.
            found = (
                pair for own in sources for pair in completed(sessions, own, route or free_name(catalog, own.name))
            )
            return [
                {"file": source.file, **shown(source, routed), "notices": [*routed.dialect.notices, *routed.notices]}
                for source, routed in found
            ]

    await run_in_threadpool(require_drafting, catalog, user, route)
    async with received(request, catalog, user, name) as sample:
        results = await run_in_threadpool(work, sample)
    samples.remove(sample)
    return results
