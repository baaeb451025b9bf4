"""All that the console shows of a draft, as JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import polars as pl

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import Dialect, ReadOptions
from streams.infer.fixes import suggest
from streams.ingest.sources import Source
from streams.model.chunk import Outcome
from streams.model.errors import FileError, RouteError, StreamsError
from streams.pipeline.drafts import date_formats, guides
from streams.pipeline.drafts.choices import ColumnChoice
from streams.pipeline.drafts.drafting import Draft, Offer
from streams.pipeline.loads import routing
from streams.pipeline.loads.preview import first_records, preview
from streams.routes import matching
from streams.routes.catalog import RouteFile
from streams.routes.choice import Choice
from streams.routes.columns import Column
from streams.routes.effective import is_named
from streams.routes.layers import key_of
from streams.routes.options import Route
from streams.values.texts import as_text
from streams.values.types import parse_type

_ROWS, _REJECTS, _CELL_CHARACTERS = 50, 50, 300
_OPTIONS = {
    *ReadOptions.model_fields,
    *("description", "infer_types", "clean_names", "mode", "keep_loads", "keep_for"),
    *("schedule", "cursor_column"),
}


def first_frames(content: Content, dialect: Dialect) -> Iterator[pl.DataFrame]:
    """Inference sees the records that the preview shows, however large a workbook or a Parquet file is."""
    yield first_records(content, dialect).frame


def card(draft: Draft, sample: Source | None, opened: str | None = None) -> dict[str, Any]:
    """A mistake is part of the card, beside whatever could still be worked out. `opened` is a column's key."""
    shown: dict[str, Any] = {"problem": None, "notices": [], "preview": None, "guide": {}, "dateFormats": []}
    try:
        file = draft.make(sample, first_frames)
        if sample and draft.dialect and file.route.file_columns:
            shown |= _previewed(draft, file, sample, draft.dialect)
        draft.check_fit()
    except (RouteError, FileError) as error:
        shown["problem"] = in_plain_words(error)
    route, dialect = draft.base.route if draft.base else None, draft.dialect
    cells = pl.DataFrame()
    if sample and route and dialect:
        with suppress(FileError):
            shown["guide"] = guides.guide(sample.content, route, dialect)
            cells = _cells(sample, route, dialect)
    if sample:
        shown["lines"] = guides.first_lines(sample.content, (dialect or route or Dialect()).charset)
    if route:
        found = dialect or route.detected or Dialect()
        shown["options"] = route.model_dump(mode="json", include=_OPTIONS)
        # Not the source itself, whose address may be signed.
        shown["hasSource"] = route.source is not None
        shown["detected"] = found.model_dump(mode="json", include=set(ReadOptions.model_fields))
        shown["columns"] = [_column(offer, route, cells) for offer in draft.offers]
        for offer in (offer for offer in draft.offers if offer.key == opened and offer.column.field in cells):
            shown["dateFormats"] = _date_formats(offer, route, as_text(cells[offer.column.field]))
    return shown | {"text": draft.text}


