"""Options for where and how streams runs."""

from typing import Annotated, Literal

from pydantic import AliasChoices, Field, SecretStr

from streams.model.options import Options
from streams.routes.options.kinds import AnyCase, Names
from streams.routes.options.web import WebOptions
from streams.values.options import Texts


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


class ServiceOptions(WebOptions, LogOptions):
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
