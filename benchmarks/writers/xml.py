"""An XML export: an element a row, with the id as its attribute and a child for each other column."""

from collections.abc import Callable
from pathlib import Path

import polars as pl


def _text(name: str) -> pl.Expr:
    escapes = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    return pl.col(name).cast(pl.String).str.replace_many(escapes).fill_null("")


def write_xml(frame: pl.DataFrame, path: Path) -> None:
    children = [pl.format(f"<{name}>{{}}</{name}>", _text(name)) for name in frame.columns if name != "id"]
    record = pl.format('<order id="{}">{}</order>', _text("id"), pl.concat_str(children))
    with path.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<orders>\n')
        frame.select(record).write_csv(file, include_header=False, quote_style="never")
        file.write(b"</orders>\n")


WRITERS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], None]]] = {"xml": ("orders.xml", write_xml)}
