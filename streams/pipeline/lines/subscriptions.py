"""Which topics hold the lines of which route."""

from streams.bus.topics import Topics
from streams.model.errors import RouteError
from streams.routes.catalog import Catalog


def routes_by_topic(catalog: Catalog, topics: Topics) -> dict[str, str]:
    routes: dict[str, str] = {}
    for name in catalog.names():
        try:
            named = catalog.get(name).route.topics
        except RouteError:
            named = ()
        routes |= dict.fromkeys((topics.lines(name), *named), name)
    return routes
