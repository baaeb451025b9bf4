"""Binary workbooks. Calamine reads the values. It hides number formats, so xlrd reads a sheet where they matter."""

import io
from typing import Any

import xlrd
from python_calamine import CalamineWorkbook

from streams.formats.excel.number_formats import style_of
from streams.formats.excel.sheet import (
    ALL_ZERO,
    PASSWORD,
    UNCALCULATED,
    Corrections,
    Sheet,
    grid_of,
    read_values,
    worksheets,
)
from streams.formats.excel.xls_formulas import results
from streams.formats.grid import Grid
from streams.model.errors import FileError

# What calamine makes of a date before 1900, and of a time of more than 24 hours.
_DOUBTFUL = r"^(?:[0-9]{2}:[0-9]{2}:|190[0-6]-)"


def sheets(data: bytes) -> list[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except xlrd.biffh.XLRDError as error:
        raise FileError(PASSWORD) if "encrypted" in str(error) else error from None
    codes = {number: spelled.format_str for number, spelled in book.format_map.items()}
    styles = [style_of(style.format_key, codes.get(style.format_key)) for style in book.xf_list]
    from_1904 = book.datemode == 1
    values = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # xlrd has found the records, but tells a formula from a value no more than calamine does.
    located: Any = book
    offsets = dict(zip(book.sheet_names(), located._sh_abs_posn, strict=True))
    formulas = results(located.mem, located.base, list(offsets.values()))

    def corrections(name: str) -> Corrections:
        sheet, found = book.sheet_by_name(name), Corrections()
        for top in range(sheet.nrows):
            for left, (kind, value) in enumerate(zip(sheet.row_types(top), sheet.row_values(top), strict=True)):
                is_number = kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE)
                if is_number and (text := styles[sheet.cell_xf_index(top, left)].corrected(float(value), from_1904)):
                    found.setdefault(left, {})[top] = text
        book.unload_sheet(name)
        return found

    def grid(name: str) -> Grid:
        columns, spans = read_values(values, name)
        doubtful = any(style.always for style in styles) or any(
            cells.str.contains(_DOUBTFUL).any() for cells in columns
        )
        corrected = corrections(name) if doubtful else {}
        for offset, top, left in formulas.missing:
            if offset == offsets.get(name):
                corrected.setdefault(left, {})[top] = UNCALCULATED
        return grid_of(columns, spans, corrected, *([ALL_ZERO] if offsets.get(name) in formulas.all_zero else []))

    return worksheets(values, grid)
