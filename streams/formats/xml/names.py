"""How elements and attributes are spelled in paths, and how paths are spelled in column names."""

import html
import re
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from streams.formats.options import Dialect
from streams.formats.options.xml import NAME, path_tokens

SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
_XML = "http://www.w3.org/XML/1998/namespace"
_DECLARATION = re.compile(rf"""\sxmlns(?::({NAME}))?\s*=\s*("[^"<]*"|'[^'<]*')""")

# Namespaces by their prefix, which is empty for the default one. They are escaped as in the file, and in quotes.
Scope = Mapping[str, str]


class Name(NamedTuple):
    # As paths have it, after an @ if it is an attribute's.
    spelled: str
    local: str
    # None if its prefix was never declared.
    uri: str | None
    # As the file has it.
    written: str


def declared(tags: str) -> list[tuple[str, str]]:
    return _DECLARATION.findall(tags) if "xmlns" in tags else []


def declarations(scope: Scope) -> str:
    return "".join(f" xmlns{':' if prefix else ''}{prefix}={quoted}" for prefix, quoted in scope.items())


def namespace_of(written: str, scope: Scope) -> str | None:
    prefix = written.rpartition(":")[0]
    if prefix in scope:
        return _uri(scope[prefix])
    return {"": "", "xml": _XML}.get(prefix)


def _uri(quoted: str) -> str:
    return re.sub(r"&#?\w+;", lambda reference: html.unescape(reference[0]), quoted[1:-1])


def chosen_prefixes(text: str, earlier: Iterable[str]) -> tuple[str, ...]:
    """A prefix for each namespace that the text declares: the one that it had earlier, or else the text's own."""
    used = {_uri(quoted): prefix for prefix, quoted in sorted(declared(text), key=lambda pair: bool(pair[0]))}
    before = _by_prefix(earlier)
    uris = {prefix: uri for prefix, uri in before.items() if uri in used}
    for uri, prefix in used.items():
        if uri and uri not in uris.values():
            uris[_free_prefix(uri, prefix, uris)] = uri
    return tuple(f"{prefix}={uri}" for prefix, uri in (before | uris).items() if "\n" not in uri)


def _by_prefix(pairs: Iterable[str]) -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in pairs)


def _free_prefix(uri: str, own: str, taken: Mapping[str, str]) -> str:
    prefix = own or ["ns", *re.findall("[A-Za-z]{2,}", uri)][-1].lower()
    return f"{prefix}_{zlib.crc32(uri.encode()) & 0xFFFF:04x}" if prefix in taken else prefix


class Spelling:
    """A name in its record's namespace, or in none, is plain. Any other has a prefix."""

    def __init__(self, dialect: Dialect) -> None:
        self.uris = _by_prefix(dialect.xml_namespaces)
        self._prefixes = {uri: prefix for prefix, uri in self.uris.items()}
        self._twins = frozenset(dialect.found.get("twins", ()))

    def element(self, written: str, scope: Scope, record_uri: str | None) -> Name:
        uri, local = namespace_of(written, scope), written.rpartition(":")[2]
        plain = uri == "" or (uri == record_uri and written not in self._twins)
        return Name(local if plain else self._prefixed(written, uri), local, uri, written)

    def attribute(self, written: str, scope: Scope) -> Name:
        if ":" not in written:
            return Name(f"@{written}", written, "", written)
        uri = namespace_of(written, scope)
        return Name(f"@{self._prefixed(written, uri)}", written.rpartition(":")[2], uri, written)

    def _prefixed(self, written: str, uri: str | None) -> str:
        own, _, local = written.rpartition(":")
        return f"{self._prefixes.get(uri) or _free_prefix(uri, own, self.uris)}:{local}" if uri else written


@lru_cache(maxsize=8192)
def label(path: str) -> str:
    """The names and quoted texts of a path. An absolute path's first name is the record's, and is left out."""
    if not re.search(r"[/@(\[:]", path):
        return path
    tokens = list(path_tokens(re.sub(r"""namespace-uri\(\)\s*=\s*("[^"]*"|'[^']*')""", "", path)))
    words = [text.strip("'\"") for role, text in tokens if role not in ("other", "function") and text != "*"]
    if len(words) > 1 and re.match(r"//?(?!\*/)", path):
        del words[0]
    if tokens[:1] == [("function", "count")]:
        words.append("count")
    return "_".join(words).replace(":", "_") or "text"
