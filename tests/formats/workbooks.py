"""Writes small workbooks of each kind from the same description: rows of values, by the sheet's name."""

import io
import zipfile
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from html import escape

import xlsxwriter
import xlwt

_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_NAMESPACES = {"office": "office", "table": "table", "text": "text", "style": "style", "number": "datastyle"}


@dataclass
class Shown:
    """A number under a number format."""

    value: float
    code: str | int


@dataclass
class Merged:
    value: object
    down: int = 1
    across: int = 1


@dataclass
class Formula:
    result: object = ""


def _cells(rows):
    return [(top, left, cell) for top, row in enumerate(rows) for left, cell in enumerate(row) if cell is not None]


def _value_and_code(cell):
    return (cell.value, cell.code) if isinstance(cell, Shown) else (cell, _FORMATS.get(type(cell), "General"))


def xlsx(sheets, hidden=(), from_1904=False):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"date_1904": from_1904, "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for top, left, cell in _cells(rows):
                if isinstance(cell, Merged):
                    sheet.merge_range(top, left, top + cell.down - 1, left + cell.across - 1, cell.value)
                elif isinstance(cell, Formula):
                    sheet.write_formula(top, left, "=A1", None, cell.result)
                else:
                    value, code = _value_and_code(cell)
                    sheet.write(top, left, value, book.add_format({"num_format": code}))
    return buffer.getvalue()


def xls(sheets, hidden=(), from_1904=False):
    book, buffer = xlwt.Workbook(style_compression=2), io.BytesIO()
    book.dates_1904 = from_1904
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name in hidden)
        for top, left, cell in _cells(rows):
            if isinstance(cell, Merged):
                sheet.write_merge(top, top + cell.down - 1, left, left + cell.across - 1, cell.value)
            elif isinstance(cell, Formula):
                sheet.row(top).set_cell_error(left, cell.result)
            else:
                value, code = _value_and_code(cell)
                value = value / timedelta(days=1) if isinstance(value, timedelta) else value
                sheet.write(top, left, value, xlwt.easyxf(num_format_str=code))
    book.save(buffer)
    return buffer.getvalue()


def _ods_cell(cell, more=""):
    match cell:
        case None:
            return "<table:table-cell/>"
        case Merged(value, down, across):
            return _ods_cell(value, f'table:number-rows-spanned="{down}" table:number-columns-spanned="{across}"')
        case Shown(value, code):
            return _ods_cell(value, f'table:style-name="{code}"')
        case Formula(result):
            more = 'table:formula="of:=[.A1]"'
            return _ods_cell(result, more) if result != "" else f"<table:table-cell {more}/>"
        case str():
            text = f"<text:p>{escape(cell)}</text:p>"
            return f'<table:table-cell office:value-type="string" {more}>{text}</table:table-cell>'
        case bool():
            kind, key, value = "boolean", "boolean-value", str(cell).lower()
        case date():
            kind, key, value = "date", "date-value", cell.isoformat()
        case time():
            kind, key, value = "time", "time-value", f"{cell:PT%HH%MM%SS}"
        case timedelta():
            kind, key, value = "time", "time-value", f"PT{cell // timedelta(hours=1)}H00M00S"
        case _:
            kind, key, value = "float", "value", cell
    return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}" {more}/>'


def ods(sheets, hidden=()):
    """A sheet may also be given as its XML."""
    tables = ""
    for name, rows in sheets.items():
        if not isinstance(rows, str):
            rows = "".join(f"<table:table-row>{''.join(map(_ods_cell, row))}</table:table-row>" for row in rows)
        style = "hidden" if name in hidden else "shown"
        tables += f'<table:table table:name="{name}" table:style-name="{style}">{rows}</table:table>'
    names = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in _NAMESPACES.items())
    content = f"""<office:document-content {names}><office:automatic-styles>
        <number:number-style style:name="N1"><number:number number:min-integer-digits="5"/></number:number-style>
        <number:number-style style:name="N2"><number:number number:min-integer-digits="6">
          <number:embedded-text number:position="3">-</number:embedded-text></number:number></number:number-style>
        <style:style style:name="00000" style:data-style-name="N1"/>
        <style:style style:name="000-000" style:data-style-name="N2"/>
        <style:style style:name="hidden"><style:table-properties table:display="false"/></style:style>
        </office:automatic-styles><office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>
        </office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def zipped(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edited(data, entry, edit):
    """The archive, with one entry's text passed through `edit`."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    return zipped(
        {name: archive.read(name) for name in archive.namelist()} | {entry: edit(archive.read(entry).decode())}
    )
