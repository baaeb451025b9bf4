"""What endpoints ask for by annotating a parameter."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from streams.pipeline.session import Sessions
from streams.pipeline.uploads.inbox import Inbox
from streams.routes.catalog import RouteFile
from streams.web.access.accounts import User
from streams.web.access.grants import Action, granted
from streams.web.access.sight import Sight


async def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


async def _user(request: Request) -> User:
    user: User = request.state.user
    return user


async def _inbox(request: Request) -> Inbox:
    inbox: Inbox = request.app.state.inbox
    return inbox


Pipeline = Annotated[Sessions, Depends(_sessions)]
CurrentUser = Annotated[User, Depends(_user)]
Uploads = Annotated[Inbox, Depends(_inbox)]


async def _sight(sessions: Pipeline, user: CurrentUser) -> Sight:
    return Sight(sessions, user)


Seen = Annotated[Sight, Depends(_sight)]


def _route_to(action: Action) -> Callable[..., RouteFile]:
    def dependency(route: str, sessions: Pipeline, user: CurrentUser) -> RouteFile:
        return granted(sessions.catalog, user, action, route)

    return dependency


# The saved route that the path's {route} names.
Viewable = Annotated[RouteFile, Depends(_route_to("view"))]
Runnable = Annotated[RouteFile, Depends(_route_to("run"))]
