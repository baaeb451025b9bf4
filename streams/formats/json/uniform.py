"""A short cut for records that differ only in their scalars, as exports do.

One stand-in with a mark for each scalar is parsed in full. Where its marks end up tells which scalar fills which field.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from uuid import uuid4

import numpy as np
import polars as pl

from streams.formats.contract import Parsed, positions
from streams.formats.json import syntax
from streams.formats.json.syntax import BARE, LOOSE_STRING, NULL, QUOTE, STRING
from streams.formats.text import Offsets, Slicer
from streams.values.patterns import escape

_TOKEN = re.compile(rf"{LOOSE_STRING}(?P<key>\s*:)?|{BARE}")
# No file holds it, so a cell that is not a scalar is never taken for one.
_MARK = uuid4().hex
# Fewer records do not repay compiling a regex, and longer ones make it too large.
_FEWEST_RECORDS, _MOST_SCALARS, _LONGEST = 200, 150, 16 << 10


def parse_uniform(texts: pl.Series, parse_one: Callable[[str], Parsed]) -> Parsed | None:
    """What `parse_one` would give for all the texts. None unless they have one shape, and each field is a scalar."""
    joints = _joints(texts)
    if joints is None:
        return None
    data = texts.str.join("").cast(pl.Binary).item()
    starts, ends = _scalars(data, joints, len(texts))
    kinds = np.frombuffer(data, np.uint8).take(starts)
    nulls, strings = kinds == NULL, kinds == QUOTE
    marks = ["null" if empty else f'"{_MARK}{number}"' for number, empty in enumerate(nulls.all(axis=1))]
    model = parse_one("".join(joint + mark for joint, mark in zip(joints, [*marks, ""], strict=True)))
    if model.cells.height != 1 or not all(cell is None or cell.startswith(_MARK) for cell in model.cells.row(0)):
        return None
    slicer, has_escapes, columns, with_strings = Slicer(data), b"\\" in data, {}, set()
    for name, cell in model.cells.row(0, named=True).items():
        if cell is None:
            columns[name] = pl.repeat(None, len(texts), dtype=pl.String, eager=True)
            continue
        n = int(cell.removeprefix(_MARK))
        columns[name] = slicer.column(starts[n] + strings[n], ends[n] - strings[n], nulls[n])
        if strings[n].any():
            with_strings.add(name)
            # Of scalars, only strings hold backslashes.
            columns[name] = syntax.unescaped(columns[name]) if has_escapes else columns[name]
    return replace(model, cells=pl.DataFrame(columns), index=positions(len(texts)), strings=frozenset(with_strings))


def _joints(texts: pl.Series) -> list[str] | None:
    """The text before, between and after the scalars, if it is the same in every record."""
    first = texts[0] if len(texts) >= _FEWEST_RECORDS else None
    if not first or len(first) > _LONGEST or first[0] not in "[{":
        return None
    spans = [token.span() for token in _TOKEN.finditer(first) if not token["key"]]
    edges = [0, *(edge for span in spans for edge in span), len(first)]
    joints = [first[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if not 0 < len(spans) <= _MOST_SCALARS or not texts.head(1).str.contains(syntax.GRAMMAR).all():
        return None
    shape = "^" + f"(?:{STRING}|{BARE})".join(map(escape, joints)) + "$"
    same = all(part.str.contains(shape).all(ignore_nulls=False) for part in (texts.head(_FEWEST_RECORDS), texts))
    return joints if same else None


def _scalars(data: bytes, joints: list[str], count: int) -> tuple[Offsets, Offsets]:
    """Starts and ends, with a row for each scalar and a column for each record."""
    at = syntax.punctuation(data)[0].reshape(count, -1).T
    encoded = [joint.encode() for joint in joints]
    marks = [syntax.punctuation(joint)[0] for joint in encoded]
    after = np.cumsum([own.size for own in marks[:-1]])
    starts, ends = at[after - 1], at[after]
    starts += np.array([len(joint) - own[-1] for joint, own in zip(encoded[:-1], marks, strict=False)])[:, None]
    ends -= np.array([own[0] for own in marks[1:]])[:, None]
    return starts, ends
