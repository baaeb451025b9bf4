from collections.abc import Callable
from pathlib import Path

import polars as pl

WRITERS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], None]]] = {
    "json": ("orders.jsonl", pl.DataFrame.write_ndjson),
}
