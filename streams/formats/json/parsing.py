"""From records' texts to cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from streams.formats import jsonpath
from streams.formats.contract import REJECTS, Parsed, positions
from streams.formats.json import flex
from streams.formats.json.flattening import Flattening
from streams.formats.json.header_fields import header_fields
from streams.formats.json.layout import Layout, steps_left
from streams.formats.json.selecting import Field, enclosing, field_of, follow, search
from streams.formats.json.syntax import ARRAY, BARE, GRAMMAR, LOOSE_GRAMMAR, LOOSE_STRING, OBJECT, QUOTE
from streams.formats.json.tree import INVALID, Tree, UnfitError, read_tree
from streams.formats.json.uniform import parse_uniform
from streams.formats.jsonpath import Wildcard
from streams.formats.options import Dialect
from streams.formats.text import Offsets
from streams.model.causes import Cause

# What may stand around a line's value: a JSON text sequence's mark, a joined file's byte-order mark, a comma.
PADDING = " \t\r\n\x1e\ufeff,"
_TEXT = pl.col("text")
_NO_REJECTS = REJECTS.to_frame().drop("cause")
_BAD_STRING = (
    "has a string with an invalid escape, half a surrogate pair or a raw control character. "
    "Write a backslash as \\\\, a tab as \\t and a line break as \\n"
)
_NO_OBJECT = "is not a JSON object, as the other records are. If the records lie within it, set recordPath"
_NO_OBJECT_IN_LINE = "does not hold exactly one whole JSON object"


def parse(records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    texts = _texts(records, dialect)
    # A filter looks at values, so no record can stand in for the others.
    asked = (*paths, *dialect.always_paths, dialect.record_path or "$")
    is_plain = all(jsonpath.steps_of(path) is not None for path in asked)

    def parse_one(text: str) -> Parsed:
        return _parse_any(pl.Series("text", [text]).to_frame().with_row_index(), dialect, paths)

    parsed = parse_uniform(texts["text"], parse_one) if is_plain else None
    parsed = replace(parsed, index=texts["index"]) if parsed else _parse_any(texts, dialect, paths)
    return replace(parsed, skipped=len(records) - parsed.index.n_unique() - parsed.rejects.height)


def _parse_any(texts: pl.DataFrame, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    texts, rejects = _grammatical(texts)
    parsed = Parsed(pl.DataFrame(), positions(0))
    # Each kind of fault costs one more pass, and only a chunk that has it.
    while texts.height:
        try:
            parsed = _table(_tree(texts, dialect), dialect, paths)
            break
        except UnfitError as error:
            texts, rejects = _without(texts, rejects, error)
    if rejects.height:
        rejects = rejects.with_columns(cause=pl.lit(Cause.MALFORMED.value)).select(REJECTS.names())
        parsed = replace(parsed, rejects=rejects.sort("index"))
    return replace(parsed, index=texts["index"].gather(parsed.index))


def readable_tree(records: pl.Series, dialect: Dialect) -> Tree | None:
    """The tree of those records that are valid JSON."""
    texts, rejects = _grammatical(_texts(records, dialect))
    while texts.height:
        try:
            return _tree(texts, dialect)
        except UnfitError as error:
            texts, rejects = _without(texts, rejects, error)
    return None


def _tree(texts: pl.DataFrame, dialect: Dialect) -> Tree:
    return read_tree(texts["text"], last_key_wins=dialect.duplicate_keys == "last" and not dialect.flex_table)


def _without(texts: pl.DataFrame, rejects: pl.DataFrame, error: UnfitError) -> tuple[pl.DataFrame, pl.DataFrame]:
    unfit = texts[error.texts].select("index", message=pl.lit(error.message))
    return texts[np.delete(np.arange(texts.height), error.texts)], pl.concat([rejects, unfit])


def _texts(records: pl.Series, dialect: Dialect) -> pl.DataFrame:
    """The `index` and the JSON `text` of each record that is neither blank nor a comment."""
    stripped = records.str.strip_chars(PADDING).alias("text")
    texts = pl.DataFrame([positions(len(records)), stripped]).filter(stripped != "")
    if dialect.comment and dialect.found["layout"] == Layout.LINES:
        texts = texts.filter(~_TEXT.str.starts_with(dialect.comment))
    if dialect.ignore_text_around:
        return texts.with_columns(_object_in_line(texts["text"]))
    if dialect.found["layout"] == Layout.DOCUMENT:
        is_member = _TEXT.str.contains(rf"^{LOOSE_STRING}\s*:")
        opener, closer = (
            pl.when(is_member).then(pl.lit(curly)).otherwise(pl.lit(square)) for curly, square in ("{[", "}]")
        )
        return texts.with_columns(text=pl.concat_str(opener, _TEXT, closer))
    return texts


def _grammatical(texts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The texts that match the grammar, and the `index` and a `message` of the others."""
    valid = texts["text"].str.contains(GRAMMAR).fill_null(False)
    if valid.all():
        return texts, _NO_REJECTS
    message = (
        pl.when(_TEXT.is_null())
        .then(pl.lit(_NO_OBJECT_IN_LINE))
        .when(_TEXT.str.contains(LOOSE_GRAMMAR))
        .then(pl.lit(_BAD_STRING))
        .otherwise(pl.lit(INVALID))
    )
    return texts.filter(valid), texts.filter(~valid).select("index", message=message)


