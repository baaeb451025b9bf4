"""The route that a source's files go to, and the options that come with them."""

import posixpath
from collections.abc import Mapping
from typing import Any

from streams.model.names import snake_case
from streams.pipeline.remote.patterns import Pattern
from streams.pipeline.remote.places import Place
from streams.routes import naming
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.connections import WithDefaults
from streams.routes.options.sources import SourceOptions


def catalog_for(place: Place, own: Mapping[str, Any]) -> Catalog:
    """With the source's own defaults, and above them the connection's."""
    return WithDefaults(place.catalog, {**own, **place.connection.route_defaults})


def name_for(place: Place) -> str:
    """For a route of the whole source: its table, or the last part of its path that has a name to give."""
    if place.connection.is_database:
        return snake_case(place.path.rpartition(".")[2])[:100] or "data"
    parts = [*place.connection.url.partition("://")[2].split("/"), *Pattern(place.path).fixed]
    names = (naming.series_name(part.partition("@")[0]) for part in reversed(parts))
    return next((name for name in names if name != "data"), "data")


def for_each_file(whole: RouteFile, catalog: Catalog, given: Mapping[str, Any]) -> Catalog:
    """Routes of single files start from the options of the source's route, but fetch nothing themselves."""
    own = {*SourceOptions.model_fields, "table", "columns", "detected"} - {"path_columns"}
    inherited = {key: setting.value for key, setting in whole.settings.items() if setting.source == str(whole.path)}
    defaults = {key: value for key, value in {**catalog.flags, **inherited}.items() if key not in own}
    return WithDefaults(Catalog(catalog.root, {key: v for key, v in given.items() if key not in own}), defaults)


def name_for_file(route: str | None, path: str) -> str:
    """`path` is below the source's folder: eu_orders for eu/orders.csv.gz."""
    folder, name = posixpath.split(path)
    return "_".join(filter(None, [route, snake_case(f"{folder} {naming.stems(name)[-1]}")]))[:150] or "data"
