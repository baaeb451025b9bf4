"""OpenDocument spreadsheets, read from their XML.

Calamine gives neither their number formats nor their merged cells, and it expands repeats before they can be counted.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from zipfile import ZipFile

from lxml import etree

from streams.formats.excel.number_formats import duration, padded
from streams.formats.excel.sheet import PASSWORD, UNCALCULATED, Sheet, columns_of, grid_of
from streams.formats.grid import Grid, Span, check_extent
from streams.model import limits
from streams.model.errors import FileError

_OFFICE, _TABLE, _TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_KIND, _VALUE, _FORMULA = f"{_OFFICE}value-type", f"{_OFFICE}value", f"{_TABLE}formula"
_STYLE_NAME, _DEFAULT_STYLE = f"{_TABLE}style-name", f"{_TABLE}default-cell-style-name"
_COLUMNS_REPEATED, _ROWS_REPEATED = f"{_TABLE}number-columns-repeated", f"{_TABLE}number-rows-repeated"
_COLUMNS_SPANNED, _ROWS_SPANNED = f"{_TABLE}number-columns-spanned", f"{_TABLE}number-rows-spanned"
_PARAGRAPH = f"{_TEXT}p"
_SPACING = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_PERIOD = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")

Value = str | float | None


@dataclass
class _Styles:
    """Number formats that may pad with zeros, as Excel would write them, and the styles that hide a sheet."""

    codes: dict[str, str] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)

    def add(self, root: etree._Element) -> None:
        for style in root.iter(f"{_NUMBER}number-style"):
            if padded(0.0, code := "".join(map(_code, style))):
                self.formats[style.get(f"{_STYLE}name", "")] = code
        for style in root.iter(f"{_STYLE}style"):
            name, number_format = style.get(f"{_STYLE}name", ""), style.get(f"{_STYLE}data-style-name")
            inherited = self.codes.get(style.get(f"{_STYLE}parent-style-name", ""))
            if padding := self.formats.get(number_format) if number_format else inherited:
                self.codes[name] = padding
            if any(properties.get(f"{_TABLE}display") == "false" for properties in style):
                self.hidden.add(name)


def _code(piece: etree._Element) -> str:
    if piece.tag == f"{_NUMBER}text":
        return _literal(piece.text)
    if piece.tag != f"{_NUMBER}number":
        return "" if str(piece.tag).startswith(_STYLE) else "."
    if piece.get(f"{_NUMBER}decimal-places", "0") != "0" or piece.get(f"{_NUMBER}grouping") == "true":
        return "."
    embedded = {int(text.get(f"{_NUMBER}position", 0)): text.text for text in piece}
    digits = min(int(piece.get(f"{_NUMBER}min-integer-digits", 1)), 99)
    places = range(digits, 0, -1)
    return _literal(embedded.get(digits)) + "".join("0" + _literal(embedded.get(place - 1)) for place in places)


def _literal(text: str | None) -> str:
    return "".join(f"\\{character}" for character in text or "")


@dataclass
class _Reading:
    """One sheet, as far as it has been read."""

    name: str
    styles: _Styles
    rows: list[list[Value]] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    column_styles: list[str] = field(default_factory=list)
    height: int = 0
    width: int = 0
    spelled: int = 0

    def add_column(self, column: etree._Element) -> None:
        count = min(int(column.get(_COLUMNS_REPEATED, 1)), limits.COLUMNS - len(self.column_styles))
        self.column_styles += [column.get(_DEFAULT_STYLE, "")] * count

    def add_row(self, row: etree._Element) -> None:
        """Blank cells and rows take room only once a value follows them: a sheet ends with a million of them."""
        values: list[Value] = []
        left, top = 0, self.height
        self.height += int(row.get(_ROWS_REPEATED, 1))
        for cell in row:
            attributes = dict(cell.items())
            repeats = int(attributes.get(_COLUMNS_REPEATED, 1))
            if _COLUMNS_SPANNED in attributes or _ROWS_SPANNED in attributes:
                down, across = (int(attributes.get(key, 1)) for key in (_ROWS_SPANNED, _COLUMNS_SPANNED))
                self.spans.append(Span(top, left, top + down, left + across))
            if (value := _value(cell, attributes)) is not None:
                if left + repeats > limits.COLUMNS:
                    check_extent(f"its sheet {self.name!r}", 0, left + repeats, 0)
                if self.styles.codes and isinstance(value, float):
                    style = attributes.get(_STYLE_NAME) or row.get(_DEFAULT_STYLE) or self._column_style(left)
                    value = padded(value, self.styles.codes.get(style, "")) or value
                values += [None] * (left - len(values)) + [value] * repeats
                self.spelled += 1
            left += repeats
        if values:
            self.width = max(self.width, len(values))
            check_extent(f"its sheet {self.name!r}", self.height, self.width, self.spelled)
            self.rows += [[]] * (top - len(self.rows)) + [values] * (self.height - top)

    def _column_style(self, left: int) -> str:
        return self.column_styles[left] if left < len(self.column_styles) else ""

    def grid(self) -> Grid:
        return grid_of(columns_of(self.rows, self.width), self.spans, {})


def _value(cell: etree._Element, attributes: dict[str, str]) -> Value:
    kind = attributes.get(_KIND)
    if kind in ("float", "currency", "percentage") and (written := attributes.get(_VALUE)):
        if _FORMULA in attributes and _text(cell).startswith(("#", "Err:")) and _text(cell).strip("#"):
            # Older programs store an error as the number 0.
            return _text(cell)
        return written if len(written) > 15 and written.lstrip("-").isdecimal() else float(written)
    if kind in ("date", "boolean") and (written := attributes.get(f"{_OFFICE}{kind}-value")):
        return written.replace("T", " ") if kind == "date" else written.lower()
    if kind == "time" and (period := _PERIOD.fullmatch(attributes.get(f"{_OFFICE}time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in period.groups()[1:])
        return duration((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * (-1 if period[1] else 1))
    if text := attributes.get(f"{_OFFICE}string-value") or _text(cell):
        return text
    # A formula whose result is empty text has an empty paragraph, or says that it is text.
    return UNCALCULATED if _FORMULA in attributes and kind != "string" and not len(cell) else None


def _text(cell: etree._Element) -> str:
    lines = ["".join(_pieces(line)) if len(line) else line.text or "" for line in cell if line.tag == _PARAGRAPH]
    return "\n".join(lines)


def _pieces(element: etree._Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if spacing := _SPACING.get(str(child.tag)):
            yield spacing * min(int(child.get(f"{_TEXT}c", 1)), 1 << 15)
        elif str(child.tag).startswith(_TEXT):
            yield from _pieces(child)
        yield child.tail or ""


def sheets(archive: ZipFile) -> list[Sheet]:
    entries, styles, found = archive.namelist(), _Styles(), []
    if "META-INF/manifest.xml" in entries and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise FileError(PASSWORD)
    if "styles.xml" in entries:
        styles.add(etree.fromstring(archive.read("styles.xml"), etree.XMLParser(resolve_entities=False)))
    tags = (f"{_OFFICE}automatic-styles", f"{_TABLE}table", f"{_TABLE}table-column", f"{_TABLE}table-row")
    reading = None
    with archive.open("content.xml") as stream:
        for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False, remove_comments=True):
            if element.tag == tags[0]:
                styles.add(element)
                continue
            table = element if element.tag == tags[1] else next(element.iterancestors(tags[1]))
            reading = reading or _Reading(table.get(f"{_TABLE}name", ""), styles)
            if element is not table:
                (reading.add_column if element.tag == tags[2] else reading.add_row)(element)
            else:
                if any(parent.tag == f"{_OFFICE}spreadsheet" for parent in table.iterancestors()):
                    visible = table.get(_STYLE_NAME) not in styles.hidden
                    found.append(Sheet(reading.name, visible, reading.grid))
                reading = None
            element.clear()
    if not found:
        raise FileError("it is an OpenDocument file, but has no sheets. Save its table as ods or CSV")
    return found
