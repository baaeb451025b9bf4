"""Columns for the fields that a route does not know yet."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from streams.formats import reading
from streams.formats.options import Dialect, ReadOptions
from streams.formats.registry import FORMATS
from streams.infer.profile import Profile, Verdict
from streams.model import limits
from streams.model.errors import FileError
from streams.model.names import AUDIT_COLUMNS, by_position, snake_case, unique
from streams.routes.matching import known_fields, new_fields, paths_of
from streams.routes.options import Column, Detected, Route
from streams.values.options import ValueOptions


@dataclass(frozen=True)
class Inference:
    columns: list[Column]
    detected: Detected
    notices: list[str]
    # Records by why they could not be parsed, and how many there were in all.
    causes: dict[str, int]
    read: int


def infer(chunks: Iterable[pl.DataFrame], dialect: Dialect, route: Route) -> Inference:
    """Reads all the records, or as many as `linesToAnalyze` says."""
    options, mark_set = route.value_options(), "decimal_mark" in route.model_fields_set
    profiles = {field: Profile(options, mark_set) for field in new_fields(route, dialect, dialect.fields)}
    causes: dict[str, int] = {}
    read, most = 0, route.lines_to_analyze
    for records in chunks:
        records = records.head(most - read) if most > 0 else records
        parsed = reading.parse(records, dialect, paths_of(route))
        for field in new_fields(route, dialect, parsed.cells.columns):
            profile = profiles.get(field) or profiles.setdefault(field, Profile(options, mark_set))
            if field in parsed.types:
                profile.declared.add(parsed.types[field])
            elif route.infer_types:
                cells = parsed.cells.get_column(field)
                profile.add(cells, strings=field in parsed.strings, arrays=field in parsed.arrays)
        if len(profiles) + len(route.columns) > limits.COLUMNS:
            raise FileError(f"it has more fields than the limit of {limits.COLUMNS:,} columns")
        for cause, count in parsed.rejects["cause"].value_counts().iter_rows():
            causes[cause] = causes.get(cause, 0) + count
        read += records.height
        if 0 < most <= read:
            break
    marks = {profile.proven_decimal_mark for profile in profiles.values()}
    doubtful = "," in marks or (dialect.delimiter == ";" and "." not in marks)
    verdicts = {field: profile.verdict(doubtful) for field, profile in profiles.items()}
    names = _names(list(verdicts), dialect, route)
    columns = [_column(name, *item, dialect, options) for name, item in zip(names, verdicts.items(), strict=True)]
    notices = [
        f"Column {name} stays text: {verdict.doubt}, and give it a type."
        for name, verdict in zip(names, verdicts.values(), strict=True)
        if verdict.doubt
    ]
    return Inference(columns, _detected(dialect, route, [*known_fields(route), *verdicts]), notices, causes, read)


def _names(fields: list[str], dialect: Dialect, route: Route) -> list[str]:
    labels = [reading.label(dialect, field) for field in fields]
    names = [snake_case(label)[:100] if route.clean_names else label for label in labels]
    named = [name or by_position(index) for index, name in enumerate(names, len(route.columns))]
    return unique(named, [*AUDIT_COLUMNS, "_extra", *(column.name for column in route.columns)])


def _column(name: str, field: str, verdict: Verdict, dialect: Dialect, inherited: ValueOptions) -> Column:
    own = {key: value for key, value in verdict.options if value != getattr(inherited, key)}
    origin = "path" if FORMATS[dialect.format or ""].paths else "source"
    return Column.model_validate({"name": name, "type": verdict.type, origin: field, **own})


def _detected(dialect: Dialect, route: Route, fields: list[str]) -> Detected:
    found = {
        name: value for name in ReadOptions.model_fields if (value := getattr(dialect, name)) != getattr(route, name)
    }
    return Detected.model_validate({**found, "fields": fields})
