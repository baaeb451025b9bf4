"""Every format's options. They stand apart from the readers, so that `streams --help` imports nothing heavy."""

from typing import Any

from streams.formats.options.common import CommonOptions
from streams.formats.options.delimited import DelimitedOptions
from streams.formats.options.json import JsonOptions
from streams.formats.options.lines import LineOptions
from streams.formats.options.sheets import SheetOptions
from streams.formats.options.xml import XmlOptions


class ReadOptions(SheetOptions, LineOptions, XmlOptions, JsonOptions, DelimitedOptions, CommonOptions):
    """How to read a file. An option that is None is detected for each file."""


class Dialect(ReadOptions):
    """How one file is read: the options that a person set, and what was detected for the rest."""

    # The file's fields in order, where a header or a schema names them in advance.
    fields: tuple[str, ...] = ()
    # Whether the names are ours, because the file has none.
    positional: bool = False
    # Where the records begin in the file's UTF-8 text.
    start: int = 0
    first_line: int = 1
    # Whatever else a format's `detect` has to tell its own `split` and `parse`. It must survive JSON.
    found: dict[str, Any] = {}  # noqa: RUF012
    notices: tuple[str, ...] = ()
    # Where the file holds several tables, the options that pick each one, by the name that its table ends in.
    parts: dict[str, dict[str, Any]] = {}  # noqa: RUF012