def _object_in_line(lines: pl.Series) -> pl.Series:
    """NULL where a line has no object, or more of JSON after it."""
    rest = lines.str.extract(r'\{\s*".*', 0)
    objects = rest.str.extract(rf"^\{{(?:{LOOSE_STRING}|{BARE}|[\s,:\[\]{{}}])*\}}", 0)
    return objects.set(rest.str.strip_prefix(objects).str.contains(r'"\s*:').fill_null(False), None)


def records_in(tree: Tree, dialect: Dialect) -> Offsets:
    """The nodes at the record path."""
    texts, steps = np.arange(tree.size), steps_left(dialect)
    if steps is None:
        nodes = search(tree, texts, dialect.record_path or "$")
        nodes = nodes[np.argsort(tree.starts[nodes])]
        # A match inside another is part of that record.
        return nodes[tree.starts[nodes] >= np.append(0, np.maximum.accumulate(tree.ends[nodes]))[:-1]]
    nodes = follow(tree, texts, steps)
    if not steps or isinstance(steps[-1], Wildcard):
        return nodes
    # A path that ends at an array means its elements.
    kinds = tree.kinds[nodes]
    nodes = np.append(nodes[kinds == OBJECT], tree.children(nodes[kinds == ARRAY]))
    return nodes[np.argsort(tree.starts[nodes])]


def _table(tree: Tree, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    records = records_in(tree, dialect)
    if (dialect.found["objects"] or dialect.flex_table) and (others := records[tree.kinds[records] != OBJECT]).size:
        raise UnfitError(tree.text_of(others), _NO_OBJECT)
    if not records.size:
        return Parsed(pl.DataFrame(), positions(0))
    if dialect.flex_table:
        flex.check(tree, records)
    asked = dict.fromkeys([*paths, *dialect.always_paths])
    within = [path for path in asked if not path.startswith(jsonpath.DOCUMENT) and not jsonpath.is_key(path)]
    flattening = Flattening(tree, records, dialect, within)
    rows, own = flattening.table()
    fields = {name: field.gather(rows) for name, field in _keys(tree, records, dialect)} | own
    fields |= {name: field.gather(rows) for name, field in header_fields(tree, records, dialect)}
    absent = field_of(tree, records[:0])
    fields |= {path: absent.spread(rows[:0], rows.size) for path in dialect.always_paths if path not in fields}
    types = dict.fromkeys(flattening.containers, "String")
    return Parsed(
        pl.DataFrame({name: field.cells for name, field in fields.items()}),
        pl.Series("index", tree.text_of(records)[rows].astype(np.uint32)),
        strings=frozenset(name for name, field in fields.items() if field.has_strings),
        arrays=frozenset(name for name, field in fields.items() if field.is_arrays),
        types=types | ({"$": "JSON"} if dialect.flex_table else {}),
    )


def _keys(tree: Tree, records: Offsets, dialect: Dialect) -> Iterator[tuple[str, Field]]:
    """The keys that the record path's wildcards pass through."""
    steps = steps_left(dialect) or ()
    wildcards = [length for length, step in enumerate(steps, 1) if isinstance(step, Wildcard)]
    names = Field(tree.names, np.array([QUOTE], np.uint8))
    for height, length in enumerate(reversed(wildcards)):
        passed = follow(tree, np.arange(tree.size), steps[:length])
        keys = tree.keys[passed[enclosing(tree, passed, records)]]
        if (keys >= 0).any():
            yield jsonpath.KEY + "~" * height, names.gather(keys)
