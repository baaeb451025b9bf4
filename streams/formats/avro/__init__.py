"""Avro container files, a few blocks at a time."""

import io
import json
from collections.abc import Iterator
from typing import Any

import fastavro
import polars as pl
import pyarrow as pa

from streams.formats.avro.schema import Node, Record, read_schema
from streams.formats.cells import parse, reading_as
from streams.formats.contract import Content, Sample
from streams.formats.options import Dialect
from streams.formats.typed import dialect_of, records_of
from streams.model.chunk import Records

__all__ = ["detect", "parse", "split"]

_SYNC = bytes(16)
# Decoded, a record takes several times the room that it does in its block.
_GROWTH = 4


def detect(sample: Sample) -> Dialect:
    with sample.content.open() as stream, reading_as("Avro"):
        return dialect_of(sample, _rows(read_schema(fastavro.block_reader(stream).writer_schema), []))


def split(content: Content, dialect: Dialect) -> Iterator[Records]:
    with content.open() as stream, reading_as("Avro"):
        blocks = fastavro.block_reader(io.BufferedReader(stream))  # type: ignore[type-var]
        root = read_schema(blocks.writer_schema)
        containers = _containers(blocks, root, dialect.chunk_bytes // _GROWTH)
        yield from records_of((_decoded(root, container) for container in containers), dialect)


def _containers(blocks: fastavro.block_reader, root: Node, size: int) -> Iterator[bytes]:
    """The file again as small files, without compression and under the schema of how its values are stored."""
    head = io.BytesIO(b"Obj\x01")
    head.seek(0, io.SEEK_END)
    metadata = {"avro.schema": json.dumps(root.stored(set())).encode(), "avro.codec": b"null"}
    fastavro.schemaless_writer(head, {"type": "map", "values": "bytes"}, metadata)

    def container(count: int, data: bytearray) -> bytes:
        return b"".join([head.getvalue(), _SYNC, _long(count), _long(len(data)), data, _SYNC])

    count, data = 0, bytearray()
    for block in blocks:
        encoded = block.bytes_.getvalue()  # type: ignore[attr-defined]
        if not 0 <= block.num_records <= max(len(encoded), 1 << 16):
            raise ValueError("a block counts more records than it can hold")
        count += block.num_records
        data += encoded
        if count and len(data) >= size:
            yield container(count, data)
            count, data = 0, bytearray()
    if count:
        yield container(count, data)


def _long(value: int) -> bytes:
    encoded = io.BytesIO()
    fastavro.schemaless_writer(encoded, "long", value)
    return encoded.getvalue()


def _decoded(root: Node, container: bytes) -> pa.StructArray:
    """Polars decodes flat records several times faster, but knows neither maps nor unions."""
    if isinstance(root, Record) and root.is_flat:
        columns = zip(root.scalars(), pl.read_avro(io.BytesIO(container)), strict=True)
        return pa.StructArray.from_arrays([node.typed(column) for node, column in columns], list(root.fields))
    return _rows(root, list(fastavro.reader(io.BytesIO(container))))


def _rows(root: Node, values: list[Any]) -> pa.StructArray:
    array = root.array(values)
    return array if pa.types.is_struct(array.type) else pa.StructArray.from_arrays([array], ["value"])
