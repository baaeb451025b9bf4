"""The settings of Kafka's clients: durable, and as secure as the options ask."""

import logging
from typing import Any

from streams.model import limits
from streams.routes.options.service import KafkaOptions

# librdkafka reports each failed connection. We report the outage once, in our own words.
_LIBRARY_LOG = logging.getLogger("librdkafka")
_LIBRARY_LOG.setLevel(logging.CRITICAL + 1)
# How long a dead member keeps its partitions.
SESSION_SECONDS = 10

PRODUCER = {
    "enable.idempotence": True,
    "acks": "all",
    # The client's own retries double nothing, so it keeps at them for as long as we care to wait.
    "message.timeout.ms": 0,
    "message.max.bytes": limits.MESSAGE_BYTES,
    "linger.ms": 1,
    "allow.auto.create.topics": False,
}
CONSUMER = {
    "enable.auto.commit": False,
    "auto.offset.reset": "earliest",
    "session.timeout.ms": SESSION_SECONDS * 1000,
    "heartbeat.interval.ms": 500,
    # This is how soon a new route's topic is noticed.
    "topic.metadata.refresh.interval.ms": 500,
    "metadata.max.age.ms": 60_000,
    "fetch.wait.max.ms": 50,
    "fetch.queue.backoff.ms": 10,
}


def client_settings(options: KafkaOptions, own: dict[str, Any]) -> dict[str, Any]:
    usual = {"bootstrap.servers": options.kafka, "enable.metrics.push": False, "reconnect.backoff.max.ms": 2000}
    return {**usual, "logger": _LIBRARY_LOG, **own, **_security(options), **options.kafka_settings}


def _security(options: KafkaOptions) -> dict[str, str]:
    protocol = ("sasl_" if options.kafka_user else "") + ("ssl" if options.kafka_uses_tls else "plaintext")
    settings = {
        "security.protocol": protocol,
        "ssl.ca.location": options.kafka_ca_file,
        "ssl.certificate.location": options.kafka_cert_file,
        "ssl.key.location": options.kafka_key_file or options.kafka_cert_file,
        "sasl.mechanism": options.kafka_user and options.kafka_mechanism.upper(),
        "sasl.username": options.kafka_user,
        "sasl.password": options.kafka_password and options.kafka_password.get_secret_value(),
    }
    return {key: value for key, value in settings.items() if value}
