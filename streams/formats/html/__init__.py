"""A table of an HTML page, or the page as one row. Nothing that the page links to is fetched."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

import polars as pl
from lxml import etree

from streams.formats.cells import FAULT, chunks, fault, parse
from streams.formats.contract import Content, Sample
from streams.formats.grid import Grid, Layout, kept
from streams.formats.html.tables import Element, grid_of, shown_texts
from streams.formats.options import Dialect
from streams.formats.options.xml import XmlOptions
from streams.formats.text import utf8_blocks, wrong_charset
from streams.model.causes import Cause
from streams.model.chunk import Records
from streams.model.errors import FileError
from streams.model.names import match_key

__all__ = ["detect", "parse", "split"]

_PAGE_FIELDS = ("title", "text", "source")
_OPENING = re.compile(rb"(?:\s|\xef\xbb\xbf|<\?[^>]*>|<!--.*?-->)*+<(?P<tag>!doctype\s+[\w:-]+|[\w:-]+)", re.I | re.S)
_FRAGMENT_TAGS = {
    *b"table head body meta title style script link div span p br hr center font form b h1 h2 h3 h4".split(),
    *b"section article main header".split(),
}
# A character that no text uses stands in for bytes that do not decode.
_UNDECODED = "\U0010ffff"


def _is_html(sample: Sample) -> bool:
    """A whole page says that it is one. A fragment must start as one does, and have a table's cells or the name."""
    options = sample.settled
    if sample.forced or options.html_mode or options.html_table:
        return True
    if any(getattr(options, name) != field.default for name, field in XmlOptions.model_fields.items()):
        return False
    head = sample.head
    if options.skip_lines:
        # They are the table's rows, and not the file's lines.
        head = next(utf8_blocks(sample.content, options.charset, 1 << 18))
    opening = _OPENING.match(head)
    first = opening["tag"].lower().split()[-1] if opening else b""
    if first == b"html":
        return True
    if first not in _FRAGMENT_TAGS or sample.earlier.format == "xml" or (b"<?xml" in head[:99] and first != b"table"):
        return False
    named = sample.extension in ("html", "htm") or sample.earlier.format == "html"
    return named or all(re.search(tag, head, re.I) for tag in (rb"<table[\s>]", rb"<tr[\s>]", rb"<t[dh][\s>]"))


def _source(content: Content, dialect: Dialect) -> str:
    with content.open() as stream:
        data = stream.read(dialect.max_html_bytes + 1)
    if len(data) > dialect.max_html_bytes:
        raise FileError(f"it is HTML of more than {dialect.max_html_bytes:,} bytes. Raise maxHtmlBytes to load it")
    charset = codecs.lookup(dialect.charset or "utf-8").name
    # On the web, both of these names mean Windows' charset.
    text = data.decode("cp1252" if charset in ("iso8859-1", "ascii") else charset, "streams.mark")
    return text.replace("\udcff", _UNDECODED).removeprefix("\ufeff")


