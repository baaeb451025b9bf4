"""Kafka's clients, with durable settings."""

import logging
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from streams.bus.messages import Message
from streams.model import limits
from streams.model.errors import OutageError, StreamsError
from streams.model.plan import LANES
from streams.model.retry import through_outages

# librdkafka reports each failed connection. We report the outage once, in our own words.
_LIBRARY_LOG = logging.getLogger("librdkafka")
_LIBRARY_LOG.setLevel(logging.CRITICAL + 1)
_TIMEOUT_SECONDS = 5
# How long a dead member keeps its partitions.
SESSION_SECONDS = 10


def _settings(address: str, own: dict[str, Any]) -> dict[str, Any]:
    return {"bootstrap.servers": address, "logger": _LIBRARY_LOG, "enable.metrics.push": False, **own}


class Cluster:
    """Creates topics on demand, and knows who consumes them."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._admin = AdminClient(_settings(address, {}))
        self._partitions: dict[str, int] = {}

    def _unreachable(self) -> OutageError:
        return OutageError(f"Kafka at {self.address} cannot be reached. Check that it runs, and check --kafka")

    def metadata(self) -> ClusterMetadata:
        try:
            return self._admin.list_topics(timeout=_TIMEOUT_SECONDS)
        except KafkaException:
            raise self._unreachable() from None

    def topic_id(self, topic: str) -> str:
        """A topic that is deleted and made again has a new id, and offsets that start again."""
        try:
            described = self._admin.describe_topics(TopicCollection([topic]), request_timeout=_TIMEOUT_SECONDS)
            return str(described[topic].result().topic_id)
        except KafkaException:
            raise self._unreachable() from None

    def partitions(self, topic: str) -> int:
        """The topic exists on return."""
        if topic not in self._partitions:
            metadata = self.metadata()
            known = metadata.topics.get(topic)
            self._partitions[topic] = (known and len(known.partitions)) or self._create(topic, len(metadata.brokers))
        return self._partitions[topic]

    def _create(self, topic: str, brokers: int) -> int:
        # Lines keep their order in one partition. They are spread over the processors after they are cut.
        count = 1 if topic.startswith("streams.lines.") else LANES
        new = NewTopic(topic, count, min(brokers, 3), config={"max.message.bytes": str(limits.MESSAGE_BYTES)})
        try:
            self._admin.create_topics([new], request_timeout=4 * _TIMEOUT_SECONDS)[topic].result()
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT, KafkaError.REQUEST_TIMED_OUT):
                raise self._unreachable() from None
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise StreamsError(f"Kafka at {self.address} did not create the topic {topic}: {error.str()}") from None
        return count

    def forget_topics(self) -> None:
        self._partitions.clear()

    def members(self, group: str) -> int:
        try:
            described = self._admin.describe_consumer_groups([group], request_timeout=_TIMEOUT_SECONDS)
            return len(described[group].result().members)
        except KafkaException:
            # On a new cluster the group has no coordinator yet. That is no outage, if the brokers answer.
            self.metadata()
            return 0


class Publisher:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        durable = {"enable.idempotence": True, "acks": "all", "message.timeout.ms": 20_000}
        sized = {"message.max.bytes": limits.MESSAGE_BYTES, "linger.ms": 1, "allow.auto.create.topics": False}
        self._producer = Producer(_settings(cluster.address, durable | sized))
        self._polling = threading.Lock()

    def publish(self, messages: Iterable[Message], patience_seconds: float) -> None:
        """Returns once every replica has every message. After an outage some may have been sent twice."""
        listed = list(messages)
        through_outages(lambda: self._publish(listed), patience_seconds)

    def _publish(self, messages: list[Message]) -> None:
        reports = [self._produce(message) for message in messages]
        for message, report in zip(messages, reports, strict=True):
            while not report.done():
                with self._polling:
                    self._producer.poll(0 if report.done() else 0.1)
            if error := report.result():
                self._cluster.forget_topics()
                if error.fatal() or error.code() in (
                    KafkaError.MSG_SIZE_TOO_LARGE,
                    KafkaError.TOPIC_AUTHORIZATION_FAILED,
                ):
                    raise StreamsError(f"Kafka refused a message for {message.topic}: {error.str()}")
                raise OutageError(f"Kafka at {self._cluster.address} did not take a message: {error.str()}")

    def _produce(self, message: Message) -> Future[KafkaError | None]:
        report: Future[KafkaError | None] = Future()
        try:
            self._producer.produce(
                message.topic,
                message.value,
                message.key,
                partition=message.partition % self._cluster.partitions(message.topic),
                headers=list(message.headers.items()),
                on_delivery=lambda error, _: report.set_result(error),
            )
        except KafkaException as failure:
            report.set_result(failure.args[0])
        return report


def consumer(address: str, group: str) -> Consumer:
    """It commits only when told to."""
    own = {
        "group.id": group,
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
    return Consumer(_settings(address, own))
