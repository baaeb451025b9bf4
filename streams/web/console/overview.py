"""The three stages at a glance."""

from fastapi import APIRouter, Request, Response

from streams.web.api.status import get_status
from streams.web.console.loads import progress
from streams.web.dependencies import Seen
from streams.web.pages import render

router = APIRouter(include_in_schema=False)


@router.get("/overview")
def overview_page(request: Request, sight: Seen) -> Response:
    state, over_kafka = get_status(sight), bool(sight.catalog.defaults().kafka)
    return render(request, "overview.html", state=state, progress=progress(sight, state.loads), over_kafka=over_kafka)
