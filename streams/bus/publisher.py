"""Hands messages to Kafka, and waits until they are safe there."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, Producer

from streams.bus.cluster import Cluster
from streams.bus.messages import Message
from streams.bus.settings import PRODUCER
from streams.model.errors import OutageError, StreamsError
from streams.model.retry import through_outages

_REFUSALS = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
_Report = Future[KafkaError | None]


@dataclass
class _Sending:
    message: Message
    report: _Report | None = None


class Publisher:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer = cluster.client(Producer, PRODUCER)
        self._polling = threading.Lock()

    def publish(self, messages: Iterable[Message], patience_seconds: float) -> None:
        """Returns once every replica in sync has every message. If it raises, some may arrive all the same."""
        unconfirmed = [_Sending(message) for message in messages]
        through_outages(lambda: self._confirm(unconfirmed), patience_seconds)

    def _confirm(self, unconfirmed: list[_Sending]) -> None:
        """A message is sent again only once the client has given it up, since a second copy of a line would stay."""
        for sending in unconfirmed:
            sending.report = sending.report or self._produce(sending.message)
        while unconfirmed and (report := unconfirmed[0].report):
            if error := self._outcome(report):
                if error.fatal() or error.code() in _REFUSALS:
                    raise StreamsError(f"Kafka refused a message for {unconfirmed[0].message.topic}: {error.str()}")
                unconfirmed[0].report = None
                self._cluster.forget_topics()
                raise OutageError(f"Kafka at {self._cluster.address} did not take a message: {error.str()}")
            del unconfirmed[0]

    def _outcome(self, report: _Report) -> KafkaError | None:
        deadline = time.monotonic() + 2
        while not report.done():
            if time.monotonic() > deadline:
                raise OutageError(f"Kafka at {self._cluster.address} does not confirm messages. Check that it runs")
            with self._polling:
                self._producer.poll(0 if report.done() else 0.1)
        return report.result()

    def _produce(self, message: Message) -> _Report:
        report = _Report()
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