def in_plain_words(error: StreamsError | str) -> str:
    """Without the server's paths, and with route keys in place of flags."""
    text = re.sub(
        r"(?m)^[^\n]*?\.ya?ml(?:, (line \d+))?: ", lambda found: f"{found[1]}: " if found[1] else "", str(error)
    )

    def as_key(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return key_of(name) if name in Route.model_fields else flag[0]

    lines = re.sub(r"--([a-z-]+)", as_key, text).splitlines()
    return "\n".join(line[:1].upper() + line[1:] + "." * (line[-1:] not in ".?^") for line in lines)


def _cells(sample: Source, route: Route, dialect: Dialect) -> pl.DataFrame:
    """Untyped, and under the route's spelling of each field."""
    cells = reading.parse(first_records(sample.content, dialect).frame, dialect, matching.paths_of(route)).cells
    return cells.rename({own: known for known, own in matching.match(route, dialect, cells.columns).items()})


def _column(offer: Offer, route: Route, cells: pl.DataFrame) -> dict[str, Any]:
    column = offer.column
    own = column.model_dump(mode="json", include=set(ColumnChoice.model_fields), exclude_unset=True)
    values = as_text(cells[column.field].drop_nulls().head(1)) if column.field in cells else ()
    # The route's lists of columns overrule what a column says of itself.
    is_skipped, is_hashed = is_named(column, route.skip_columns), is_named(column, route.obfuscate_columns)
    shown = {
        "type": None if column.expression else "String",
        **own,
        "name": offer.bare_name,
        **offer.changes,
        "key": offer.key,
        "field": None if offer.is_generated else column.field,
        "kept": offer.kept and not is_skipped,
        "example": next((text[:_CELL_CHARACTERS] for text in values), None),
        "inheritedFormats": _inherited_formats(column, route),
        "fixed": ["kept"] * is_skipped + ["obfuscate"] * is_hashed,
    }
    return shown | {"obfuscate": shown.get("obfuscate") or ("hash" if is_hashed else None)}


def _inherited_formats(column: Column, route: Route) -> tuple[str, ...]:
    """What a column of dates reads while it names no format. It must go on reading those beside a new one."""
    return (route.date_formats or ("ISO",)) if parse_type(column.type).kind in ("date", "timestamp") else ()


def _date_formats(offer: Offer, route: Route, texts: pl.Series) -> list[dict[str, Any]]:
    options = route.value_options(offer.column)
    chosen = offer.changes.get("dateFormats", offer.column.date_formats) or _inherited_formats(offer.column, route)
    try:
        return [asdict(found) for found in date_formats.suggestions(texts, chosen, options)]
    except ValueError:
        # A chosen pattern is wrong, and the card's problem says how.
        return []


def _previewed(draft: Draft, file: RouteFile, sample: Source, dialect: Dialect) -> dict[str, Any]:
    # The card has controls for what these notices say.
    notices = [text for text in dialect.notices if not text.startswith(("The records are taken", "Outside the record"))]
    settled = {
        offer.column.name for offer in draft.offers if not offer.kept or draft.choices.of(offer.key).settles_type
    }
    doubts = draft.inference.notices if draft.inference else []
    notices += [text for text in doubts if not any(text.startswith(f"Column {name} stays") for name in settled)]
    shown = preview(sample, routing.Routed(draft.catalog, file, Choice(file.name, ""), dialect))
    notices += [text for text in shown.routed.notices if not text.startswith("Outside the record")]
    return {
        "notices": [in_plain_words(text) for text in dict.fromkeys(notices)],
        "preview": {
            "types": list(shown.types.items()),
            "rows": [[cell and cell[:_CELL_CHARACTERS] for cell in row] for row in shown.rows(_ROWS)],
            "loaded": shown.outcome.rows.height if shown.outcome else 0,
            "rejected": shown.outcome.dead_letters.height if shown.outcome else 0,
            "rejects": _rejects(shown.outcome) if shown.outcome else [],
            "fixes": list(_fixes(draft, file.route, shown.outcome)) if shown.outcome else [],
        },
    }


def _rejects(outcome: Outcome) -> list[dict[str, Any]]:
    return [
        {
            **{key: letter[key] for key in ("line", "column", "value", "cause")},
            "message": in_plain_words(f"{'the value' if letter['column'] else 'the record'} {letter['message']}"),
            "record": None if letter["sealed"] else letter["raw"][: 2 * _CELL_CHARACTERS].decode(errors="replace"),
        }
        for letter in outcome.dead_letters.head(_REJECTS).to_dicts()
    ]


def _fixes(draft: Draft, route: Route, outcome: Outcome) -> Iterator[dict[str, Any]]:
    """For each column with rejects, the change that would let the most of them load."""
    keys = {offer.changes.get("name") or offer.bare_name: offer.key for offer in draft.offers if offer.kept}
    columns = {column.name: column for column in route.columns}
    for (name, cause), letters in outcome.dead_letters.group_by("column", "cause", maintain_order=True):
        if name in keys and name in columns:
            values = letters.filter(pl.col("value") != "")["value"].value_counts(sort=True).head(1_000)
            fix = suggest(columns[name], route.value_options(columns[name]), str(cause), values)
            if fix and fix.changes:
                yield {"key": keys[name], "advice": in_plain_words(fix.advice), "changes": fix.changes}
