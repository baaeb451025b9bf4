"""Gives a column its type, its default and its check for a value."""

import polars as pl

from streams.model.causes import Cause
from streams.process.rejects import Rejects
from streams.routes.options import Column
from streams.values.convert import convert
from streams.values.explain import explain, opposite_formats
from streams.values.options import ValueOptions
from streams.values.texts import as_text
from streams.values.types import ColumnType


def typed(
    cells: pl.Series, column: Column, type_: ColumnType, options: ValueOptions, index: pl.Series, rejects: Rejects
) -> pl.Series:
    """The cells as the table's type. The record of each that does not fit is rejected."""
    converted = convert(cells, type_, options)
    values, misfits = converted.values, converted.misfits
    if misfits.height:
        why = misfits.hstack(explain(misfits["text"], type_, options))
        rejects.add(index.gather(why["index"]), why["cause"], why["message"], column.name, why["text"])
    if column.default is not None and values.has_nulls():
        values = values.fill_null(default_of(column, type_, options))
    if column.required and type_.name == "String" and values.dtype == pl.String:
        values = values.set((values == "").fill_null(False), None)
    if values.has_nulls() and (column.required or not type_.nullable):
        if type_.name == "String" and not column.required:
            return values.fill_null("")
        demand = "the route requires one" if column.required else "the table's column cannot be NULL"
        rejects.add(index.filter(values.is_null()), Cause.REQUIRED, f"has no value, and {demand}", column.name)
    return values


def default_of(column: Column, type_: ColumnType, options: ValueOptions) -> pl.Series:
    """Written as in the file, or plainly. NULL if it does not fit."""
    text = as_text(pl.Series([column.default]))
    plainly = convert(text, type_, ValueOptions(timezone=options.timezone)).values
    return convert(text, type_, options).values.fill_null(plainly)


def proves_date_order(cells: pl.Series, values: pl.Series, options: ValueOptions) -> bool:
    """Whether some value can only be read with day and month in the route's order."""
    if not values.dtype.is_temporal() or cells.dtype != pl.String or not opposite_formats(options):
        return False
    local = values if values.dtype == pl.Date else values.dt.convert_time_zone(options.timezone)
    return (local.dt.day() > 12).any()
