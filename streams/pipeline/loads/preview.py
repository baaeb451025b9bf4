"""What a load would do, with nothing stored."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from streams.formats.contract import Content
from streams.formats.options import Dialect
from streams.ingest.cutting import cut
from streams.ingest.fetched import Fetched
from streams.ingest.sources import Source, open_sources
from streams.model.chunk import DEAD_LETTERS, Chunk, Outcome, Records
from streams.pipeline.decryption import decrypter
from streams.pipeline.keys import key_of
from streams.pipeline.loads import plans, routing
from streams.pipeline.loads.routing import Routed
from streams.pipeline.session import Sessions
from streams.process.stage import process
from streams.routes.catalog import Catalog
from streams.routes.effective import effective
from streams.values.texts import as_text
from streams.values.types import parse_type

_SHOWN_BYTES = 1 << 20


@dataclass(frozen=True)
class Preview:
    file: str
    routed: Routed
    # Of the file's first records. None if it has none.
    outcome: Outcome | None

    @property
    def types(self) -> dict[str, str]:
        """By column, and without Nullable."""
        types = self.outcome.plan.column_types if self.outcome else {}
        return {column: parse_type(type_).name for column, type_ in types.items()}

    def rows(self, limit: int) -> list[tuple[str | None, ...]]:
        """The first ones, as text."""
        rows = self.outcome.rows.head(limit) if self.outcome else pl.DataFrame()
        return list(zip(*(as_text(rows.get_column(column)) for column in self.types if rows.height), strict=True))

    def rejects(self, limit: int) -> pl.DataFrame:
        letters = self.outcome.dead_letters if self.outcome else DEAD_LETTERS.to_frame()
        return letters.select("line", "column", "value", "cause", "message").head(limit)

    def as_json(self, limit: int) -> dict[str, Any]:
        shown = {"columns": self.types, "rows": self.rows(limit), "rejects": self.rejects(limit).to_dicts()}
        return {"file": self.file, "route": self.routed.file.name, **shown}


def routes_of(catalog: Catalog, given: Path | Fetched, named: str | None) -> Iterator[tuple[Source, Routed]]:
    """The route of each file in what is given: as saved, completed, or inferred afresh."""
    with ExitStack() as stack:
        sessions, path = stack.enter_context(Sessions(catalog)), given
        if isinstance(path, Fetched):
            catalog, named, path = path.origin.catalog, path.origin.route, path.path
        route = catalog.get(routing.named_for(catalog, path.name, path, named).name).route
        for whole in open_sources(given, stack, decrypt=lambda stream: decrypter(catalog, route)(stream)):
            yield from completed(sessions, whole, named)


def completed(sessions: Sessions, whole: Source, named: str | None) -> Iterator[tuple[Source, Routed]]:
    """The route of one file, or of each of its parts."""
    catalog = whole.origin.catalog if whole.origin else sessions.catalog
    file = catalog.get(routing.named_for(catalog, whole.name, whole.path, named).name)
    # Only a route that takes its columns from the table needs the database.
    asks = file.route.use_columns_list_from_db
    describe: routing.Describe = sessions.of(file.route).store.tables.describe if asks else lambda table: None
    for source in routing.parts(whole, file):
        yield source, routing.complete(routing.choose(catalog, source, named, describe), source, describe)


def first_records(content: Content, dialect: Dialect) -> Records:
    """Those that a preview looks at."""
    frames, notices = [], list[str]()
    for records in cut(content, dialect.model_copy(update={"chunk_bytes": _SHOWN_BYTES, "chunk_records": None})):
        frames += [records.frame] if records.frame.height else []
        notices += records.notices
        if sum(frame.estimated_size() for frame in frames) >= _SHOWN_BYTES / 2:
            break
    return Records(pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame(), notices=tuple(notices))


def preview(source: Source, routed: Routed) -> Preview:
    dialect, records = routed.dialect, first_records(source.content, routed.dialect)
    routed = replace(routed, notices=[*routed.notices, *records.notices])
    if not records.frame.height:
        return Preview(source.file, routed, None)
    route, context = effective(routed.file.route, dialect), plans.context_of(source, routed.choice.groups)
    plan = plans.plan_for(routed.catalog, routed.file, route, dialect, None, context)
    return Preview(source.file, routed, process(Chunk(0, 0, plan, records), key_of(routed.catalog)))
