"""The option model. A route key, its flag, its variable and its line in the reference all come from one field here."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, Field, SecretStr

from streams.formats.options import ReadOptions
from streams.model.names import AUDIT_COLUMNS
from streams.model.options import Options
from streams.values.options import Texts, ValueOptions
from streams.values.types import ColumnType, parse_type


def _valid_type(text: str) -> str:
    parse_type(text)
    return text


def _free_name(name: str) -> str:
    if name in AUDIT_COLUMNS:
        raise ValueError(f"{name} is the name of an audit column. Choose another")
    return name


class Column(ValueOptions):
    """A column"""

    name: Annotated[str, AfterValidator(_free_name)] = Field(
        min_length=1, description="The column's name in the table."
    )
    type: Annotated[str, AfterValidator(_valid_type)] = Field(
        "String", description="String, Integer, Long, Numeric, Boolean, Timestamp, or a ClickHouse type."
    )
    source: str | None = Field(None, description="The header or key that fills it, if that is not its name.")
    path: str | None = Field(
        None,
        validation_alias=AliasChoices("path", "jsonPath", "xpath"),
        description="The JSONPath or XPath that fills it, within the record.",
    )
    required: bool = Field(False, description="Reject a record that has no value for it.")
    default: str | bool | None = Field(None, description="The value to use where the file has none.")

    @property
    def field(self) -> str:
        return self.path or self.source or self.name

    @property
    def column_type(self) -> ColumnType:
        declared = parse_type(self.type)
        return declared if self.required else declared.or_null()


class Detected(ReadOptions):
    """What inference found in a route's first file. It is a record and a hint, and binds no later file."""

    # Every field that the route has met. One that no column reads was left out on purpose.
    fields: Texts = ()


class InferOptions(Options):
    """Inference"""

    infer_types: bool = Field(True, description="Give new columns the type that all their values fit, not String.")
    clean_names: bool = Field(True, description="Name new columns in lower snake case, not exactly as the file does.")
    lines_to_analyze: int = Field(0, ge=-1, description="Records that inference reads; 0 or -1 for the whole file.")


class TableOptions(Options):
    """The table"""

    table: str | None = Field(None, min_length=1, description="The table to load into. By default, the route's name.")


class ServiceOptions(Options):
    """Connections and the service: not for single routes"""

    kafka: str | None = Field(
        None, description="Kafka's address, HOST:PORT. Without it, one process does all the work."
    )
    db_url: SecretStr | None = Field(
        None, description="A ClickHouse server, such as http://host:8123/database. Without it, the embedded one."
    )
    db_user: str | None = Field(None, description="The ClickHouse user.")
    db_password: SecretStr | None = Field(None, description="That user's password.")
    wait_seconds: float = Field(
        60, gt=0, description="How long a load waits through an outage or without progress before it gives up."
    )
    settle_seconds: float = Field(2, ge=0, description="How long a file in incoming/ must rest before it is taken.")
    instance_name: str | None = Field(None, description="This instance's name on receipts. By default, the host's.")


class Route(ServiceOptions, TableOptions, InferOptions, ValueOptions, ReadOptions):
    """Every option, as it is in force for one route."""

    version: Literal[1] = 1
    detected: Detected | None = None
    columns: tuple[Column, ...] = ()

    def value_options(self, column: Column | None = None) -> ValueOptions:
        """The route's, overruled by what the column sets."""
        own = column.model_fields_set if column else set()
        values = {name: getattr(column if name in own else self, name) for name in ValueOptions.model_fields}
        return ValueOptions.model_construct(**values)


# What a flag or a variable can set.
FLAGS = {name: field for name, field in Route.model_fields.items() if field.description}
