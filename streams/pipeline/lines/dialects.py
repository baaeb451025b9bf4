"""How a stream of lines is read, and the route that takes it."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import product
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
_TRIED_ALONE = 10


def source_of(name: str, data: bytes) -> Source:
    return Source(name, name, Path(name), 0, Content(name, lambda: io.BytesIO(data)))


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


def of_route(file: RouteFile, values: list[bytes]) -> Dialect:
    """For a producer's bare lines. One odd message must not decide, so it has to fit the route's fields."""
    for sample, forced in product([b"\n".join(values), *values[-_TRIED_ALONE:]], (None, "delimited")):
        with suppress(FileError):
            if dialect := _fitting(file, source_of("lines", sample), forced):
                return dialect
    raise FileError(f"none so far has the fields of route {file.name}. Set the route's format if they are right")


def _fitting(file: RouteFile, source: Source, forced: str | None) -> Dialect | None:
    """Delimited lines bring no header: their cells come in the order of the route's fields."""
    route, known = file.route, matching.known_fields(file.route)
    inherited = (
        route.detected.model_dump(by_alias=False, exclude_unset=True, include=_INHERITED) if route.detected else {}
    )
    settled = {name: value for name, value in inherited.items() if name not in route.model_fields_set}
    whole_lines = {"skip_lines": 0, "charset": None, "chunk_records": None, "record_path": route.record_path or "$"}
    is_named = bool(route.format or settled.get("format") or route.delimiter)
    settled = {"format": route.format or forced} | settled
    dialect = reading.detect(source.content, route.model_copy(update=settled | whole_lines), route.detected, known)
    _check_linewise(dialect)
    if not is_named:
        fields = routing.fields_of(source, dialect, route)
        if not (len(fields) == len(known) if dialect.format == "delimited" else matching.match(route, dialect, fields)):
            return None
    if dialect.format == "delimited":
        found = {"header": (dialect.delimiter or "").join(known), "trailing": 0, "allQuoted": False}
        return dialect.model_copy(update={"fields": tuple(known), "positional": False, "found": found})
    return dialect
