"""What a load would do, with nothing stored."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from streams.formats import reading
from streams.formats.options import Dialect
from streams.ingest.cutting import cut
from streams.ingest.sources import Source, open_sources
from streams.model.chunk import Chunk, Outcome
from streams.pipeline import routing, targets
from streams.pipeline.planning import plan_for
from streams.pipeline.routing import Routed
from streams.process.stage import process
from streams.routes.catalog import Catalog


@dataclass(frozen=True)
class Preview:
    file: str
    routed: Routed
    # Of the file's first chunk. None if it has no records.
    outcome: Outcome | None


def infer_routes(catalog: Catalog, path: Path, named: str | None, save: bool) -> list[Routed]:
    """The route of each file at the path: as saved, completed, or inferred afresh."""
    found = []
    with ExitStack() as stack:
        for source in open_sources(path, stack):
            with catalog.editing() if save else ExitStack():
                found.append(routed := _route(catalog, source, named))
                if save:
                    catalog.save(routed.file)
    return found


def preview(catalog: Catalog, path: Path, named: str | None) -> list[Preview]:
    with ExitStack() as stack:
        return [_preview(source, _route(catalog, source, named)) for source in open_sources(path, stack)]


def _route(catalog: Catalog, source: Source, named: str | None) -> Routed:
    return routing.complete(catalog, source, routing.choose(catalog, source, named))


def _preview(source: Source, routed: Routed) -> Preview:
    dialect: Dialect = routed.dialect.model_copy(update={"chunk_bytes": reading.HEAD_BYTES * 4, "chunk_records": None})
    records = next(cut(source.content, dialect), None)
    if records is None:
        return Preview(source.file, routed, None)
    plan = plan_for(routed, source, targets.declared_types(routed.file))
    routed = replace(routed, notices=[*routed.notices, *records.notices])
    return Preview(source.file, routed, process(Chunk(0, 0, plan, records)))
