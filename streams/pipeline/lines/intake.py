"""Reads the messages of one partition of lines: finds their load, and splits them into records."""

import hashlib
from contextlib import suppress

from confluent_kafka import Message

from streams.formats.options import Dialect
from streams.formats.text import recoded
from streams.ingest.messages import records_of
from streams.model.chunk import Records
from streams.model.plan import LANES
from streams.pipeline.keys import key_for
from streams.pipeline.lines import dialects, endless
from streams.pipeline.lines.endless import EndlessLoad
from streams.pipeline.loads import routing
from streams.pipeline.session import Session
from streams.process.stage import dialect_of

CUT_BYTES = 4 << 20


class Intake:
    def __init__(self, session: Session, route: str, topic: str, partition: int, topic_id: str) -> None:
        self._session, self._route, self._topic, self._partition = session, route, topic, partition
        self.topic_id = topic_id
        self.loads: dict[int, EndlessLoad] = {}
        # By the dialect that the producer sent, or else by the route's version.
        self._known: dict[str, int] = {}

    def load(self, load_id: int) -> EndlessLoad:
        if load_id not in self.loads:
            self.loads[load_id] = EndlessLoad(self._session, self._session.store.ledger.get([load_id])[load_id])
        return self.loads[load_id]

    def load_for(self, waiting: list[Message]) -> EndlessLoad:
        """One for each partition, and within it for each layout of lines, so that a replay knows how to read them."""
        sent = _header(waiting[0], "streams-dialect")
        key = sent.decode(errors="replace") if sent else self._session.catalog.get(self._route).version
        if key not in self._known:
            self._known[key] = self._start(waiting[:5000], sent)
        return self.load(self._known[key])

    def _start(self, sample: list[Message], sent: bytes | None) -> int:
        session, name, describe = self._session, self._route, self._session.store.tables.describe
        legible = [value for value in self._values(sample) if b"\0" not in value]
        source = dialects.source_of(f"{self._topic}[{self._partition}]", b"\n".join(legible))
        if not session.catalog.get(name).route.file_columns:
            dialects.route_lines(session.catalog, name, source, describe)
        file = routing.current(session.catalog, name, describe)
        dialect = _sent_dialect(sent) or dialects.of_route(file, legible)
        layout = dialect.model_dump_json(include={"format", "delimiter", "fields", "regex", "log_pattern", "edges"})
        identity = f"{self.topic_id} {self._partition} {name} {layout}"
        session.cluster.partitions(session.cluster.topics.rows(name))
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return endless.start(session, file, source, dialect, digest, self._partition % LANES).load

    def records(self, load: EndlessLoad, cut: list[Message]) -> Records:
        dialect = dialect_of(load.plan, key_for(self._session.catalog, load.plan))
        return records_of(self._values(cut), list(map(offset_of, cut)), list(map(_first_line, cut)), dialect)

    def _values(self, cut: list[Message]) -> list[bytes]:
        values = [message.value() or b"" for message in cut]
        charset = self._session.catalog.get(self._route).route.charset
        if charset in (None, "auto") or _header(cut[0], "streams-dialect"):
            return values
        return [recoded(value, charset) for value in values]


def offset_of(message: Message) -> int:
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


def next_cut(waiting: list[Message]) -> list[Message]:
    """The first messages that are read alike, up to a chunk's size."""
    dialect, size = _header(waiting[0], "streams-dialect"), 0
    for count, message in enumerate(waiting):
        size += len(message)
        if count and (size > CUT_BYTES or _header(message, "streams-dialect") != dialect):
            return waiting[:count]
    return waiting[:]
