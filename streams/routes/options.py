"""The option model. A route key, its flag, its variable and its line in the reference all come from one field here."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, SecretStr

from streams.formats.options import ReadOptions
from streams.model.options import Options
from streams.routes.columns import Check, Column
from streams.values.options import Texts, ValueOptions

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AGE = re.compile(r"(\d{1,4}(?:\.\d+)?) *([smhdw]|(?:second|minute|hour|day|week)s?)")


def parse_age(text: str) -> timedelta:
    if not (match := _AGE.fullmatch(text)):
        raise ValueError(f"{text!r} is not an age. Write one such as 90m, 12h or 30d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])


def _valid_age(text: str) -> str:
    parse_age(text)
    return text


def _count_or_share(text: str) -> str:
    if not re.fullmatch(r"\d+|\d+(?:\.\d+)? ?%", text):
        raise ValueError(f"{text!r} is neither a count such as 100 nor a share such as 5%")
    return text


def _comma_separated(names: tuple[str, ...]) -> tuple[str, ...]:
    # A comma within brackets belongs to an SQL function.
    parts = (part.strip() for name in names for part in ([name] if "(" in name else name.split(",")))
    return tuple(filter(None, parts))


def _pairs(given: Any) -> Any:
    """A mapping, a list of `key=value`, or keys and values in turn."""
    items = given.split() if isinstance(given, str) else given
    if not isinstance(items, list | tuple):
        return given
    if all("=" in str(item) for item in items):
        return dict(str(item).split("=", 1) for item in items)
    if len(items) % 2:
        raise ValueError("give a value for each key, as in: 1 red 2 green")
    return dict(zip(items[::2], items[1::2], strict=True))


def _checks(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [{"expression": item} if isinstance(item, str) else item for item in items]


Age = Annotated[str, AfterValidator(_valid_age)]
Names = Annotated[Texts, AfterValidator(_comma_separated)]
AnyCase = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)


class Detected(ReadOptions):
    """What inference found in a route's first file. It is a record and a hint, and binds no later file."""

    # Every field that the route has met. One that no column reads was left out on purpose.
    fields: Texts = ()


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
    custom_args: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(
        {}, description="Values for expressions to read, as KEY=VALUE."
    )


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


class ConnectionOptions(Options):
    """Connections"""

    kafka: str | None = Field(None, description="Kafka's address, HOST:PORT. Without it, one process does the work.")
    db_url: SecretStr | None = Field(
        None, description="A ClickHouse server, such as http://host:8123/database. Without it, the embedded one."
    )
    db_user: str | None = Field(None, description="The ClickHouse user.")
    db_password: SecretStr | None = Field(None, description="That user's password.")
    wait_seconds: float = Field(
        60, gt=0, description="How long a command waits through an outage or without progress before it gives up."
    )


class LogOptions(Options):
    """The log"""

    debug: bool = Field(False, description="Log at the level debug.")
    logs_level: Annotated[Literal["trace", "debug", "info", "warn", "warning", "error"], AnyCase] | None = Field(
        None, validation_alias=AliasChoices("logsLevel", "logLevel"), description="The lowest level that is logged."
    )
    logs_format: str | None = Field(
        None,
        validation_alias=AliasChoices("logsFormat", "logFormat"),
        description="text, json, or a pattern such as %d{HH:mm:ss.SSS} [%thread] %-5level %logger - %msg%n.",
    )
    logs_ephemeral: bool = Field(True, description="Log to standard error alone; if off, to logs/streams.log as well.")


class ServiceOptions(LogOptions):
    """Folders and instances: not for single routes"""

    use_config_from_path: str | None = Field(None, description="A route file that every file is loaded with.")
    files_to_process: Texts = Field((), description="Files or glob patterns to load in place of incoming/.")
    daemon: bool = Field(False, description="Keep watching incoming/, as `streams ingest` does.")
    data_dir: str | None = Field(None, description="Where incoming/, archive/, rejected/ and logs/ are.")
    incoming_folder_path_override: str | None = Field(None, description="Another place for incoming/.")
    archive_folder_path_override: str | None = Field(None, description="Another place for archive/.")
    skip_extension: Names = Field((".temp",), description="Files in incoming/ that end in this are not taken.")
    settle_seconds: float = Field(2, ge=0, description="How long a file in incoming/ must rest before it is taken.")
    loading_mode: Annotated[Literal["by_time", "by_category"], AnyCase] = Field(
        "by_time", description="Take files oldest first (by_time), or by table and then by time (by_category)."
    )
    parallelism: int = Field(1, ge=1, le=64, description="How many files from incoming/ load at once.")
    instance_name: str | None = Field(None, description="This instance's name on receipts. By default, the host's.")
    obfuscation_key: SecretStr | None = Field(
        None, description="The key of obfuscated columns. By default, a random one in the work folder's secret.key."
    )


class Route(
    ServiceOptions,
    ConnectionOptions,
    AuditOptions,
    LoadOptions,
    TableOptions,
    RowOptions,
    InferOptions,
    ValueOptions,
    ReadOptions,
):
    """Every option, as it is in force for one route."""

    version: Literal[1] = 1
    detected: Detected | None = None
    columns: tuple[Column, ...] = ()

    @property
    def file_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.expression]

    @property
    def stored_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.is_skipped]

    @property
    def obfuscates(self) -> bool:
        return bool(self.obfuscate_columns) or any(column.obfuscate for column in self.columns)

    @property
    def new_columns(self) -> str:
        """What becomes of a field that the route has not met. It may be as secret as those that are obfuscated."""
        default = "ignore" if self.use_columns_list_from_db else "fail" if self.obfuscates else "add"
        return self.on_new_column or default

    @property
    def is_window(self) -> bool:
        return self.mode != "replace" and bool(self.keep_loads or self.keep_for)

    def value_options(self, column: Column | None = None) -> ValueOptions:
        """The route's, overruled by what the column sets."""
        own = column.model_fields_set if column else set()
        values = {name: getattr(column if name in own else self, name) for name in ValueOptions.model_fields}
        if values["thousands_mark"] == "." and "decimal_mark" not in own | self.model_fields_set:
            values["decimal_mark"] = ","
        return ValueOptions.model_construct(**values)


# What a flag or a variable can set.
FLAGS = {name: field for name, field in Route.model_fields.items() if field.description}
