"""The process stage as one pure function. It keeps no state, and needs neither route files nor ClickHouse."""

import logging

import polars as pl

from streams.formats import reading
from streams.formats.contract import Parsed, positions
from streams.formats.options import Dialect
from streams.model.causes import Cause
from streams.model.chunk import Chunk, Outcome, Tally
from streams.process.columns import proves_date_order, typed
from streams.process.rejects import Rejects
from streams.routes.matching import match, new_fields, paths_of
from streams.routes.options import Route
from streams.values.texts import as_text
from streams.values.types import parse_type

log = logging.getLogger(__name__)


def process(chunk: Chunk) -> Outcome:
    """Never raises: after a fault of ours the chunk's records are kept as dead letters, to be replayed."""
    try:
        return _process(chunk)
    except (Exception, pl.exceptions.PanicException) as error:
        log.exception("A fault in streams set aside chunk %d of %s.", chunk.number, chunk.plan.file)
        rejects = Rejects(chunk.records.frame)
        message = (
            f"was set aside after a fault in streams ({type(error).__name__}). The processor's log has the details"
        )
        rejects.add(positions(chunk.records.frame.height), Cause.INTERNAL, message)
        return _outcome(chunk, pl.DataFrame(), rejects.dead_letters(), 0, [])


def _process(chunk: Chunk) -> Outcome:
    records, plan = chunk.records.frame, chunk.plan
    route, dialect = Route.model_validate(plan.options), Dialect.model_validate(plan.dialect)
    parsed = reading.parse(records, dialect, paths_of(route))
    rejects = Rejects(records)
    rejects.add(parsed.rejects["index"], parsed.rejects["cause"], parsed.rejects["message"])
    _reject_new_fields(parsed, route, dialect, rejects)
    fields = match(route, dialect, parsed.cells.columns)
    absent = pl.repeat(None, len(parsed.index), dtype=pl.String, eager=True)
    columns, proven = {}, []
    for column in route.columns:
        cells = parsed.cells.get_column(fields[column.field]) if column.field in fields else absent
        options, type_ = route.value_options(column), parse_type(plan.column_types[column.name])
        columns[column.name] = typed(cells, column, type_, options, parsed.index, rejects)
        if proves_date_order(cells, columns[column.name], options):
            proven.append(column.name)
    rows = pl.DataFrame({**columns, **_audit_columns(chunk, parsed.index)})
    spared = rejects.spares(parsed.index)
    dead_letters = rejects.dead_letters()
    whole = parsed.index.n_unique() if spared is None else parsed.index.filter(spared).n_unique()
    if whole + dead_letters.height + parsed.skipped != records.height:
        raise AssertionError("the outcome does not add up to the chunk")
    return _outcome(chunk, rows if spared is None else rows.filter(spared), dead_letters, parsed.skipped, proven)


def _reject_new_fields(parsed: Parsed, route: Route, dialect: Dialect, rejects: Rejects) -> None:
    for field in new_fields(route, dialect, parsed.cells.columns):
        cells = parsed.cells.get_column(field)
        index, values = parsed.index.filter(cells.is_not_null()), as_text(cells.drop_nulls())
        rejects.add(index, Cause.NEW_COLUMN, "belongs to a field that the route has no column for", field, values)


def _audit_columns(chunk: Chunk, index: pl.Series) -> dict[str, pl.Series]:
    records = chunk.records.frame
    row = records["_row"].gather(index)
    if (index.diff() == 0).any():
        # The rows of one record are told apart by their position in it.
        row += index.to_frame("index").select(pl.int_range(pl.len(), dtype=pl.UInt64).over("index")).to_series()
    load = pl.repeat(chunk.load, len(index), dtype=pl.UInt64, eager=True)
    return {"_load": load, "_row": row, "_line": records["_line"].gather(index)}


def _outcome(chunk: Chunk, rows: pl.DataFrame, dead_letters: pl.DataFrame, skipped: int, proven: list[str]) -> Outcome:
    tally = Tally(rows.height, dead_letters.height, skipped + chunk.records.skipped, proven)
    return Outcome(chunk.load, chunk.number, chunk.attempt, chunk.plan, rows, dead_letters, tally)
