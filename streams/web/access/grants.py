"""What each route grants: view, edit and run."""

from typing import Literal, get_args

from streams.model.errors import RouteError, StreamsError
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.options import Route
from streams.web.access.accounts import EVERYONE, User

Action = Literal["view", "edit", "run"]
ACTIONS: tuple[Action, ...] = get_args(Action)


class ForbiddenError(StreamsError):
    """The user may not do this."""


class NotFoundError(StreamsError):
    """There is no such thing, or none that the user may know of."""


def may(user: User, action: Action, route: Route) -> bool:
    """Those who may edit or run may also view."""
    grants = {"view": route.can_view + route.can_edit + route.can_run, "edit": route.can_edit, "run": route.can_run}
    return user.is_admin or not {EVERYONE, user.name, *user.groups}.isdisjoint(grants[action])


def may_create(user: User) -> bool:
    return user.role != "member"


def allows(catalog: Catalog, user: User, action: Action, name: str) -> bool:
    """By the route's name. A route that is gone or has mistakes grants nothing, and is left to administrators."""
    try:
        return user.is_admin or (bool((file := catalog.get(name)).text) and may(user, action, file.route))
    except RouteError:
        return False


def visible(catalog: Catalog, user: User) -> list[str]:
    return [name for name in catalog.names() if allows(catalog, user, "view", name)]


def require(catalog: Catalog, user: User, action: Action, name: str, subject: str = "") -> None:
    """What the user may not view is answered as if it did not exist."""
    if not allows(catalog, user, "view", name):
        raise NotFoundError(f"There is no {subject or f'route {name}'}")
    if not allows(catalog, user, action, name):
        raise ForbiddenError(f"You may not {action} route {name}. An administrator can add you to can{action.title()}")


def require_drafting(catalog: Catalog, user: User, route: str | None) -> None:
    """To edit that route, or without one to make a new one."""
    if route is not None:
        require(catalog, user, "edit", route)
    elif not may_create(user):
        raise ForbiddenError("You may not make routes. An administrator can give you the role creator")


def granted(catalog: Catalog, user: User, action: Action, name: str) -> RouteFile:
    """The saved route, if the user may do that with it."""
    require(catalog, user, action, name)
    if not name or not catalog.path_of(name).exists():
        raise NotFoundError(f"There is no route {name}")
    return catalog.get(name)
