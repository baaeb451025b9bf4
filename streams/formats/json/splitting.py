"""Cuts a file into records."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from streams.formats import jsonpath
from streams.formats.contract import Content
from streams.formats.json.cursor import Cursor
from streams.formats.json.layout import Layout, way_to_items
from streams.formats.json.syntax import ARRAY, NULL, OBJECT
from streams.formats.jsonpath import Steps
from streams.formats.options import Dialect
from streams.formats.text import cut
from streams.model.chunk import Records
from streams.model.errors import FileError

_MOST_NAMED = 20
_NO_RECORDS = pl.DataFrame(schema={"_row": pl.UInt64, "_line": pl.UInt64, "raw": pl.Binary})


def split(content: Content, dialect: Dialect) -> Iterator[Records]:
    if dialect.found["layout"] == Layout.LINES:
        yield from cut(content, dialect)
        return
    cursor, outside = Cursor(content, dialect), dict[Steps, None]()
    frames = cursor.values() if dialect.found["layout"] == Layout.VALUES else _items(cursor, dialect, outside)
    # The last chunk is held back, to carry what only the end of the file tells.
    last = Records(_NO_RECORDS)
    for frame in frames:
        if last.frame.height and frame.height:
            yield last
        last = Records(frame) if frame.height else last
    last = replace(last, notices=outside_notices(outside, dialect))
    if last.frame.height or last.notices:
        yield last


def _items(cursor: Cursor, dialect: Dialect, outside: dict[Steps, None]) -> Iterator[pl.DataFrame]:
    """The items at the record path. What lies beside it is noted in `outside`."""
    way, reached = way_to_items(dialect.record_path), False
    has_wildcard = way != jsonpath.steps_of(dialect.record_path or "$")
    for _ in cursor.documents():
        for path in cursor.walk([way]):
            kind = cursor.peek()
            if path == way and (kind == ARRAY or (kind == OBJECT and has_wildcard)):
                yield from cursor.items(dialect.chunk_bytes)
            elif path == way and kind == OBJECT:
                yield cursor.value()
            else:
                cursor.skip()
                if not (kind == NULL and path == way[: len(path)]):
                    if len(outside) <= _MOST_NAMED + len(dialect.header_fields):
                        outside[path] = None
                    continue
            reached = True
    if not reached:
        raise FileError(
            f"it has no array or object at {dialect.record_path}, but has {_listed(outside) or 'none'}. "
            "Correct recordPath, or leave it out to have it detected"
        )


def outside_notices(paths: Iterable[Steps], dialect: Dialect) -> tuple[str, ...]:
    copied = [jsonpath.steps_of(path) or () for path in dialect.header_fields]
    left = [path for path in paths if not any(jsonpath.shared_steps(own, path) == len(own) for own in copied)]
    notice = (
        f"Outside the record path {dialect.record_path}, and not loaded: {_listed(left)}. "
        "Name values in headerFields to copy them onto every row, or set another recordPath."
    )
    return (notice,) if left else ()


def _listed(paths: Iterable[Steps]) -> str:
    names = [jsonpath.spelled(path)[:100] for path in paths]
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if len(names) > _MOST_NAMED else "")
