"""The sink stage on Kafka."""

import logging
import threading
import time
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException

from streams.bus import messages, topics
from streams.bus.clients import Cluster, consumer
from streams.model.chunk import Outcome
from streams.model.retry import through_outages
from streams.sink.batch import Batch
from streams.store.store import Store

log = logging.getLogger(__name__)
# A batch is stored once it is full, once nothing more comes, or once it is this old.
_QUIET_SECONDS, _BATCH_SECONDS = 0.05, 0.2


def run_sink(cluster: Cluster, store: Store, stop: threading.Event) -> None:
    """Stores, and only then commits. Any exception ends it with nothing more acknowledged."""
    through_outages(lambda: cluster.partitions(topics.DEAD), store.database.patience_seconds)
    with closing(consumer(cluster.address, topics.sinks(store.id))) as source:
        source.subscribe([topics.DEAD, topics.ALL_ROWS])
        batch = Batch(store)
        while not stop.is_set():
            if _gather(source, batch, store.id):
                through_outages(batch.store, store.database.patience_seconds)
                # A commit fails during a rebalance. The messages then come again, which is harmless.
                with suppress(KafkaException):
                    source.commit(asynchronous=False)


def _gather(source: Consumer, batch: Batch, destination: str) -> bool:
    """Whether any message came."""
    began = None
    while not batch.is_full and (message := source.poll(_QUIET_SECONDS)) is not None:
        if error := message.error():
            if error.fatal():
                raise KafkaException(error)
            log.debug("Kafka: %s", error.str())
            break
        began = began or time.monotonic()
        if dict(message.headers() or ()).get("destination") == destination.encode():
            outcome = messages.decode(message.value() or b"")
            assert isinstance(outcome, Outcome)
            batch.add(outcome)
        if time.monotonic() - began > _BATCH_SECONDS:
            break
    return began is not None
