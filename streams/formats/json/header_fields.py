"""Values outside the record path that are copied onto every row."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from streams.formats import jsonpath
from streams.formats.contract import Content
from streams.formats.json.cursor import Cursor
from streams.formats.json.layout import steps_followed, steps_left, way_to_items
from streams.formats.json.selecting import Field, enclosing, follow, select
from streams.formats.json.syntax import GRAMMAR, NULL
from streams.formats.json.tree import Tree, UnfitError, read_tree
from streams.formats.jsonpath import Steps
from streams.formats.options import Dialect
from streams.formats.text import Offsets, decode_header
from streams.model.errors import FileError

# Such a value travels with every chunk.
_LONGEST = 1 << 20
# A cell, and the first byte of its value.
Value = tuple[str | None, int]


def read_header(content: Content, dialect: Dialect) -> dict[str, Value] | None:
    """The header fields that lie outside a document's items, before or after them. None if it has several documents."""
    items = steps_followed(dialect)
    ways = {path: way_to_items(path) for path in dialect.header_fields}
    ways = {path: way for path, way in ways.items() if way != items or way == jsonpath.steps_of(path)}
    cursor, targets = Cursor(content, dialect), set(ways.values())
    header: dict[str, Value] = dict.fromkeys(ways, (None, NULL))
    for number, _ in enumerate(cursor.documents() if ways else ()):
        if number:
            return None
        for reached in cursor.walk(targets):
            if reached in targets:
                raw = cursor.value()["raw"][0]
                within = [path for path, way in ways.items() if way[: len(reached)] == reached]
                header |= {path: _value(raw, path, len(reached), dialect) for path in within}
            else:
                cursor.skip()
    return header


def _value(raw: bytes, path: str, followed: int, dialect: Dialect) -> Value:
    text = pl.Series([decode_header(raw, dialect)])
    if len(raw) > _LONGEST:
        raise FileError(f"its header field {path} is longer than the limit of {_LONGEST >> 20} MiB")
    if not text.str.contains(GRAMMAR).all():
        raise FileError(f"its header field {path} is not valid JSON")
    try:
        tree = read_tree(text, last_key_wins=dialect.duplicate_keys == "last")
    except UnfitError as error:
        raise FileError(f"its header field {path} {error.message}") from None
    field = select(tree, np.arange(1), jsonpath.spelled(_steps(path)[followed:]))[1]
    return field.cells[0], int(field.kinds[0]) if field.kinds.size else NULL


def header_fields(tree: Tree, records: Offsets, dialect: Dialect) -> Iterator[tuple[str, Field]]:
    """Each header field's name, and its cell for each record."""
    followed, left = len(steps_followed(dialect)), steps_left(dialect) or ()
    for path in dialect.header_fields:
        steps = _steps(path)
        name = jsonpath.DOCUMENT + jsonpath.spelled(steps)[1:]
        if value := dialect.found.get("header", {}).get(path):
            field = Field(pl.Series([value[0]], dtype=pl.String), np.array([value[1]], np.uint8))
            yield name, field.gather(np.zeros(records.size, np.intp))
        else:
            # A wildcard that the record path has too stands for the item that the record is in.
            shared = _same_steps(steps[followed:], left)
            origins = follow(tree, np.arange(tree.size), left[:shared])
            field = select(tree, origins, jsonpath.spelled(steps[followed + shared :]))[1]
            yield name, field.gather(enclosing(tree, origins, records))


def _same_steps(first: Steps, second: Steps) -> int:
    return min(jsonpath.shared_steps(first, second), jsonpath.shared_steps(second, first))


def _steps(path: str) -> Steps:
    return jsonpath.steps_of(path) or ()
