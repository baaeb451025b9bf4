"""How a stream of lines is read, and the route that takes it."""

import io
from dataclasses import replace
from pathlib import Path

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect, ReadOptions
from streams.formats.registry import FORMATS
from streams.ingest.sources import Source
from streams.model.errors import FileError
from streams.pipeline.loads import routing
from streams.pipeline.loads.routing import Describe, Routed
from streams.routes import matching
from streams.routes.catalog import Catalog, RouteFile

# What a route found in its first file and lines must share with it. A few lines are too little to detect these from.
_INHERITED = {*ReadOptions.model_fields} - {"header", "skip_lines", "charset", "record_path"}


def source_of(name: str, data: bytes) -> Source:
    return Source(name, Path(name), 0, Content(name, lambda: io.BytesIO(data)))


def route_lines(catalog: Catalog, name: str, source: Source, describe: Describe) -> Routed:
    """The saved route, inferred or completed from these lines."""
    with catalog.locked(f"route {name}"):
        routed = routing.choose(catalog, source, name, describe)
        _check_linewise(routed.dialect)
        routed = routing.complete(routed, source, describe)
        catalog.save(routed.file)
    return replace(routed, dialect=routed.dialect.model_copy(update={"chunk_records": None}))


def _check_linewise(dialect: Dialect) -> None:
    whole = dialect.format in ("xml", "html", "wholeFile") or dialect.found.get("layout") == "document"
    if whole or FORMATS[dialect.format or ""].magic:
        raise FileError(f"it is a {dialect.format} document, not lines. Use `streams load` for it")


def of_route(file: RouteFile, source: Source) -> Dialect:
    """For a producer's bare lines, which bring no header: cells come in the order of the route's fields."""
    route, known = file.route, matching.known_fields(file.route)
    inherited = (
        route.detected.model_dump(by_alias=False, exclude_unset=True, include=_INHERITED) if route.detected else {}
    )
    settled = {name: value for name, value in inherited.items() if name not in route.model_fields_set}
    whole_lines = {"skip_lines": 0, "charset": None, "chunk_records": None, "record_path": route.record_path or "$"}
    dialect = reading.detect(source.content, route.model_copy(update=settled | whole_lines), route.detected, known)
    _check_linewise(dialect)
    if dialect.format == "delimited":
        found = {"header": (dialect.delimiter or "").join(known), "trailing": 0, "allQuoted": False}
        return dialect.model_copy(update={"fields": tuple(known), "positional": False, "found": found})
    return dialect
