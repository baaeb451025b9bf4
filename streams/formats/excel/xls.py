"""Binary workbooks. Calamine reads the values. It hides number formats, so xlrd reads a sheet where they matter."""

import io

import xlrd
from python_calamine import CalamineWorkbook

from streams.formats.excel.number_formats import style_of
from streams.formats.excel.sheet import PASSWORD, Corrections, Sheet, grid_of, read_values, worksheets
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
        return grid_of(columns, spans, corrections(name) if doubtful else {})

    return worksheets(values, grid)
