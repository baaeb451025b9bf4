"""Takes plain lines from Kafka topics, cuts them into chunks, and sends those on to the processors."""

import logging
import math
import threading
import time
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException, TopicPartition

from streams.bus.publisher import Publisher
from streams.model.errors import StreamsError
from streams.pipeline.lines import cuts, subscriptions
from streams.pipeline.lines.partition import Partition
from streams.pipeline.session import Session

log = logging.getLogger(__name__)
_CUT_SECONDS, _LOOK_SECONDS = 0.1, 0.5


def run_bridge(session: Session, stop: threading.Event) -> None:
    with closing(session.cluster.consumer(session.cluster.topics.bridges(session.store.id))) as source:
        bridge = _Bridge(session, source)
        while not stop.is_set():
            bridge.step()


class _Bridge:
    def __init__(self, session: Session, source: Consumer) -> None:
        self._session, self._source, self._publisher = session, source, Publisher(session.cluster)
        self._routes: dict[str, str] = {}
        self._partitions: dict[tuple[str | None, int | None], Partition] = {}
        # What stops a partition, and when it is tried again.
        self._troubles: dict[Partition, tuple[str, float]] = {}
        self._looked = -math.inf

    def step(self) -> None:
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            with suppress(StreamsError):
                self._subscribe()
            cuts.mark_stored(self._session.store, [cut for each in self._partitions.values() for cut in each.cuts])
            self._looked = time.monotonic()
        for message in self._source.consume(50_000, _CUT_SECONDS):
            if not message.error() and (partition := self._partitions.get((message.topic(), message.partition()))):
                partition.waiting.append(message)
        for partition in list(self._partitions.values()):
            self._serve(partition)

    def _subscribe(self) -> None:
        """Only to the topics of routes that exist, so the lines of others wait where they are."""
        cluster = self._session.cluster
        existing, wanted = (
            cluster.metadata().topics,
            subscriptions.routes_by_topic(self._session.catalog, cluster.topics),
        )
        routes = {topic: route for topic, route in wanted.items() if topic in existing}
        if routes != self._routes:
            self._source.unsubscribe()
            self._forget()
            self._routes = routes
            if routes:
                self._source.subscribe(list(routes), on_assign=self._assigned, on_revoke=lambda *_: self._forget())

    def _forget(self) -> None:
        self._partitions.clear()
        self._troubles.clear()

    def _assigned(self, source: Consumer, assigned: list[TopicPartition]) -> None:
        self._forget()
        for at in assigned:
            if route := self._routes.get(at.topic):
                self._partitions[at.topic, at.partition] = Partition(self._session, source, self._publisher, route, at)
        source.resume(assigned)

    def _serve(self, partition: Partition) -> None:
        """Trouble with one route holds up only its own partitions."""
        said, retry_at = self._troubles.get(partition, (None, 0))
        try:
            if time.monotonic() >= retry_at:
                partition.serve()
                self._troubles.pop(partition, None)
        except (StreamsError, KafkaException) as error:
            # Kafka refuses a request or two at each rebalance, which is no news.
            if str(error) != said and (said is not None or isinstance(error, StreamsError)):
                log.warning("Lines on %s wait: %s", partition.topic, said := str(error))
            self._troubles[partition] = said or "", time.monotonic() + (1 if said else _CUT_SECONDS)
        with suppress(KafkaException):
            partition.limit_memory()
