"""A file's fingerprints, by which it is known again under any name."""

import hashlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from streams.formats.contract import Content

_LONGEST_HEAD = 1 << 14


@dataclass(frozen=True)
class Survey:
    size: int
    hash: str
    # The hashes of the file's first bytes, by their count.
    prefixes: dict[int, str]


def heads(content: Content) -> list[int]:
    """Checksums of the first 1, 2, 4, … bytes. A file that begins with another has that one's last among its own."""
    with content.open() as stream:
        first = stream.read(_LONGEST_HEAD)
    return [zlib.crc32(first[: 1 << power]) for power in range(len(first).bit_length())] or [0]


def survey(content: Content, prefix_sizes: Iterable[int] = ()) -> Survey:
    """Reads the whole file, so a damaged archive is refused before any of it is sent."""
    digest, size, prefixes = hashlib.sha256(), 0, {}
    stops = sorted(set(prefix_sizes) - {0}, reverse=True)
    with content.open() as stream:
        while block := stream.read(min(1 << 20, stops[-1] - size) if stops else 1 << 20):
            digest.update(block)
            size += len(block)
            if stops and size == stops[-1]:
                prefixes[stops.pop()] = digest.hexdigest()
    return Survey(size, digest.hexdigest(), prefixes)
