"""Finds a file's route, and infers whatever of it is missing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import polars as pl

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect
from streams.infer.columns import Inference, infer
from streams.ingest.cutting import cut
from streams.ingest.sources import Source
from streams.model.causes import Cause
from streams.model.errors import FileError
from streams.model.names import match_key, snake_case
from streams.pipeline.loads.verdicts import check_charset, new_columns_refused
from streams.routes import documents, matching
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.choice import Choice, by_name
from streams.routes.columns import Column
from streams.routes.effective import as_in_table
from streams.routes.options import Route
from streams.routes.options.notifications import NotificationOptions
from streams.store.tables import Table

Describe = Callable[[str], Table | None]


@dataclass(frozen=True)
class Routed:
    catalog: Catalog
    file: RouteFile
    choice: Choice
    dialect: Dialect
    notices: list[str] = field(default_factory=list)


def parts(source: Source, file: RouteFile) -> list[Source]:
    """A source for each table of a workbook that is loaded a table a sheet. Otherwise the source itself."""
    found = reading.detect(source.content, file.route).parts if file.route.sheets == "each" else {}
    return [replace(source, file=f"{source.file}/{n}", part=n, picks=picks) for n, picks in found.items()] or [source]


def named_for(catalog: Catalog, name: str, path: Path, named: str | None) -> Choice:
    """An entry of an archive that no route takes by its own name goes where the archive's name points."""
    choice = by_name(catalog, name, named)
    outer = by_name(catalog, path.name) if choice.by_series and name != path.name else choice
    return choice if outer.by_series else outer


def choose(catalog: Catalog, source: Source, named: str | None, describe: Describe) -> Routed:
    """The route may not exist yet. It is then named after the file's series."""
    choice = named_for(catalog, source.name, source.path, named)
    if source.part:
        catalog, choice = _for_part(catalog, choice, source)
    for name in (choice.name if number == 1 else f"{choice.name}_{number}" for number in count(1)):
        file = current(catalog, name, describe)
        route = file.route
        if not file.text and not route.auto:
            raise FileError(f"no route takes it, and auto is off. Make one with `streams infer --save`, as {file.path}")
        dialect = reading.detect(source.content, route, route.detected, matching.known_fields(route))
        if not file.text:
            return Routed(catalog, file, replace(choice, reason="inferred from this file"), dialect)
        # A sibling of a route that obfuscates would store the same values in the clear.
        if (
            not (choice.by_series and route.file_columns)
            or route.obfuscates
            or matching.fits(route, dialect, fields_of(source, dialect, route))
        ):
            return Routed(catalog, file, choice, dialect)
    raise AssertionError


def _for_part(catalog: Catalog, choice: Choice, source: Source) -> tuple[Catalog, Choice]:
    """A part has a route and a table of its own, which start from the options of the whole file's route."""
    whole, ending = catalog.get(choice.name), snake_case(source.part or "") or "sheet"
    name = f"{whole.name}_{ending}"
    inherited = {key: setting.value for key, setting in whole.settings.items() if setting.source == str(whole.path)}
    if catalog.path_of(name).exists():
        # Whom to notify is never saved into an inferred route, so it goes on coming from the whole file's.
        own = catalog.get(name)
        unset = (
            k
            for k in NotificationOptions.model_fields
            if k not in own.settings or own.settings[k].source != str(own.path)
        )
        flags = {k: inherited[k] for k in unset if k in inherited}
    else:
        flags = {k: v for k, v in inherited.items() if k not in ("columns", "detected")}
    flags |= {**catalog.flags, "sheets": None, **source.picks, "table": f"{whole.route.table or whole.name}_{ending}"}
    return Catalog(catalog.root, flags), replace(choice, name=name, by_series=False)


def current(catalog: Catalog, name: str, describe: Describe) -> RouteFile:
    """The route, with its table's columns if it asks for those."""
    file = catalog.get(name)
    if not file.route.use_columns_list_from_db:
        return file
    if (table := describe(file.table)) is None:
        raise FileError(f"useColumnsListFromDb is set, but there is no table {file.table}. Create it, or name it")
    return replace(file, route=as_in_table(file.route, table.own_types))


