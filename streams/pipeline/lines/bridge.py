"""Takes plain lines from Kafka topics, cuts them into chunks, and sends those on to the processors.

A cut is committed, with its end and its load, before it is sent. Whoever takes over after a crash repeats that very
cut, so a chunk's tally is the same however often it is delivered.
"""

import hashlib
import logging
import math
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from streams.bus import messages, topics
from streams.bus.clients import Cluster, Publisher, consumer
from streams.formats.options import Dialect
from streams.formats.text import recoded
from streams.ingest.messages import records_of
from streams.model.chunk import Chunk
from streams.model.errors import RouteError, StreamsError
from streams.model.plan import LANES
from streams.pipeline.keys import key_for
from streams.pipeline.lines import dialects, endless
from streams.pipeline.lines.endless import EndlessLoad
from streams.pipeline.loads import routing
from streams.pipeline.session import Session
from streams.process.stage import dialect_of

log = logging.getLogger(__name__)
_CUT_SECONDS, _CUT_BYTES, _LOOK_SECONDS = 0.1, 4 << 20, 1


@dataclass
class _Partition:
    topic: str
    number: int
    waiting: list[Message] = field(default_factory=list)
    # By the dialect that the producer sent, or else by the route's version.
    loads: dict[str, EndlessLoad] = field(default_factory=dict)
    # The end and the load of a cut that was committed, and may not have been sent.
    unfinished: tuple[int, int] | None = None
    trouble: str | None = None
    retry_at: float = 0

    def at(self, offset: int = 0, note: str = "") -> TopicPartition:
        return TopicPartition(self.topic, self.number, offset, note)


def run_bridge(session: Session, stop: threading.Event) -> None:
    cluster = Cluster(session.options.kafka or "")
    with closing(consumer(cluster.address, topics.bridges(session.store.id))) as source:
        bridge = _Bridge(session, cluster, source)
        while not stop.is_set():
            bridge.step()


