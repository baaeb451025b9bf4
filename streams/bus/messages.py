"""Chunks and outcomes as Kafka messages: Avro's single-object encoding around an Arrow payload."""

import io
import json
import random
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import fastavro
import polars as pl
from fastavro.schema import fingerprint, to_parsing_canonical_form

from streams.bus.topics import Topics
from streams.model import limits
from streams.model.chunk import DEAD_LETTERS, RESOLVED, Chunk, Outcome, Records, Tally
from streams.model.errors import FileError
from streams.model.plan import Plan

_PACKAGE = Path(__file__).parents[1]
# A wheel has the schemas inside the package, and a checkout beside it.
_FOLDER = next(filter(Path.is_dir, (_PACKAGE / "schemas", _PACKAGE.parent / "schemas")))
_SCHEMAS = {path.stem: fastavro.parse_schema(json.loads(path.read_text())) for path in _FOLDER.glob("*.avsc")}
_HEADERS = {
    name: b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    for name, schema in _SCHEMAS.items()
}
_PAYLOAD_BYTES = limits.MESSAGE_BYTES - (4 << 20)


class ForeignMessageError(Exception):
    """A message that this version of streams did not write and cannot read."""


@dataclass(frozen=True)
class Message:
    topic: str
    # Taken modulo the topic's number of partitions.
    partition: int
    # The route.
    key: str
    headers: dict[str, str]
    value: bytes


def _message(topic: str, partition: int, schema: str, about: Chunk | Outcome, **fields: Any) -> Message:
    value, plan = io.BytesIO(), about.plan
    value.write(_HEADERS[schema])
    record = {"load": about.load, "number": about.number, "attempt": about.attempt, "plan": plan.model_dump_json()}
    fastavro.schemaless_writer(value, _SCHEMAS[schema], {**record, **fields})
    # With the header, a sink can pass over another database's messages without decoding them.
    return Message(topic, partition, plan.route, {"destination": plan.destination}, value.getvalue())


def _payloads(frame: pl.DataFrame) -> list[bytes]:
    """Typed rows can take far more room than their text did, so a frame may need several messages."""
    payload = frame.write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest()).getvalue()
    if len(payload) <= _PAYLOAD_BYTES or frame.height == 1:
        return [payload]
    return _payloads(frame[: frame.height // 2]) + _payloads(frame[frame.height // 2 :])


def from_chunk(chunk: Chunk, topics: Topics, live: bool = False) -> Message:
    payload, *more = _payloads(chunk.records.frame)
    if more or len(payload) > _PAYLOAD_BYTES:
        raise FileError(
            f"a chunk of it is larger than a message's {limits.MESSAGE_BYTES >> 20} MiB. Lower chunkRecords"
        )
    # One file's chunks go round all the partitions, and so to all the processors.
    topic, partition = (topics.live, random.randrange(1 << 16)) if live else (topics.files, chunk.load + chunk.number)
    return _message(topic, partition, "chunk", chunk, skipped=chunk.records.skipped, records=payload)


def from_outcome(outcome: Outcome, topics: Topics) -> Iterator[Message]:
    for payload in _payloads(outcome.dead_letters) if outcome.dead_letters.height else ():
        yield _message(topics.dead, outcome.load, "dead_letters", outcome, letters=payload)
    payloads = _payloads(outcome.rows)
    for count, payload in enumerate(payloads, 1):
        last = count == len(payloads)
        tally = asdict(outcome.tally) if outcome.tally and last else None
        resolved = _payloads(outcome.resolved)[0] if outcome.resolved.height and last else None
        yield _message(
            topics.rows(outcome.plan.route),
            outcome.plan.lane,
            "rows",
            outcome,
            rows=payload,
            tally=tally,
            resolved=resolved,
        )


def decode(value: bytes) -> Chunk | Outcome:
    schema = next((name for name, header in _HEADERS.items() if value.startswith(header)), None)
    if schema is None:
        raise ForeignMessageError("it has none of our schemas")
    stream = io.BytesIO(value)
    stream.seek(len(_HEADERS[schema]))
    try:
        record: Any = fastavro.schemaless_reader(stream, _SCHEMAS[schema], None)
        load, number, attempt = record["load"], record["number"], record["attempt"]
        plan = Plan.model_validate_json(record["plan"])
        frame = pl.read_ipc_stream(record.get("records") or record.get("rows") or record["letters"])
    except (EOFError, ValueError, OSError, pl.exceptions.PolarsError) as error:
        raise ForeignMessageError(f"it is damaged or of a later version ({type(error).__name__})") from None
    if schema == "chunk":
        return Chunk(load, number, plan, Records(frame, record["skipped"]), attempt)
    if schema == "rows":
        tally = record["tally"] and Tally(**record["tally"])
        resolved = pl.read_ipc_stream(record["resolved"]) if record["resolved"] else RESOLVED.to_frame()
        return Outcome(load, number, attempt, plan, frame, DEAD_LETTERS.to_frame(), tally, resolved)
    return Outcome(load, number, attempt, plan, pl.DataFrame(), frame, None)
