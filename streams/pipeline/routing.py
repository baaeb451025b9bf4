"""Finds a file's route, and infers whatever of it is missing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import polars as pl

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect
from streams.infer.columns import infer
from streams.ingest.cutting import cut
from streams.ingest.sources import Source
from streams.model.causes import Cause
from streams.model.errors import FileError
from streams.pipeline.verdicts import check_charset
from streams.routes import documents, matching, naming
from streams.routes.catalog import Catalog, RouteFile


@dataclass(frozen=True)
class Routed:
    file: RouteFile
    reason: str
    dialect: Dialect
    notices: list[str] = field(default_factory=list)


def choose(catalog: Catalog, source: Source, named: str | None) -> Routed:
    """The route may not exist yet. It is then named after the file's series."""
    if named:
        return _routed(catalog.get(named), "named by --route", source.content)
    saved = {name.casefold(): name for name in catalog.names()}
    for stem in naming.stems(source.content.name):
        if name := saved.get(stem.casefold()):
            return _routed(catalog.get(name), "it has the file's name", source.content)
    series = naming.series_name(source.content.name)
    for name in (series if number == 1 else f"{series}_{number}" for number in count(1)):
        if name not in saved:
            return _routed(catalog.get(name), "inferred from this file", source.content)
        routed = _routed(catalog.get(saved[name]), "the file is of its series", source.content)
        fields = routed.dialect.fields or _first_fields(source.content, routed.dialect)
        if not routed.file.route.columns or matching.fits(routed.file.route, routed.dialect, fields):
            return routed
    raise AssertionError


def _routed(file: RouteFile, reason: str, content: Content) -> Routed:
    route = file.route
    return Routed(file, reason, reading.detect(content, route, route.detected, matching.known_fields(route)))


def _first_fields(content: Content, dialect: Dialect) -> list[str]:
    first = next(reading.split(content, dialect.model_copy(update={"chunk_bytes": reading.HEAD_BYTES})), None)
    return reading.parse(first.frame, dialect).cells.columns if first else []


def complete(catalog: Catalog, source: Source, routed: Routed) -> Routed:
    """The route with a column for every field of the file. Nothing is saved."""
    file, dialect = routed.file, routed.dialect
    if file.route.columns:
        fields = dialect.fields or _first_fields(source.content, dialect)
        if fields and not matching.match(file.route, dialect, fields):
            raise FileError(_nothing_shared(file, dialect, list(fields)))
        if not matching.new_fields(file.route, dialect, fields):
            return routed
    inference = infer(_frames(source.content, dialect), dialect, file.route)
    check_charset(inference.causes.get(Cause.UNDECODABLE, 0), inference.read, dialect)
    if not file.route.columns and not (inference.read and inference.columns):
        raise FileError("it has no records to infer a route from. Load a file that has some first")
    text = file.text or documents.new_route(file.name, source.file, catalog.flags_to_keep())
    extended = catalog.build(file.name, documents.extended(text, inference.detected, inference.columns))
    added = ", ".join(column.name for column in inference.columns)
    notices = [f"New in this file, and added to the route and the table: {added}."] if file.route.columns else []
    return replace(routed, file=extended, notices=notices + inference.notices)


def _frames(content: Content, dialect: Dialect) -> Iterator[pl.DataFrame]:
    return (records.frame for records in cut(content, dialect.model_copy(update={"chunk_records": None})))


def _nothing_shared(file: RouteFile, dialect: Dialect, fields: list[str]) -> str:
    known = matching.known_fields(file.route)
    if dialect.positional:
        return (
            f"it has no header and {len(fields)} columns, but route {file.name} has {len(known)}. Use another --route"
        )
    return (
        f"it shares no column with route {file.name}: it has {', '.join(fields[:5])}, and the route has "
        f"{', '.join(known[:5])}. Use another --route, or --header 0 if the file has no header"
    )
