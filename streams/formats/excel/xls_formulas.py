"""Which formulas of a binary workbook have no real result.

The format cannot say "none", so a program that does not calculate stores empty text or 0 for every formula. Those
that do calculate, as Excel and LibreOffice, leave a record that names their engine.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

_FORMULA, _STRING, _RECALC_ID, _BEGIN, _END = 0x0006, 0x0207, 0x01C1, 0x0809, 0x000A
# A result that is no number has its kind in its first byte, and ends in two bytes that no number ends in.
_TEXT, _EMPTY_TEXT, _NO_NUMBER = 0, 3, b"\xff\xff"
# At least each formula that may have a stand-in. Most workbooks have none, and are not walked.
_DOUBTFUL = re.compile(rb"\x06\x00.{8}(?:\x00{8}|[\x00\x03].{5}\xff\xff)", re.DOTALL)
_HEAD, _CELL = struct.Struct("<HH"), struct.Struct("<HH2x8s")

# A sheet's offset, a row and a column.
Place = tuple[int, int, int]


@dataclass
class Results:
    missing: list[Place] = field(default_factory=list)
    # The sheets that have formulas, if each in the workbook gives 0.
    all_zero: set[int] = field(default_factory=set)


def results(stream: bytes, start: int, sheet_offsets: list[int]) -> Results:
    """`start` is where the workbook's own records begin in the stream."""
    if any(kind == _RECALC_ID for kind, _ in _records(stream, start)) or not _DOUBTFUL.search(stream):
        return Results()
    empty: list[Place] = []
    # A result that is text comes in a record after its formula.
    awaiting_text: list[Place] = []
    zeros: set[int] = set()
    others = 0
    for sheet in sheet_offsets:
        for kind, at in _records(stream, sheet):
            if kind == _STRING and awaiting_text:
                awaiting_text.pop()
                others += 1
            elif kind == _FORMULA:
                top, left, result = _CELL.unpack_from(stream, at)
                if result.endswith(_NO_NUMBER) and result[0] in (_TEXT, _EMPTY_TEXT):
                    (awaiting_text if result[0] == _TEXT else empty).append((sheet, top, left))
                elif any(result):
                    others += 1
                else:
                    zeros.add(sheet)
    return Results(awaiting_text + ([] if zeros or others else empty), set() if others or empty else zeros)


def _records(stream: bytes, at: int) -> Iterator[tuple[int, int]]:
    """The kind of each record of one part, and where its content is. A chart is a part within its sheet's."""
    depth = 0
    while at + _HEAD.size <= len(stream):
        kind, size = _HEAD.unpack_from(stream, at)
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return
        yield kind, at + _HEAD.size
        at += _HEAD.size + size