def fields_of(source: Source, dialect: Dialect, route: Route) -> list[str]:
    """Those of the header, or else of the first records."""
    if dialect.fields:
        return list(dialect.fields)
    first = next(reading.split(source.content, dialect.model_copy(update={"chunk_bytes": reading.HEAD_BYTES})), None)
    return reading.parse(first.frame, dialect, matching.paths_of(route)).cells.columns if first else []


def complete(routed: Routed, source: Source, describe: Describe) -> Routed:
    """The route with a column for every field of the file that is to have one. Nothing is saved."""
    file, dialect, route = routed.file, routed.dialect, routed.file.route
    if not file.text:
        text = documents.new_route(file.name, source.file, routed.catalog.flags_to_keep())
        routed = replace(routed, file=(file := replace(file, text=text)))
    chosen = matching.is_a_choice(route)
    if route.file_columns and not chosen:
        fields = fields_of(source, dialect, route)
        if not (new := matching.new_fields(route, dialect, fields)):
            return routed
        if len(new) == len(fields):
            raise FileError(_nothing_shared(file, dialect, fields))
        if route.new_columns == "fail":
            raise new_columns_refused(new)
        if route.new_columns != "add":
            fate = "kept in _extra" if route.new_columns == "extra" else "ignored"
            return replace(routed, notices=[f"Not in the route, and so {fate}: {', '.join(new)}."])
    inference = infer(frames(source.content, dialect), dialect, route)
    check_charset(inference.causes.get(Cause.UNDECODABLE, 0), inference.read, dialect)
    if not route.file_columns and not (inference.read and inference.columns):
        raise FileError("it has no records to infer a route from. Load a file that has some first")
    if chosen:
        left_out = ", ".join(column.field for column in inference.columns[:20])
        notices = [f"No path of the route reads these, so they are left out: {left_out}."] if left_out else []
        inference = replace(inference, columns=[], notices=notices)
    extended, notices = extend(routed.catalog, file, inference, describe(file.table))
    return replace(routed, file=extended, notices=notices)


def extend(catalog: Catalog, file: RouteFile, inference: Inference, table: Table | None) -> tuple[RouteFile, list[str]]:
    """The route with the inferred columns, and what to tell about them."""
    in_table = {match_key(name): (name, type_) for name, type_ in table.own_types.items()} if table else {}
    taken = {column.name for column in file.route.columns}
    columns: list[Column] = []
    for column in inference.columns:
        name, type_ = in_table.get(match_key(column.name), (column.name, ""))
        if type_ and name not in taken and file.route.file_columns and file.route.detected is None:
            # The table has it and this hand-written route does not: someone removed it from the route.
            continue
        adopted = {"name": name, "type": re.sub(r"^Nullable\((.*)\)$", r"\1", type_)}
        columns.append(column.model_copy(update=adopted) if type_ and name not in taken else column)
        taken.add(columns[-1].name)
    text = documents.extended(file.text, inference.detected, file.route.columns, columns)
    added = ", ".join(column.name for column in columns) if file.route.file_columns else ""
    notices = [f"New in this file, and added to the route and the table: {added}."] if added else []
    return catalog.build(file.name, text), notices + inference.notices


def frames(content: Content, dialect: Dialect) -> Iterator[pl.DataFrame]:
    return (records.frame for records in cut(content, dialect.model_copy(update={"chunk_records": None})))


def _nothing_shared(file: RouteFile, dialect: Dialect, fields: list[str]) -> str:
    known = matching.known_fields(file.route)
    # What was taken for the header may be a record.
    shown = ["other names"] if file.route.obfuscates else fields[:5]
    if dialect.positional:
        return (
            f"it has no header and {len(fields)} columns, but route {file.name} has {len(known)}. Use another --route"
        )
    return (
        f"it shares no column with route {file.name}: it has {', '.join(shown)}, and the route has "
        f"{', '.join(known[:5])}. Use another --route, or --header 0 if the file has no header"
    )
