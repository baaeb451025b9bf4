"""Types that travel as text, and any column as text."""

import polars as pl

from streams.values.types import ColumnType

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9a-fA-F]{1,4}"
_IPV6 = "|".join(
    [
        f"(?:{_GROUP}:){{7}}{_GROUP}",
        f"(?:{_GROUP}:){{1,7}}:",
        f"::(?:(?:{_GROUP}:){{0,6}}{_GROUP})?",
        *(f"(?:{_GROUP}:){{{left}}}(?::{_GROUP}){{1,{7 - left}}}" for left in range(1, 7)),
        f"(?:::(?i:ffff:)?)?{_IPV4}",
    ]
)
_SHAPES = {"UUID": "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "IPv4": _IPV4, "IPv6": _IPV6}
_JSON_SCALAR = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|-?[0-9][0-9.eE+-]*|true|false|null'
JSON_ARRAY = rf"^\[\s*(?:(?:{_JSON_SCALAR})\s*(?:,\s*(?:{_JSON_SCALAR})\s*)*)?\]$"


def read(text: pl.Expr, type_: ColumnType) -> pl.Expr:
    """The text, where ClickHouse would keep it as it is; NULL elsewhere."""
    if type_.name in _SHAPES:
        return pl.when(text.str.contains(f"^(?:{_SHAPES[type_.name]})$")).then(text)
    if type_.name.startswith("FixedString"):
        return pl.when(text.str.len_bytes() <= type_.size).then(text)
    if type_.name.startswith("Enum"):
        return pl.when(text.is_in(type_.members)).then(text)
    return text


def json_elements(text: pl.Series) -> pl.Series:
    """For each JSON array of scalars, a list of its elements as they are written. NULL for any other text."""
    cell = pl.col("text")
    return text.to_frame("text").select(
        pl.when(cell.str.contains(JSON_ARRAY)).then(cell.str.extract_all(_JSON_SCALAR))
    )["text"]


def json_scalars(written: pl.Series) -> pl.Series:
    """JSON scalars as plain text: strings lose their quotes and escapes, and numbers keep every digit."""
    cell = pl.col("text")
    unquoted = pl.when(cell.str.starts_with('"')).then(cell).str.json_path_match("$")
    return written.to_frame("text").select(pl.when(cell != "null").then(pl.coalesce(unquoted, cell)))["text"]


def as_text(values: pl.Series) -> pl.Series:
    """Any column as text that reads back to the same values. Nested ones become JSON."""
    if values.dtype.is_nested():
        wrapped = values.to_frame("v").select(
            pl.when(pl.col("v").is_not_null()).then(pl.struct("v").struct.json_encode())
        )
        return wrapped.to_series().str.strip_prefix('{"v":').str.strip_suffix("}").alias(values.name)
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if isinstance(values.dtype, pl.Decimal) and values.dtype.scale:
        # As ClickHouse prints it: the zeros at the end belong to the type, not to the value.
        return values.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if isinstance(values.dtype, pl.Duration):
        return values.dt.to_string("iso")
    return values.cast(pl.String)
