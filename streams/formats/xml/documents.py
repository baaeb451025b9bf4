"""Parses a chunk's records as one document, and says what is wrong with each that cannot be part of it."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import polars as pl
from lxml import etree

from streams.formats.options import Dialect
from streams.formats.options.xml import PREFIXED_NAME
from streams.formats.xml.names import declarations
from streams.formats.xml.tags import PLAIN, Tags
from streams.model import limits

# Above a record stand the chunk's root and the element around each record.
RECORD_DEPTH = 2
_CLOSING = "</_></_>"
_DTD_PART = re.compile(
    rf"""<!--.*?(?:-->|\Z)|<!ENTITY\s+(?P<entity>{PREFIXED_NAME})\s+(?P<value>"[^"%]*"|'[^'%]*')\s*>"""
    r"""|<!ATTLIST\s+(?P<element>[^\s<>]+)(?:[^<>"'%]|"[^<"&]*"|'[^<'&]*')*+>""",
    re.S,
)
_REFERENCE = re.compile(rf"&(?:#0*38;|#x0*26;)?({PREFIXED_NAME});")
# Entities may add this much to a record. It is below libxml2's own limit, which depends on the rest of the document.
_EXPANSION_BYTES, _EXPANSION_RATIO, _REFERENCE_BYTES = 512 << 10, 100, 20
_Errors = etree.ErrorTypes
# Exporters write these often, and no value depends on them.
_HARMLESS = (_Errors.WAR_NS_URI, _Errors.NS_ERR_UNDEFINED_NAMESPACE, _Errors.DTD_XMLID_VALUE, _Errors.DTD_MULTIPLE_ID)
_UNKNOWN_ENTITY = (
    "has an entity that the file does not define, and no external entity or DTD is read. "
    "Write the character itself, or &amp; for an ampersand"
)
_TOO_DEEP = f"is nested deeper than the limit of {limits.NESTING} elements"
_EXPANDS = (
    "has entities or default attributes that expand past the limit of "
    f"{_EXPANSION_RATIO} times its size or {_EXPANSION_BYTES >> 10} KiB. Write their values out"
)
_ESCAPE = "has an & or a < that starts nothing. Write them as &amp; and &lt;"
_UNPAIRED = "has a tag that is not closed, or not opened. Give each start tag its end tag"
_holds_one = etree.XPath("count(*) = 1 and count(*/*) = 1 and count(*/node()) = 1")
_is_too_deep = etree.XPath(f"boolean(*{'/*' * (limits.NESTING + 1)})")
_MESSAGES = {
    _Errors.ERR_UNDECLARED_ENTITY: _UNKNOWN_ENTITY,
    _Errors.ERR_RESOURCE_LIMIT: "is past the limit for nesting or for the expansion of entities",
    _Errors.ERR_NAME_REQUIRED: _ESCAPE,
    _Errors.ERR_ENTITYREF_SEMICOL_MISSING: _ESCAPE,
    _Errors.ERR_LT_IN_ATTRIBUTE: "has an attribute with a < in it, or with no closing quote. Write < as &lt;",
    _Errors.ERR_TAG_NAME_MISMATCH: _UNPAIRED,
    _Errors.ERR_TAG_NOT_FINISHED: _UNPAIRED,
    _Errors.ERR_INVALID_CHAR: "has a control character that XML does not allow. Take it out",
}


class Document:
    """Well-formed records under one root, each in an element of its own. Its tree is only built if it is needed."""

    def __init__(self, count: int, source: bytes | etree._Element) -> None:
        self.count, self._source = count, source
        self.tags = Tags(source) if isinstance(source, bytes) else self.rewritten

    @cached_property
    def root(self) -> etree._Element:
        return etree.fromstring(self._source, _parser()) if isinstance(self._source, bytes) else self._source

    @cached_property
    def rewritten(self) -> Tags:
        """The same elements as `tags`, in lxml's spelling."""
        return Tags(etree.tostring(self.root, encoding="utf-8"))


class _NoTree:
    """A parser's target that takes no events, so that the parser only checks the text."""

    def close(self) -> None:
        pass


def internal_dtd(prolog: str) -> dict[str, Any]:
    """The entities and default attributes that the file itself spells out, so nothing that names another file."""
    entities: dict[str, str] = {}
    defaults, sizes = [], Counter[str]()
    for part in _DTD_PART.finditer(prolog):
        if "\ufffd" in part[0]:
            continue
        if part["entity"] and _is_sound(part[0]):
            entities.setdefault(part["entity"], part["value"])
        elif part["element"] and _is_sound(part[0]):
            defaults.append(part[0])
            sizes[f"<{part['element']}"] += sum(map(len, re.findall(r""""[^"]*"|'[^']*'""", part[0])))
    dtd = "".join([*(f"<!ENTITY {name} {value}>" for name, value in entities.items()), *defaults])
    return {"dtd": dtd, "expansions": {**sizes, **{f"&{name};": size for name, size in _sizes(entities).items()}}}


