"""Recognises XML, and settles what must hold for all its records before any one of them is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from streams.formats.contract import Sample
from streams.formats.options import Dialect
from streams.formats.options.xml import PREFIXED_NAME, check_path
from streams.formats.text import utf8_blocks
from streams.formats.xml.documents import internal_dtd, read_document
from streams.formats.xml.fields import Fields
from streams.formats.xml.names import Spelling, chosen_prefixes, label
from streams.formats.xml.nodes import Nodes
from streams.formats.xml.outline import Element, find, outline, prolog_length, record_tag
from streams.formats.xml.splitting import Splitter, outside_notices
from streams.model import limits
from streams.model.errors import FileError
from streams.model.names import match_key

_START_TAG = rf"""<(?P<name>{PREFIXED_NAME})(?:\s+{PREFIXED_NAME}\s*=\s*(?:"[^<"]*"|'[^<']*'))*+\s*"""
# An element that holds others, or stands by itself: not <DATE>,<TIME> or <b>a cell</b>,1.
_LOOKS_LIKE_XML = re.compile(rf"{_START_TAG}(?:>\s*<(?=.*?(?:</|/>))|(?:/>|>.*?</(?P=name)\s*>)\s*(?:<|\Z))", re.S)
_ANNOUNCED = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE\s)")
_SURVEY_CHUNK_BYTES, _SURVEY_CHUNKS = 1 << 20, 64


def detect(sample: Sample) -> Dialect | None:
    settled, earlier = sample.settled, sample.earlier
    text = sample.head.decode(errors="replace")
    is_meant = sample.forced or settled.record_tag or settled.xpaths or _ANNOUNCED.match(text)
    start = prolog_length(text)
    if start is None and is_meant and not sample.whole:
        # A DTD can be longer than the sample.
        blocks = utf8_blocks(sample.content, settled.charset, limits.RECORD_BYTES // 4, settled.start)
        text = next(blocks).decode(errors="replace")
        start = prolog_length(text)
    if start is None:
        if is_meant:
            raise FileError("it has no XML element, so it is truncated or not XML. Name another format with --format")
        return None
    if not is_meant and not _is_xml(sample, text, start):
        return None
    elements = outline(text)
    known = [path for path in sample.expected if _is_path(path)]
    tag = settled.record_tag or record_tag(elements, earlier.record_tag, [*settled.xpaths, *known])
    dialect = sample.dialect(
        record_tag=tag,
        fields=tuple(dict.fromkeys(settled.xpaths)),
        xml_arrays=settled.xml_arrays or earlier.xml_arrays,
        xml_namespaces=settled.xml_namespaces or chosen_prefixes(text, earlier.xml_namespaces),
        found={
            **internal_dtd(text[:start]),
            "twins": _twins(find(elements, tag) if tag else None),
            "mixed": [path for path in known if path.endswith("node()")],
        },
    )
    return _surveyed(sample, dialect, known)


def _is_xml(sample: Sample, text: str, start: int) -> bool:
    if sample.settled.delimiter:
        return False
    if "xml" in (sample.extension, sample.earlier.format):
        return True
    has_only_comments_before = not re.sub(r"(?s)<!--.*?-->|<\?.*?\?>|<!DOCTYPE.*", "", text[:start]).strip()
    return has_only_comments_before and bool(_LOOKS_LIKE_XML.match(text, start))


def _is_path(text: str) -> bool:
    try:
        check_path(text)
    except ValueError:
        return False
    return True


def _twins(record: Element | None) -> list[str]:
    """Prefixed names that have a sibling of the same name with no prefix, and so keep a prefix in any case."""
    return [
        child.written
        for parent in (record.walk() if record else ())
        for child in parent.children.values()
        if child.local != child.written and child.local in parent.children
    ]


@dataclass
class _Survey:
    """The fields of the records so far."""

    fields: set[str] = field(default_factory=set)
    filled: set[str] = field(default_factory=set)
    arrays: set[str] = field(default_factory=set)
    wholes: set[str] = field(default_factory=set)
    # The names that are in use with no prefix.
    plain: set[str] = field(default_factory=set)

    def add(self, records: pl.Series, dialect: Dialect, known: Sequence[str]) -> None:
        document, _ = read_document(records, dialect)
        if not document:
            return
        nodes = Nodes(document, Spelling(dialect))
        self.plain |= {place.name.spelled for place in nodes.places if ":" not in place.name.spelled}
        fields = Fields(nodes, _with_found(dialect, plain=self.plain), known)
        self.fields |= fields.columns.keys()
        self.filled |= {path for path, cells in fields.columns.items() if cells.null_count() < len(cells)}
        self.arrays |= fields.arrays
        self.wholes |= fields.wholes
        if len(self.fields) > limits.COLUMNS:
            raise FileError(f"it has more fields than the limit of {limits.COLUMNS:,} columns. Name some with --xpaths")

    def outermost(self, paths: set[str]) -> list[str]:
        """Those of the paths whose values are in no field that keeps an element whole."""
        return sorted(path for path in paths if not any(_is_within(path, whole) for whole in self.wholes))


def _is_within(path: str, whole: str) -> bool:
    if whole == "node()":
        return path == "text()"
    element = whole.removesuffix("/node()")
    if element == whole:
        return path.startswith(f"{element}/")
    return path != whole and path.startswith(f"{element}/") and not path.startswith(f"{element}/@")


def _surveyed(sample: Sample, dialect: Dialect, known: Sequence[str]) -> Dialect:
    """Finds which new fields repeat or mix text with elements, since a record cannot tell that of the others."""
    splitter, survey = Splitter(dialect.model_copy(update={"chunk_bytes": _SURVEY_CHUNK_BYTES})), _Survey()
    labels = {match_key(label(path)) for path in sample.expected}
    for records in islice(splitter.chunks(sample.content), _SURVEY_CHUNKS):
        texts = pl.Series([record.decode(errors="replace") for record in records.frame["raw"]])
        survey.add(texts, _with_found(dialect, scope=splitter.scope or {}), known)
        if all(match_key(label(path)) in labels for path in survey.fields):
            break
    # A field that has a column keeps its shape.
    arrays = () if sample.settled.xml_arrays else survey.outermost(survey.arrays - {*known, *dialect.xml_arrays})
    mixed = survey.outermost({path for path in survey.wholes if path.endswith("node()")})
    # An empty element is no field if elsewhere it holds others.
    holders = {path[: step.end()] for path in (*survey.fields, *known) for step in re.finditer(r"/(?!text\(\))", path)}
    empty = [path for path in survey.fields - survey.filled if path.removesuffix("text()") not in {"", *holders}]
    notices = outside_notices(list(splitter.outside), dialect.record_tag)
    if repeating := sorted(survey.arrays.intersection(known).difference(dialect.xml_arrays)):
        notices += (
            f"Some records have several values for {', '.join(repeating)}, which are given as a JSON array. "
            "List a path under xmlArrays to always get one.",
        )
    return _with_found(
        dialect.model_copy(update={"xml_arrays": (*dialect.xml_arrays, *arrays), "notices": notices}),
        scope=splitter.scope or {},
        outside=list(splitter.outside),
        plain=sorted(survey.plain),
        mixed=[*dialect.found["mixed"], *mixed],
        empty=[] if dialect.xpaths else sorted(empty),
    )


def _with_found(dialect: Dialect, **found: object) -> Dialect:
    return dialect.model_copy(update={"found": dialect.found | found})
