"""`streams publish`: lines into the pipeline, from a file or from standard input."""

import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from streams.formats import reading
from streams.ingest.pipe import Pipe
from streams.ingest.sources import Source, open_sources
from streams.model.chunk import Chunk, Records
from streams.model.errors import FileError
from streams.model.plan import LANES
from streams.model.receipt import Status
from streams.pipeline.lines import dialects, endless
from streams.pipeline.loads import traces
from streams.pipeline.loads.job import Result
from streams.pipeline.loads.routing import Routed
from streams.pipeline.session import Session, Sessions
from streams.store.dead_letters import Selection

# Well within what any broker takes by default.
_MESSAGE_BYTES = 512 << 10


def publish(sessions: Sessions, name: str, path: Path | None, stop: threading.Event) -> Result | int:
    """Returns once all is stored, with the result, or once Kafka has accepted all, with the count of records."""
    catalog = sessions.catalog
    route = catalog.get(name).route
    session = None if route.kafka else sessions.of(route)

    def route_of(source: Source) -> Routed:
        return dialects.route_lines(
            catalog, name, source, session.store.tables.describe if session else lambda table: None
        )

    with ExitStack() as stack:
        if path and path.is_file():
            source, *more = open_sources(path, stack)
            if more:
                raise FileError("it holds several files. Use `streams load` for it")
            routed = route_of(source)
            records = reading.split(source.content, routed.dialect)
        else:
            pipe = Pipe(stack.enter_context(path.open("rb")).fileno() if path else 0, stop)
            source = dialects.source_of(path.name if path else "standard input", pipe.first_lines(1))
            if pipe.is_over:
                return 0
            if not route.file_columns and reading.detect(source.content, route).header > 0:
                # A header alone gives nothing to infer from.
                source = dialects.source_of(source.file, pipe.first_lines(2))
            routed = route_of(source)
            records = pipe.records(routed.dialect)
        return _store(session, source, routed, records) if session else _send(routed, records)


def _store(session: Session, source: Source, routed: Routed, chunks: Iterator[Records]) -> Result:
    store, lane = session.store, random.randrange(LANES)
    entry = endless.start(session, routed.file, source, routed.dialect, None, lane)
    entry.notices = [*routed.dialect.notices, *routed.notices]
    load = endless.EndlessLoad(session, entry)
    for number, records in enumerate(chunks):
        if store.ledger.closed([entry.load]):
            raise FileError(f"load {entry.load} was undone, so no more lines are taken")
        load.follow_route()
        session.transport.send(Chunk(entry.load, number, load.plan_for_chunk(), records))
        session.transport.flush()
        load.absorb_new_columns()
    load.absorb_new_columns(at_once=True)
    store.ledger.update([load.entry.model_copy(update={"endless": False}).ended(Status.DONE)])
    (receipt,) = store.ledger.receipts(loads=[entry.load])
    rejects = store.dead_letters.counts(Selection(loads=[entry.load])).get(entry.load, [])
    if rejects:
        traces.write_rejected(session.catalog.folders.rejected, store, load.entry)
    return Result(receipt, routed.file.route, rejects, False)


def _send(routed: Routed, chunks: Iterator[Records]) -> int:
    """Each message says how it is read and where it starts, so that no header line has to travel."""
    from streams.bus.cluster import Cluster
    from streams.bus.messages import Message
    from streams.bus.publisher import Publisher

    name, route = routed.file.name, routed.file.route
    cluster = Cluster(route)
    topic, count = cluster.topics.lines(name), 0
    cluster.partitions(topic)
    publisher, partition = Publisher(cluster), random.randrange(1 << 16)
    dialect = routed.dialect.model_dump_json(
        exclude_defaults=True, exclude={"notices", "start", "first_line", "charset"}
    )
    for records in chunks:
        messages = []
        piece = (pl.col("raw").bin.size().cum_sum() // _MESSAGE_BYTES).alias("piece")
        for part in records.frame.with_columns(piece).partition_by("piece"):
            headers = {"streams-dialect": dialect, "streams-line": str(part["_line"][0])}
            messages.append(Message(topic, partition, name, headers, b"\n".join(part["raw"].to_list())))
        publisher.publish(messages, route.wait_seconds)
        count += records.frame.height
    return count