class _Bridge:
    def __init__(self, session: Session, cluster: Cluster, source: Consumer) -> None:
        self._session, self._cluster, self._source = session, cluster, source
        self._publisher = Publisher(cluster)
        self._routes: dict[str, str] = {}
        self._partitions: dict[tuple[str | None, int | None], _Partition] = {}
        self._looked = -math.inf

    def step(self) -> None:
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            with suppress(StreamsError):
                self._subscribe()
            self._looked = time.monotonic()
        for message in self._source.consume(50_000, _CUT_SECONDS):
            if not message.error() and (partition := self._partitions.get((message.topic(), message.partition()))):
                partition.waiting.append(message)
        for partition in list(self._partitions.values()):
            if partition.topic in self._routes and time.monotonic() >= partition.retry_at:
                self._serve(partition)

    def _subscribe(self) -> None:
        """Only to the topics of routes that exist, so the lines of others wait where they are."""
        catalog, existing, routes = self._session.catalog, self._cluster.metadata().topics, dict[str, str]()
        for name in catalog.names():
            try:
                named = catalog.get(name).route.topics
            except RouteError:
                named = ()
            routes |= {topic: name for topic in (topics.lines(name), *named) if topic in existing}
        if routes.keys() != self._routes.keys():
            self._source.unsubscribe()
            self._partitions.clear()
            if routes:
                self._source.subscribe(
                    list(routes), on_assign=self._assigned, on_revoke=lambda *_: self._partitions.clear()
                )
        self._routes = routes

    def _assigned(self, source: Consumer, assigned: list[TopicPartition]) -> None:
        self._partitions.clear()
        for place in source.committed(assigned) if assigned else ():
            partition = self._partitions[place.topic, place.partition] = _Partition(place.topic, place.partition)
            if place.metadata:
                end, load = map(int, place.metadata.split())
                partition.unfinished = end, load
        source.resume(assigned)

    def _serve(self, partition: _Partition) -> None:
        """Trouble with one route pauses only its own partitions."""
        try:
            while partition.waiting and self._cut(partition):
                pass
            for load in partition.loads.values():
                load.absorb_new_columns()
        except (StreamsError, KafkaException) as error:
            if str(error) != partition.trouble:
                log.warning("Lines on %s wait: %s", partition.topic, error)
            partition.trouble, partition.retry_at = str(error), time.monotonic() + _LOOK_SECONDS
            # Lines that cannot be detected yet may be with a few more.
            if sum(map(len, partition.waiting)) > _CUT_BYTES:
                self._source.pause([partition.at()])
        else:
            if partition.trouble:
                self._source.resume([partition.at()])
                partition.trouble = None

    def _cut(self, partition: _Partition) -> bool:
        """Sends the next chunk. False if an unfinished cut has to wait for the rest of its messages."""
        waiting, session = partition.waiting, self._session
        if partition.unfinished:
            end, load_id = partition.unfinished
            if _offset(waiting[-1]) < end - 1:
                return False
            cut = [message for message in waiting if _offset(message) < end]
            load = EndlessLoad(session, session.store.ledger.get([load_id])[load_id])
        else:
            cut = _next_cut(waiting)
            end, load = _offset(cut[-1]) + 1, self._load(partition, cut)
            self._commit(partition.at(_offset(cut[0]), f"{end} {load.entry.load}"))
            partition.unfinished = end, load.entry.load
        if cut:
            dialect = dialect_of(load.plan, key_for(session.catalog, load.plan))
            lines = [_first_line(message) for message in cut]
            records = records_of(self._values(partition, cut), list(map(_offset, cut)), lines, dialect)
            chunk = Chunk(load.entry.load, _offset(cut[0]), load.plan_for_chunk(), records)
            self._publisher.publish([messages.from_chunk(chunk, topics.LIVE)], math.inf)
        self._commit(partition.at(end))
        del waiting[: len(cut)]
        partition.unfinished = None
        return True

    def _commit(self, place: TopicPartition) -> None:
        """Raises if the partition is no longer ours, which keeps a paused instance from making a cut of its own."""
        for result in self._source.commit(offsets=[place], asynchronous=False):
            if result.error:
                raise KafkaException(result.error)

    def _values(self, partition: _Partition, cut: list[Message]) -> list[bytes]:
        values = [message.value() or b"" for message in cut]
        charset = self._session.catalog.get(self._routes[partition.topic]).route.charset
        if charset in (None, "auto") or _header(cut[0], "streams-dialect"):
            return values
        return [recoded(value, charset) for value in values]

    def _load(self, partition: _Partition, cut: list[Message]) -> EndlessLoad:
        """One for each partition, and within it for each layout of lines, so that a replay knows how to read them."""
        session, name = self._session, self._routes[partition.topic]
        sent = _header(cut[0], "streams-dialect")
        key = sent.decode(errors="replace") if sent else session.catalog.get(name).version
        if key not in partition.loads:
            describe = session.store.tables.describe
            legible = [value for value in self._values(partition, partition.waiting[:5000]) if b"\0" not in value]
            source = dialects.source_of(f"{partition.topic}[{partition.number}]", b"\n".join(legible))
            if not session.catalog.get(name).route.file_columns:
                dialects.route_lines(session.catalog, name, source, describe)
            file = routing.current(session.catalog, name, describe)
            dialect = _sent_dialect(sent) or dialects.of_route(file, legible)
            layout = dialect.model_dump_json(include={"format", "delimiter", "fields", "regex", "log_pattern", "edges"})
            identity = f"{self._cluster.topic_id(partition.topic)} {partition.number} {name} {layout}"
            entry = endless.start(
                session, file, source, dialect, hashlib.sha256(identity.encode()).hexdigest(), partition.number % LANES
            )
            known = next((load for load in partition.loads.values() if load.entry.load == entry.load), None)
            partition.loads[key] = known or EndlessLoad(session, entry)
            self._cluster.partitions(topics.rows(name))
        partition.loads[key].follow_route()
        return partition.loads[key]


def _offset(message: Message) -> int:
    return message.offset() or 0


def _header(message: Message, name: str) -> bytes | None:
    headers = message.headers()
    value = dict(headers).get(name) if headers else None
    return value.encode() if isinstance(value, str) else value


def _first_line(message: Message) -> int:
    text = _header(message, "streams-line")
    return int(text) if text and text.isdigit() and len(text) < 18 else 0


def _sent_dialect(text: bytes | None) -> Dialect | None:
    with suppress(ValueError):
        return Dialect.model_validate_json(text) if text else None
    return None


def _next_cut(waiting: list[Message]) -> list[Message]:
    """The first messages that are read alike, up to a chunk's size."""
    dialect, size = _header(waiting[0], "streams-dialect"), 0
    for count, message in enumerate(waiting):
        size += len(message)
        if count and (size > _CUT_BYTES or _header(message, "streams-dialect") != dialect):
            return waiting[:count]
    return waiting[:]