def _is_sound(declaration: str) -> bool:
    return not isinstance(_parsed(f"<!DOCTYPE _ [{declaration}]><_/>".encode()), str)


def _sizes(entities: Mapping[str, str]) -> dict[str, int]:
    """What each entity expands to. One that refers to itself is past any limit."""
    uses = {name: [used for used in _REFERENCE.findall(value) if used in entities] for name, value in entities.items()}
    sizes = dict.fromkeys(entities, _EXPANSION_BYTES + 1)
    order = TopologicalSorter(uses)
    with suppress(CycleError):
        order.prepare()
    while ready := order.get_ready():
        for name in ready:
            size = _REFERENCE_BYTES + len(entities[name].encode()) + sum(sizes[used] for used in uses[name])
            sizes[name] = min(size, sizes[name])
        order.done(*ready)
    return sizes


def read_document(records: pl.Series, dialect: Dialect) -> tuple[Document | None, dict[int, str]]:
    """The good records, if there are any, and what is wrong with each of the others, by its position."""
    faults = dict.fromkeys(_expanding(records, dialect.found["expansions"]), _EXPANDS)
    doctype = f"<!DOCTYPE _ [{dtd}]>" if (dtd := dialect.found["dtd"]) else ""
    opening = f"{doctype}<_{declarations(dialect.found['scope'])}><_>"
    records = records.str.strip_chars(" \t\r\n")
    if not faults and (document := _together(opening, records)):
        return document, faults
    root = etree.Element("_")
    for position, record in enumerate(records):
        alone = faults.get(position) or _alone(f"{opening}{record}{_CLOSING}".encode())
        if isinstance(alone, str):
            faults[position] = alone
        else:
            root.append(alone)
    return Document(len(root), root) if len(root) else None, faults


def _together(opening: str, records: pl.Series) -> Document | None:
    """None if any record is at fault."""
    data = b"".join((opening.encode(), b"</_><_>".join(records.cast(pl.Binary).to_list()), _CLOSING.encode()))
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    is_plain = pl.Series([data]).cast(pl.String).str.contains(PLAIN).item()
    root = _parsed(data, _NoTree() if is_plain else None)
    if isinstance(root, str):
        return None
    document = Document(len(records), data if is_plain else root)
    is_shallow = len(document.tags.levels) <= RECORD_DEPTH + limits.NESTING
    return document if is_shallow and document.tags.holds_one_each(len(records)) else None


def _alone(data: bytes) -> etree._Element | str:
    """The record in an element that declares its namespaces, or what is wrong with it."""
    root = _parsed(data)
    if isinstance(root, str):
        return root
    if not _holds_one(root):
        return "is not one XML element. Put one start tag and one end tag around it"
    if _is_too_deep(root):
        return _TOO_DEEP
    root[:] = root[0][:]
    return root


def _expanding(records: pl.Series, sizes: Mapping[str, int]) -> list[int]:
    """The records that grow too much. `sizes` has what each &entity; adds, and each <element with defaults."""
    if not sizes:
        return []
    size = pl.element().replace_strict(sizes, default=0, return_dtype=pl.Int64)
    added = records.str.extract_all(r"&[^&;<]+;|<[^\s/<>]+").list.eval(size).list.sum()
    allowed = (records.str.len_bytes().cast(pl.Int64) * _EXPANSION_RATIO).clip(0, _EXPANSION_BYTES)
    return (added > allowed).arg_true().to_list()


def _parsed(data: bytes, target: _NoTree | None = None) -> etree._Element | str:
    """The root, or what is wrong."""
    parser = _parser(target)
    root: etree._Element = etree.fromstring(data, parser)
    for error in parser.error_log.filter_from_errors():
        if error.type not in _HARMLESS:
            kind = re.sub(".*ERR_", "", error.type_name).replace("_", " ").lower()
            return _MESSAGES.get(error.type, f"is not well-formed XML ({kind}). Correct its markup")
    return root


def _parser(target: Any = None) -> Any:
    # Recovery is only there to get past harmless errors. After any other, its result is not used.
    return etree.XMLParser(
        target=target,
        recover=True,
        resolve_entities="internal",
        no_network=True,
        attribute_defaults=True,
        huge_tree=True,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
    )
