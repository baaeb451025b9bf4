"""Our topics' messages as records that a person can read."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import polars as pl
from confluent_kafka import Message, TopicPartition

from streams.bus import messages
from streams.bus.cluster import Cluster
from streams.formats import reading
from streams.model.chunk import RECORD_COLUMNS, Chunk, Outcome
from streams.model.errors import RouteError
from streams.pipeline.letters.exports import text_of
from streams.routes.catalog import Catalog
from streams.routes.layers import suggestion
from streams.values.texts import as_text

_HIDDEN = "(hidden: the route obfuscates)"


def tail(catalog: Catalog, topic: str | None, last: int, follow: threading.Event | None) -> Iterator[dict[str, Any]]:
    """The records of each partition's `last` messages, and then of new ones until `follow` is set."""
    cluster = Cluster(catalog.defaults())
    existing, topics = cluster.metadata().topics, cluster.topics
    ours = sorted(name for name in existing if name.startswith(f"{topics.prefix}.") and name != topics.members)
    chosen = [name for name in (topic, f"{topics.prefix}.{topic}") if name in existing][:1] if topic else ours
    if topic and not chosen:
        raise RouteError(
            f"There is no topic {topic}.{suggestion(topic, ours)} The topics are: {', '.join(ours) or 'none yet'}"
        )
    secret = {
        name
        for file in map(catalog.get, catalog.names())
        if file.route.obfuscates
        for name in (topics.lines(file.name), *file.route.topics)
    }
    with closing(cluster.consumer(f"{topics.prefix}-tail-{uuid.uuid4().hex}")) as source:
        starts, ends = [], {}
        for name, number in [(each, number) for each in chosen for number in existing[each].partitions]:
            low, high = source.get_watermark_offsets(TopicPartition(name, number))
            starts.append(TopicPartition(name, number, max(low, high - last)))
            if starts[-1].offset < high:
                ends[name, number] = high - 1
        source.assign(starts)
        while not follow.is_set() if follow else ends:
            message = source.poll(0.2 if follow else 10)
            if message is None and not follow:
                return
            if message is not None and not message.error():
                place = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
                yield from ({**place, **record} for record in _records(message, message.topic() in secret))
                if ends.get(key := (message.topic() or "", message.partition() or 0)) == message.offset():
                    del ends[key]


def _records(message: Message, secret: bool) -> Iterator[dict[str, Any]]:
    value = message.value() or b""
    decoded: Chunk | Outcome | None = None
    with suppress(messages.ForeignMessageError):
        decoded = messages.decode(value)
    if decoded is None:
        yield from (
            {"record": _HIDDEN if secret else line} for line in value.decode(errors="backslashreplace").splitlines()
        )
        return
    frame = _shown(decoded)
    for record in frame.iter_rows(named=True):
        yield {"route": decoded.plan.route, "load": decoded.load, **record}


def _shown(decoded: Chunk | Outcome) -> pl.DataFrame:
    hidden = pl.lit(_HIDDEN) if decoded.plan.key_id else None
    if isinstance(decoded, Chunk):
        frame = decoded.records.frame
        return frame.select(line="_line").with_columns(
            record=text_of(reading.raw_of(frame)) if hidden is None else hidden
        )
    if (letters := decoded.dead_letters).height:
        shown = letters.select("line", "column", "value", "cause", "message")
        return shown.with_columns(record=text_of(letters["raw"]) if hidden is None else hidden)
    rows = decoded.rows.drop("_load", "_row", *RECORD_COLUMNS, strict=False)
    if rows.is_empty():
        return pl.DataFrame()
    return rows.select(line="_line").with_columns(
        row=pl.DataFrame([as_text(cells) for cells in rows.drop("_line")]).to_struct()
    )
