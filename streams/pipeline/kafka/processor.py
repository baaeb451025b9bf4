"""The process stage on Kafka: a Faust agent around the pure function."""

import asyncio
import logging
import math
import os
import signal
import tempfile
import threading
import time
from collections.abc import AsyncIterable, Callable
from contextlib import closing

import faust

from streams.bus import messages
from streams.bus.cluster import Cluster
from streams.bus.publisher import Publisher
from streams.bus.topics import Topics
from streams.model.chunk import Chunk
from streams.model.errors import OutageError
from streams.model.retry import through_outages
from streams.pipeline.kafka.board import KafkaBoard
from streams.pipeline.kafka.faust_app import create_app
from streams.pipeline.monitoring import meters
from streams.pipeline.monitoring.monitor import Monitor
from streams.process.stage import process
from streams.routes.options import Route
from streams.values.secrecy import Key

log = logging.getLogger(__name__)
# It reports each failed connection, many times a second. The monitor says so once.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def run_processor(options: Route, find_key: Callable[[], Key | None], parent: int | None) -> None:
    """Runs until SIGTERM or Ctrl-C, which let the chunk in hand finish."""
    if parent:
        _end_with(parent)
    cluster = Cluster(options)
    topics, publisher = cluster.topics, Publisher(cluster)
    joined = threading.Event()

    def probe() -> None:
        if not joined.is_set():
            raise OutageError("It has not joined the group of processors yet")

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    with (
        closing(Monitor(options, ["process"])) as monitor,
        tempfile.TemporaryDirectory(prefix="streams-faust-") as folder,
    ):
        monitor.watch(KafkaBoard(cluster), probe)
        through_outages(lambda: [cluster.partitions(topic) for topic in (topics.files, topics.live)])
        app = create_app(options, topics.processors, folder)

        @app.on_partitions_assigned.connect
        async def note_joining(*_: object, **__: object) -> None:
            joined.set()

        async def process_chunks(values: AsyncIterable[bytes]) -> None:
            async for value in values:
                try:
                    await asyncio.to_thread(_handle, value, publisher, topics, find_key)
                except Exception:
                    # Faust acknowledges a message even when its agent raises. Only dying keeps the offset where it is.
                    log.exception("The processor stops without acknowledging its chunk.")
                    os._exit(1)

        # An agent for each topic, so that lines do not queue behind a large file.
        for name in (topics.files, topics.live):
            topic = app.topic(name, key_serializer="raw", value_serializer="raw")
            app.agent(topic, name=name, concurrency=1)(process_chunks)
        log.info("Processing chunks from Kafka at %s.", cluster.address)
        worker = faust.Worker(app, loop=loop, quiet=True, redirect_stdouts=False, override_logging=False)
        # Even a quiet worker's spinner writes terminal codes.
        worker.spinner = None
        worker.execute_from_commandline()


def _end_with(parent: int) -> None:
    """Stops this process once its parent is gone, however that died."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _handle(value: bytes | None, publisher: Publisher, topics: Topics, find_key: Callable[[], Key | None]) -> None:
    """Returns only once Kafka has the whole outcome."""
    try:
        chunk = messages.decode(value or b"")
        if not isinstance(chunk, Chunk):
            raise messages.ForeignMessageError("it is no chunk")
    except messages.ForeignMessageError as error:
        # If it was a load's, that load's owner notices the gap.
        log.error("Passed over a message: %s.", error)
        return
    outcome = process(chunk, through_outages(find_key) if chunk.plan.key_id else None)
    publisher.publish(messages.from_outcome(outcome, topics), math.inf)
    meters.count_outcomes("process", [outcome])
