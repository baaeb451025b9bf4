"""The part of the databases that one user may see."""

from contextlib import suppress

from streams.model.errors import OutageError, RouteError
from streams.pipeline.session import Session, Sessions
from streams.store.browsing import Routes
from streams.store.ledger import Entry
from streams.web.access.accounts import User
from streams.web.access.grants import Action, NotFoundError, require, visible
from streams.web.outages import answering


class Sight:
    def __init__(self, sessions: Sessions, user: User) -> None:
        self.sessions, self.catalog, self.user = sessions, sessions.catalog, user

    def session(self, route: str, action: Action = "view") -> Session:
        """That of a route, which for an administrator may be one that is gone or has mistakes."""
        require(self.catalog, self.user, action, route)
        return answering(self._session_of(route))

    def _session_of(self, route: str) -> Session:
        with suppress(RouteError):
            return self.sessions.named(route)
        return self.sessions.of()

    def databases(self, route: str | None = None) -> dict[Session, Routes]:
        """Each with the routes to look at there. A route's own database is left out while it is away."""
        if route:
            return {self.session(route): [route]}
        usual = answering(self.sessions.of())
        found: dict[Session, list[str]] = {usual: []}
        for name in visible(self.catalog, self.user):
            with suppress(OutageError):
                session = self._session_of(name)
                found.setdefault(session if session in found else answering(session), []).append(name)
        if not self.user.is_admin:
            return dict(found)
        # Routes may share a database and differ in their Kafka.
        return dict.fromkeys({session.store.id: session for session in reversed(found)}.values())

    def load(self, load: int, action: Action = "view") -> tuple[Session, Entry]:
        for session in self.databases():
            if entry := session.store.ledger.get([load]).get(load):
                require(self.catalog, self.user, action, entry.route, f"load {load}")
                return session, entry
        raise NotFoundError(f"There is no load {load}")
