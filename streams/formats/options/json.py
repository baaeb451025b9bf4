from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from streams.formats.jsonpath import check_path, steps_of
from streams.model.options import Options
from streams.values.options import Texts


def _valid(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(check_path, paths))


def _plain(paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if steps_of(path) is None:
            raise ValueError(f"{path!r} is not a plain JSONPath. Use only names, positions and *, as in $.a.*['b c']")
    return paths


PlainPaths = Annotated[Texts, AfterValidator(_plain)]


class JsonOptions(Options):
    """Reading: JSON"""

    record_path: Annotated[str, AfterValidator(check_path)] | None = Field(
        None, min_length=1, description="The JSONPath of the records, such as $.data[*]; $ for each whole document."
    )
    header_fields: PlainPaths = Field(
        (), description="JSONPaths of values outside the record path, which are copied onto every row."
    )
    flatten_depth: int | None = Field(
        None, ge=0, description="Levels of nested objects that become columns; deeper ones stay whole. All if not set."
    )
    always_paths: Annotated[Texts, AfterValidator(_valid)] = Field(
        (), description="JSONPaths that get a column even where they are absent or inside something kept whole."
    )
    whole_paths: PlainPaths = Field((), description="JSONPaths whose values stay whole, as JSON text in one column.")
    ignored_paths: PlainPaths = Field((), description="JSONPaths that get no column, nor does anything below them.")
    map_paths: PlainPaths | None = Field(
        None, description="JSONPaths of maps, whose keys are data and not field names; detected if not set."
    )
    json_flatten_maps: bool | None = Field(
        None, description="true gives even maps keyed by ids a column a key; false keeps every nested object whole."
    )
    json_flatten_arrays: bool = Field(False, description="Give a record a row for each element of its arrays.")
    duplicate_keys: Literal["reject", "last"] = Field(
        "reject", description="What an object with the same key twice gives: a rejected record, or the last value."
    )
    ignore_text_around: bool | None = Field(
        None, description="Read only the JSON object in each line, as in a log, and ignore the text around it."
    )
    flex_table: bool = Field(False, description="Keep each record whole, in one column of ClickHouse's JSON type.")
