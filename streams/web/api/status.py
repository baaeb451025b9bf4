"""The state of the pipeline, and of the caller."""

from fastapi import APIRouter

from streams.pipeline.monitoring.status import Status, status
from streams.web.access.accounts import User
from streams.web.access.grants import visible
from streams.web.dependencies import CurrentUser, Seen

router = APIRouter(prefix="/api", tags=["status"])


@router.get("/status")
def get_status(sight: Seen) -> Status:
    """The three stages with members, lag and rate, and the loads and dead letters of routes that the user may view."""
    found = status(sight.sessions.of())
    if not sight.user.is_admin:
        routes = set(visible(sight.catalog, sight.user))
        found.loads = [receipt for receipt in found.loads if receipt.route in routes]
        found.open_dead_letters = {name: count for name, count in found.open_dead_letters.items() if name in routes}
        # Their troubles may name any route or server.
        for stage in found.stages:
            stage.processes = []
    return found


@router.get("/me")
def me(user: CurrentUser) -> User:
    """Whom the token belongs to."""
    return user
