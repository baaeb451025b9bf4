import codecs
from typing import Annotated

from pydantic import AfterValidator, Field

from streams.formats.registry import FORMATS
from streams.model.options import Options


def _known_charset(name: str) -> str:
    try:
        if name != "auto":
            b"a".decode(codecs.lookup(name).name, "ignore")
    except LookupError:
        raise ValueError(f"{name!r} is not a charset. Try UTF-8, cp1252, latin-1, UTF-16LE or auto") from None
    return name


def _known_format(name: str) -> str:
    for known, entry in FORMATS.items():
        if name.lower() in (known.lower(), *entry.extensions):
            return known
    raise ValueError(f"{name!r} is not a format. The formats are {', '.join(FORMATS)}")


class CommonOptions(Options):
    """Reading: any format"""

    format: Annotated[str, AfterValidator(_known_format)] | None = Field(
        None, description=f"The file's format, detected from its content if not set: {', '.join(FORMATS)}."
    )
    override_extension: str | None = Field(None, description="Read files as if they had this extension, such as csv.")
    charset: Annotated[str, AfterValidator(_known_charset)] | None = Field(
        None, description="The charset of text that does not declare one: UTF-8 if not set, or auto to guess."
    )
    skip_lines: int | None = Field(None, ge=0, description="Lines to pass over before the header or the first record.")
    header: int = Field(-1, ge=-1, description="Lines that the header takes: 0 if there is none, -1 to detect it.")
    totals_row: bool = Field(True, description="Pass over a last row that holds its columns' sums.")
    chunk_bytes: int = Field(4 << 20, ge=1, le=16 << 20, description="The size of a chunk of records.")
    chunk_records: int | None = Field(None, ge=1, description="The most records in a chunk; 1 gives a message each.")
