"""What a load would do, with nothing stored."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from streams.ingest.cutting import cut
from streams.ingest.sources import Source, open_sources
from streams.model.chunk import Chunk, Outcome, Records
from streams.pipeline.keys import key_of
from streams.pipeline.loads import plans, routing
from streams.pipeline.loads.routing import Routed
from streams.pipeline.session import Sessions
from streams.process.stage import process
from streams.routes.catalog import Catalog
from streams.routes.effective import effective

_SHOWN_BYTES = 1 << 20


@dataclass(frozen=True)
class Preview:
    file: str
    routed: Routed
    # Of the file's first records. None if it has none.
    outcome: Outcome | None


def routes_of(catalog: Catalog, path: Path, named: str | None) -> Iterator[tuple[Source, Routed]]:
    """The route of each file at the path: as saved, completed, or inferred afresh."""
    with ExitStack() as stack:
        sessions = stack.enter_context(Sessions(catalog))
        for whole in open_sources(path, stack):
            file = catalog.get(routing.named_for(catalog, whole.name, path, named).name)
            # Only a route that takes its columns from the table needs the database.
            asks = file.route.use_columns_list_from_db
            describe: routing.Describe = sessions.of(file.route).store.tables.describe if asks else lambda table: None
            for source in routing.parts(whole, file):
                yield source, routing.complete(routing.choose(catalog, source, named, describe), source, describe)


def preview(source: Source, routed: Routed) -> Preview:
    dialect = routed.dialect.model_copy(update={"chunk_bytes": _SHOWN_BYTES, "chunk_records": None})
    frames, notices = [], list(routed.notices)
    for records in cut(source.content, dialect):
        frames.append(records.frame)
        notices += records.notices
        if sum(frame.estimated_size() for frame in frames) >= _SHOWN_BYTES / 2:
            break
    routed, frames = replace(routed, notices=notices), [frame for frame in frames if frame.height]
    if not frames:
        return Preview(source.file, routed, None)
    route, context = effective(routed.file.route, dialect), plans.context_of(source, routed.choice.groups)
    plan = plans.plan_for(routed.catalog, routed.file, route, dialect, None, context)
    records = Records(pl.concat(frames, how="vertical_relaxed"))
    return Preview(source.file, routed, process(Chunk(0, 0, plan, records), key_of(routed.catalog)))