def _page(source: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True)
    # Browsers read on past the page's end tag, where the parser would stop.
    root = etree.fromstring(re.sub(r"(?i)</html\s*>", "", source).encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise FileError(f"it cannot be read as HTML past line {fatal[0].line:,}. Look for tags that never close")
    root = etree.Element("html") if root is None else root
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    return root


def _check_end(source: str) -> None:
    lowered = source.lower()
    last = max(map(lowered.rfind, ("<table", "<tr", "<td", "<th>", "<th ")))
    if last >= 0 and not re.search("</(?:table|body|html)", lowered[last:]):
        raise FileError("it ends inside a table, so it seems truncated. Get a new copy of it, or add </table>")


def detect(sample: Sample) -> Dialect | None:
    if not _is_html(sample):
        return None
    options = sample.settled
    source = _source(sample.content, options)
    mode = options.html_mode or ("table" if options.html_table else sample.earlier.html_mode)
    if mode == "page":
        return _page_dialect(sample)
    _check_end(source)
    page = _page(source)
    tables = list(page.iter("table"))
    numbers = [_picked(page, tables, options.html_table)] if options.html_table else range(1, len(tables) + 1)
    grids = {n: kept(sample.content, (options.charset, n), partial(grid_of, tables[n - 1])) for n in numbers}
    # A table of one cell only frames something.
    grids = {number: grid for number, grid in grids.items() if grid.size > (mode is None)}
    if grids:
        return _table_dialect(sample, grids)
    if mode == "table":
        raise FileError("it has no table with any text. Set htmlMode: page to load the page as one row")
    notice = "It has no table, so the page is loaded as one row. Set htmlMode to decide this yourself."
    return _page_dialect(sample, notice)


def _page_dialect(sample: Sample, *notices: str) -> Dialect:
    found = {"types": dict.fromkeys(_PAGE_FIELDS, "String")}
    return sample.dialect(html_mode="page", fields=_PAGE_FIELDS, found=found, notices=notices)


def _picked(page: Element, tables: list[Element], choice: str) -> int:
    """The number of the table that `htmlTable` names. An XPath may also select what holds the table."""
    if choice.isdecimal():
        if int(choice) > len(tables):
            raise FileError(f"it has no table {choice}, only {len(tables)}. Change htmlTable")
        return int(choice)
    try:
        selected = page.xpath(choice)
    except etree.XPathError as error:
        raise FileError(f"it cannot be searched with {choice} ({error}). Change htmlTable") from None
    for element in filter(etree.iselement, selected):
        for table in (*element.iter("table"), *element.iterancestors("table")):
            return tables.index(table) + 1
    raise FileError(f"it has no table at {choice}. Change htmlTable")


def _table_dialect(sample: Sample, grids: dict[int, Grid]) -> Dialect:
    """Of the table that has the route's columns, or else of the largest."""
    by_size = sorted(grids, key=lambda number: -grids[number].size)
    known = set(map(match_key, sample.expected))
    fitting = (n for n in by_size if known and 2 * len(known & grids[n].layout(sample).keys) > len(known))
    number = next(fitting, by_size[0])
    layout = grids[number].layout(sample)
    if _UNDECODED in "".join(layout.fields):
        raise wrong_charset("its header is", sample.settled)
    notices = [notice.replace("Set skipLines", "Set format: html and skipLines") for notice in layout.notices]
    if len(grids) > 1:
        others = ", ".join(map(str, sorted([other for other in by_size if other != number][:10])))
        notices.append(f"Took table {number} and passed over {len(grids) - 1} more: {others}. Set htmlTable to choose.")
    return sample.dialect(
        html_mode="table",
        html_table=sample.settled.html_table or str(number),
        header=layout.header_rows,
        fields=layout.fields,
        positional=not layout.header_rows,
        found={"table": number, "layout": asdict(replace(layout, notices=()))},
        notices=tuple(notices),
    )


def split(content: Content, dialect: Dialect) -> Iterator[Records]:
    source = _source(content, dialect)
    if dialect.html_mode == "page":
        return chunks(_checked(_page_row(source), dialect), 0, dialect.chunk_bytes)
    number = dialect.found["table"]
    grid = kept(content, (dialect.charset, number), lambda: grid_of(list(_page(source).iter("table"))[number - 1]))
    body = grid.body(Layout(**dialect.found["layout"]))
    return replace(body, cells=_checked(body.cells, dialect)).records(0, dialect.chunk_bytes)


def _page_row(source: str) -> pl.DataFrame:
    page = _page(source)
    title = " ".join((page.findtext("head/title") or "").split())
    etree.strip_elements(page, "head", with_tail=False)
    return pl.DataFrame(
        {"title": pl.Series([title or None], dtype=pl.String), "text": shown_texts([page]), "source": [source]}
    )


def _checked(cells: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    if cells.is_empty():
        return cells
    undecoded = pl.any_horizontal(pl.all().str.contains(_UNDECODED, literal=True))
    message = f"is not valid {dialect.charset or 'UTF-8'}. If the file has another charset, name it with --charset"
    return cells.with_columns(
        pl.all().str.replace_all(_UNDECODED, "\ufffd", literal=True),
        pl.when(undecoded).then(fault(Cause.UNDECODABLE, message)).alias(FAULT),
    )
