"""Writes a frame as a workbook, an HTML table, Avro and Parquet."""

from collections.abc import Callable
from pathlib import Path

import polars as pl


def _excel(frame: pl.DataFrame, path: Path) -> None:
    """A sheet holds 1,048,576 rows. Sheets with the same header load as one table."""
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"strings_to_urls": False}) as book:
        day, moment = (book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        for part in frame.with_columns(pl.col("at").dt.replace_time_zone(None)).iter_slices(1_000_000):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, part.columns)
            for index, column in enumerate(part):
                sheet.write_column(1, index, column.to_list(), {"day": day, "at": moment}.get(column.name))


def _html(frame: pl.DataFrame, path: Path) -> None:
    """More than about 20,000 rows need a higher `maxHtmlBytes`."""
    cells = pl.all().cast(pl.String).fill_null("").str.replace_many({"&": "&amp;", "<": "&lt;"})
    rows = frame.select("<tr><td>" + pl.concat_str(cells, separator="</td><td>") + "</td></tr>\n").to_series()
    head = "".join(f"<th>{name}</th>" for name in frame.columns)
    page = f"<!DOCTYPE html>\n<html><body><table>\n<tr>{head}</tr>\n{rows.str.join()[0]}</table></body></html>\n"
    path.write_text(page, encoding="utf-8")


def _avro(frame: pl.DataFrame, path: Path) -> None:
    """In blocks of a usual size, where Polars' own writer would make a single one."""
    import fastavro

    kinds = {
        pl.Float64: "double",
        pl.Boolean: "boolean",
        pl.String: "string",
        pl.Date: {"type": "int", "logicalType": "date"},
        pl.Datetime: {"type": "long", "logicalType": "timestamp-micros"},
    }
    fields = [{"name": c.name, "type": ["null", kinds.get(c.dtype.base_type(), "long")]} for c in frame]
    counted = frame.with_columns(pl.col("day").to_physical(), pl.col("at").dt.epoch("us"))
    with path.open("wb") as file:
        schema = {"type": "record", "name": "Order", "fields": fields}
        fastavro.writer(file, schema, counted.iter_rows(named=True), codec="snappy", sync_interval=64_000)


WRITERS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], None]]] = {
    "excel": ("orders.xlsx", _excel),
    "html": ("orders.html", _html),
    "avro": ("orders.avro", _avro),
    "parquet": ("orders.parquet", lambda frame, path: frame.write_parquet(path, row_group_size=100_000)),
}
