"""Options for what becomes of a file: its columns, its table, its load and its receipt."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from streams.model.options import Options
from streams.routes.columns import Check
from streams.routes.options.kinds import Age, AnyCase, Names, Pairs


def _count_or_share(text: str) -> str:
    if not re.fullmatch(r"\d+|\d+(?:\.\d+)? ?%", text):
        raise ValueError(f"{text!r} is neither a count such as 100 nor a share such as 5%")
    return text


def _checks(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [{"expression": item} if isinstance(item, str) else item for item in items]


class InferOptions(Options):
    """Inference"""

    auto: bool = Field(True, description="Infer a route for a file that has none.")
    infer_types: bool = Field(True, description="Give new columns the type that all their values fit, not String.")
    clean_names: bool = Field(True, description="Name new columns in lower snake case, not exactly as the file does.")
    lines_to_analyze: int = Field(0, ge=-1, description="Records that inference reads; 0 or -1 for the whole file.")
    string_min_size: int | None = Field(None, ge=0, description="Note a `size` of at least this for new text columns.")
    generate_config_only: bool = Field(False, description="Save the route, and load nothing.")


class RowOptions(Options):
    """Columns and rows"""

    skip_columns: Names = Field((), description="Columns to leave out of the table. Expressions can still read them.")
    obfuscate_columns: Names = Field((), description="Columns to store as a keyed hash.")
    use_columns_list_from_db: bool = Field(False, description="Load the existing table's columns, and no others.")
    use_columns_list_from_incoming_file: bool = Field(
        False, description="Load only the columns that the file's header has. The table's defaults fill the rest."
    )
    on_new_column: Annotated[Literal["add", "extra", "ignore", "fail"], AnyCase] | None = Field(
        None,
        description="For a field that the route has not met: add it (the default), keep it in _extra (extra), "
        "ignore it, or fail the file (the default if the route obfuscates).",
    )
    add_date_id: bool = Field(False, description="Add a column date_id: the day of the load, as yyyyMMdd.")
    filter: str | None = Field(None, description="Load only rows that meet this condition. Others count as skipped.")
    checks: Annotated[tuple[Check, ...], BeforeValidator(_checks)] = Field(
        (), description="Conditions that each row must meet, each alone or as an `expression` with a `message`."
    )
    custom_args: Pairs = Field({}, description="Values for expressions to read, as KEY=VALUE.")


class TableOptions(Options):
    """The table"""

    table: str | None = Field(None, min_length=1, description="The table to load into. By default, the route's name.")
    table_prefix: str = Field("", description="Text to put before the table's name.")
    create_table: bool = Field(True, description="Create the table if it does not exist.")
    order_by: Names = Field((), description="The sorting key of a new table: columns or SQL expressions.")
    partition_by: str | None = Field(None, description="The partition key of a new table, such as toYYYYMM(day).")
    description: str | None = Field(None, description="What the route is for. It becomes a new table's comment.")
    add_audit_columns: bool = Field(False, description="Add _load, _row and _line to an existing table without them.")
    at_least_once: bool = Field(
        False, description="Load into a table without the audit columns. A crash may then double a file's rows."
    )
    generate_sql_file: bool = Field(False, description="Write the table's definition to a .sql file beside the route.")
    generate_sql_file_only: bool = Field(False, description="Save the route and that file, and load nothing.")
    direct: bool = Field(False, description="Accepted for SmartLoader's sake. It has no effect.")


class LoadOptions(Options):
    """Loads"""

    mode: Annotated[Literal["append", "replace", "window"], AnyCase] = Field(
        "append", description="append adds to the table, replace takes its place, and window keeps the latest loads."
    )
    keep_loads: int | None = Field(None, ge=1, description="A window keeps no more loads than this.")
    keep_for: Age | None = Field(None, description="A window keeps no load older than this, such as 30d.")
    allow_empty: bool = Field(False, description="Let a file with no records replace the table's rows.")
    on_resend: Annotated[Literal["append", "replace"], AnyCase] = Field(
        "append", description="New content under an old name is appended, or replaces that name's earlier loads."
    )
    max_rejects: Annotated[str, AfterValidator(_count_or_share)] | None = Field(
        None, description="Past this count or share (5%) of rejects the file fails, and none of it is ever visible."
    )
    dead_letter_retention: Age | None = Field(None, description="Dead letters expire at this age. By default, never.")
    on_start_expression: str | None = Field(None, description="Statements to run before each file is sent.")
    on_end_expression: str | None = Field(None, description="Statements to run once each file is done or has failed.")
    topics: Names = Field((), description="Existing Kafka topics whose lines this route loads.")
    move_to_archive: bool = Field(True, description="Move a loaded file from incoming/ to archive/.")
    remove_processed_files: bool = Field(False, description="Delete a loaded file from incoming/.")


class AuditOptions(Options):
    """Audit"""

    audit_table_name: str = Field("dim_audit", min_length=1, description="The view that shows the receipts.")
    do_not_write_audit: bool = Field(False, description="Keep the receipts out of that view. The guarantees stay.")
    process_id: str = Field("", description="A text of your own for the receipts, such as a job's id.")
    add_audit_sid: bool = Field(False, description="Add a column audit_sid that holds the load's id.")
    audit_sid_column_number: int | None = Field(
        None, ge=-1, description="The file's own audit_sid column, counted from 1. The load's id overwrites it."
    )
    keep_audit_sid: bool = Field(False, description="Keep the values of the file's own audit_sid column.")
