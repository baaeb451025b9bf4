"""Options for where and how streams runs."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, Field, SecretStr

from streams.model.options import Options
from streams.routes.options.kinds import AnyCase, Names, Pairs
from streams.routes.options.web import WebOptions
from streams.values.options import Texts

_FIXED = {
    *("acks", "request.required.acks", "enable.idempotence", "transactional.id", "delivery.report.only.error"),
    *("message.timeout.ms", "delivery.timeout.ms", "bootstrap.servers", "metadata.broker.list"),
    *("group.id", "enable.auto.commit", "auto.commit.enable", "auto.offset.reset", "partition.assignment.strategy"),
    "group.protocol",
}


def _harmless(settings: dict[str, str]) -> dict[str, str]:
    for key in settings:
        if key.startswith(("security.", "sasl.", "ssl.")):
            raise ValueError(
                f"{key} would not reach the processors. Use kafkaTls, kafkaUser and the options beside them"
            )
        if key.removeprefix("topic.") in _FIXED:
            raise ValueError(f"{key} cannot be changed, since delivery depends on it")
    return settings


class KafkaOptions(Options):
    """Kafka"""

    kafka: str | None = Field(None, description="Kafka's address, HOST:PORT. Without it, one process does the work.")
    kafka_prefix: str = Field(
        "streams", pattern=r"^[A-Za-z0-9._-]{1,60}$", description="What the names of our topics and groups begin with."
    )
    kafka_partitions: int = Field(
        8, ge=1, le=1024, description="Partitions of the topics of chunks, and so the most processors that have work."
    )
    kafka_replicas: int | None = Field(
        None, ge=1, description="Replicas of a new topic. By default 3, or as many as there are brokers."
    )
    kafka_tls: bool = Field(
        False, description="Use TLS. A user or a certificate turns it on, unless it is set to false."
    )
    kafka_ca_file: str | None = Field(
        None, description="The PEM file of the authority behind the brokers' certificates."
    )
    kafka_cert_file: str | None = Field(None, description="A PEM certificate to show to the brokers.")
    kafka_key_file: str | None = Field(None, description="Its key, if that is in a file of its own.")
    kafka_user: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="That user's password.")
    kafka_mechanism: Annotated[Literal["plain", "scram-sha-256", "scram-sha-512"], AnyCase] = Field(
        "plain", description="The SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."
    )
    kafka_settings: Annotated[Pairs, AfterValidator(_harmless)] = Field(
        {}, description="Further librdkafka settings, as KEY=VALUE."
    )

    @property
    def kafka_uses_tls(self) -> bool:
        implied = bool(self.kafka_user or self.kafka_ca_file or self.kafka_cert_file)
        return self.kafka_tls if "kafka_tls" in self.model_fields_set else implied


class ConnectionOptions(KafkaOptions):
    """ClickHouse, and waiting"""

    db_url: SecretStr | None = Field(
        None, description="A ClickHouse server, such as http://host:8123/database. Without it, the embedded one."
    )
    db_user: str | None = Field(None, description="The ClickHouse user.")
    db_password: SecretStr | None = Field(None, description="That user's password.")
    db_ca_file: str | None = Field(None, description="The PEM file of the authority behind the server's certificate.")
    db_one_server: bool = Field(
        False, description="Vouch that dbUrl always leads to the same server, as replicated tables need."
    )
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
    parallelism: int = Field(
        1,
        ge=1,
        le=64,
        description="How many files from incoming/ load at once. A slow one makes room for other tables.",
    )
    instance_name: str | None = Field(None, description="This instance's name on receipts. By default, the host's.")
    metrics_host: str = Field("127.0.0.1", description="The address on which a service offers /health and /metrics.")
    metrics_port: int = Field(0, ge=0, le=65535, description="Their port. With 0 it is any free one, which is logged.")
    obfuscation_key: SecretStr | None = Field(
        None, description="The key of obfuscated columns. By default, a random one in the work folder's secret.key."
    )
