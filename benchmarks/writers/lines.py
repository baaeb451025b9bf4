"""Writes the benchmark's frame in the formats that are read a line at a time."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def _write(frame: pl.DataFrame, path: Path, line: pl.Expr, header: str | None = None) -> None:
    lines = frame.select(line.alias(header or "line"))
    lines.write_csv(path, include_header=header is not None, quote_style="never")


def _access_log(frame: pl.DataFrame, path: Path) -> None:
    line = pl.format(
        f'10.0.{{}}.{{}} - - [{{}} +0000] "GET /shop/{{}}?order={{}} HTTP/1.1" 200 {{}} "-" "{_AGENT}"',
        pl.col("customer") % 256,
        pl.col("id") % 256,
        pl.col("at").dt.to_string("%d/%b/%Y:%H:%M:%S"),
        "sku",
        "id",
        pl.col("quantity").abs(),
    )
    _write(frame, path, line)


def _log4j(frame: pl.DataFrame, path: Path) -> None:
    line = pl.format(
        "{} {} [worker-{}] com.example.shop.Orders - Order {} of {} goes to {}",
        pl.col("at").dt.to_string("%Y-%m-%d %H:%M:%S,%3f"),
        pl.when("paid").then(pl.lit("INFO ")).otherwise(pl.lit("WARN ")),
        pl.col("id") % 8,
        "id",
        "email",
        "place",
    )
    _write(frame, path, line)


def _key_value(frame: pl.DataFrame, path: Path) -> None:
    def pair(name: str) -> pl.Expr:
        text = pl.col(name).cast(pl.String).fill_null("")
        quoted = pl.format('"{}"', text.str.replace_all('"', '\\"', literal=True))
        return f"{name}=" + pl.when(text.str.contains('[ "]')).then(quoted).otherwise(text)

    _write(frame, path, pl.concat_str(map(pair, frame.columns), separator=" "))


def _fixed_width(frame: pl.DataFrame, path: Path) -> None:
    texts = frame.cast(pl.String).fill_null("")
    widths = {column.name: max(len(column.name), *column.str.len_chars().unique()) + 2 for column in texts}
    line = pl.concat_str(pl.col(name).str.pad_end(width) for name, width in widths.items())
    _write(texts, path, line, "".join(name.ljust(width) for name, width in widths.items()))


def _lines(frame: pl.DataFrame, path: Path) -> None:
    words = pl.col("email").str.head(pl.col("id") % 7 + 1)
    _write(frame, path, pl.format("{} ordered {} of {} as order {}", words, "quantity", "sku", "id"))


WRITERS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], None]]] = {
    "regex": ("access.log", _access_log),
    "log4j": ("application.log", _log4j),
    "keyValue": ("orders.logfmt", _key_value),
    "fixedWidth": ("orders.fwf", _fixed_width),
    "lines": ("notes.txt", _lines),
}
