"""The formats, in the order they are tried. A format's module is imported when it is first needed."""

from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Entry:
    module: str
    # Each is also another name for the format.
    extensions: tuple[str, ...] = ()
    # Binary formats only: a file that starts with none of these is not tried.
    magic: tuple[bytes, ...] = ()
    # Text formats only: it is not even imported unless this regex is found near the file's start.
    sign: bytes = b""
    # Whether its records are rows of a grid, which may end with a totals row.
    grid: bool = False
    # Whether it has numbers of its own beside text. Those are spelled plainly, whatever marks a route sets.
    own_numbers: bool = False
    # Whether its fields are named by paths. Its module then also has `label(path)`, which gives the words of a path.
    paths: bool = False


FORMATS = {
    "parquet": Entry("streams.formats.parquet", ("parq",), magic=(b"PAR1",)),
    "avro": Entry("streams.formats.avro", magic=(b"Obj\x01",)),
    "excel": Entry(
        "streams.formats.excel",
        ("xlsx", "xlsm", "xls", "ods"),
        magic=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        grid=True,
        own_numbers=True,
    ),
    "html": Entry("streams.formats.html", ("htm",), sign=rb"\A\s*<", grid=True),
    "xml": Entry("streams.formats.xml", sign=rb"\A\s*<", paths=True),
    "json": Entry(
        "streams.formats.json", ("jsonl", "ndjson", "geojson"), sign=rb"\{|\A\s*\[", paths=True, own_numbers=True
    ),
    "regex": Entry("streams.formats.regex"),
    "log4j": Entry("streams.formats.log4j"),
    "keyValue": Entry("streams.formats.key_value", ("kv", "logfmt", "dkvp")),
    "delimited": Entry("streams.formats.delimited", ("csv", "tsv", "psv", "tab"), grid=True),
    "fixedWidth": Entry("streams.formats.fixed_width", ("fixed", "fwf", "prn"), grid=True),
    "lines": Entry("streams.formats.lines"),
    "wholeFile": Entry("streams.formats.whole_file", ("file",)),
}


def label(format_name: str | None, field: str) -> str:
    """The words that a field's column is named after."""
    entry = FORMATS[format_name or ""]
    return import_module(entry.module).label(field) if entry.paths else field
