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

import faust

from streams.bus import messages, topics
from streams.bus.clients import SESSION_SECONDS, Cluster, Publisher
from streams.model.chunk import Chunk
from streams.model.retry import through_outages
from streams.process.stage import process
from streams.values.secrecy import Key

log = logging.getLogger(__name__)


def run_processor(address: str, find_key: Callable[[], Key | None], parent: int | None) -> None:
    """Runs until SIGTERM or Ctrl-C, which let the chunk in hand finish."""
    if parent:
        _end_with(parent)
    cluster = Cluster(address)
    through_outages(lambda: [cluster.partitions(topic) for topic in (topics.FILES, topics.LIVE)])
    publisher = Publisher(cluster)
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    with tempfile.TemporaryDirectory(prefix="streams-faust-") as folder:
        app = _app(address, folder)

        async def process_chunks(values: AsyncIterable[bytes]) -> None:
            async for value in values:
                try:
                    await asyncio.to_thread(_handle, value, publisher, find_key)
                except Exception:
                    # Faust acknowledges a message even when its agent raises. Only dying keeps the offset where it is.
                    log.exception("The processor stops without acknowledging its chunk.")
                    os._exit(1)

        # An agent for each topic, so that lines do not queue behind a large file.
        for name in (topics.FILES, topics.LIVE):
            topic = app.topic(name, key_serializer="raw", value_serializer="raw")
            app.agent(topic, name=name, concurrency=1)(process_chunks)
        log.info("Processing chunks from Kafka at %s.", address)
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


def _app(address: str, folder: str) -> faust.App:
    return faust.App(
        topics.PROCESSORS,
        broker=[f"kafka://{broker.strip()}" for broker in address.split(",")],
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
        consumer_auto_offset_reset="earliest",
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=1,
        broker_commit_interval=0.5,
        # The defaults suit small messages. With chunks they would buffer gigabytes.
        stream_buffer_maxsize=2,
        broker_max_poll_records=4,
    )


def _handle(value: bytes | None, publisher: Publisher, find_key: Callable[[], Key | None]) -> None:
    """Returns only once Kafka has the whole outcome."""
    try:
        chunk = messages.decode(value or b"")
        if not isinstance(chunk, Chunk):
            raise messages.ForeignMessageError("it is no chunk")
    except messages.ForeignMessageError as error:
        # If it was a load's, that load's owner notices the gap.
        log.error("Passed over a message: %s.", error)
        return
    outcome = process(chunk, find_key() if chunk.plan.key_id else None)
    publisher.publish(messages.from_outcome(outcome), math.inf)
