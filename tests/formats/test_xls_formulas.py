"""Formulas of binary workbooks, as programs that do not calculate leave them."""

import io
import struct

import pytest
import xlwt

from tests.formats.contract import read

EMPTY, TEXT_TO_FOLLOW = (struct.pack("<B5xH", kind, 0xFFFF) for kind in (3, 0))
ZERO, TWO = struct.pack("<d", 0), struct.pack("<d", 2)


def workbook(*results, calculated=False):
    """Under a cover sheet, a row for each stored result and a plain one."""
    book = xlwt.Workbook()
    book.add_sheet("Empty")
    sheet = book.add_sheet("S")
    for top, row in enumerate([["id", "sum"], *([n, xlwt.Formula("A2")] for n in range(len(results))), [9, 9]]):
        for left, cell in enumerate(row):
            sheet.write(top, left, cell)
    book.save(buffer := io.BytesIO())
    first, *rest = buffer.getvalue().split(EMPTY)
    data = first + b"".join(result + after for result, after in zip(results, rest, strict=True))
    # The mark of a calculating program takes the place of a record that nothing reads, so no offset moves.
    return data.replace(struct.pack("<HH", 0x01B7, 2), struct.pack("<HH", 0x01C1, 2)) if calculated else data


@pytest.mark.parametrize(
    ("data", "sums", "rejected"),
    [
        (workbook(EMPTY, EMPTY), ["9"], [2, 3]),
        (workbook(TWO, TEXT_TO_FOLLOW), ["2", "9"], [3]),
        (workbook(EMPTY, EMPTY, calculated=True), [None, None, "9"], []),
        (workbook(TWO, EMPTY), ["2", None, "9"], []),
    ],
    ids=["never calculated", "its text is lacking", "marked as calculated", "others have results"],
)
def test_a_formula_without_a_result_costs_its_row_and_empty_text_is_a_result(data, sums, rejected):
    _, rows, rejects = read(data, "book.xls")
    assert [cells.get("sum") for _, _, cells in rows] == sums
    assert [reject[1:] for reject in rejects] == [(line, "bad_value") for line in rejected]
    assert read(data, "book.xls", uncalculated_as_null=True)[2] == []


def test_all_zeros_are_doubted():
    books = workbook(ZERO, ZERO), workbook(ZERO, TWO), workbook(ZERO, ZERO, calculated=True)
    assert ["recalculated" in "".join(read(data, "book.xls")[0].notices) for data in books] == [True, False, False]
