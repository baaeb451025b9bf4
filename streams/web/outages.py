"""A service's statements wait out any outage. A request is told of it instead, with 503."""

from starlette.types import ASGIApp, Receive, Scope, Send

from streams.pipeline.session import Session
from streams.store.database import patience

_READING_SECONDS = 2


def answering(session: Session) -> Session:
    """Raises OutageError at once if its database is away."""
    session.store.database.run_once("SELECT 1")
    return session


class Impatience:
    """For an outage that begins in mid-request. A change may have to wait for a lock, and waits as a command does."""

    def __init__(self, app: ASGIApp, session: Session) -> None:
        self._app, self._session = app, session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        seconds = _READING_SECONDS if scope["method"] == "GET" else self._session.options.wait_seconds
        with patience(seconds):
            await self._app(scope, receive, send)
