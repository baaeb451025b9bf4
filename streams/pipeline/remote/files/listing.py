"""The files that a pattern matches. Only folders that can hold a match are listed."""

import posixpath
from collections.abc import Iterator
from functools import cache

from streams.pipeline.remote.files.server import Item, Server
from streams.pipeline.remote.patterns import Captured, Pattern
from streams.pipeline.remote.places import MissingError


def matches(server: Server, pattern: Pattern) -> dict[Item, dict[str, str]]:
    """Each with its parameters, in the order of their paths."""
    segments = pattern.segments

    @cache
    def children(folder: str) -> list[Item]:
        try:
            return server.children(folder)
        except MissingError:
            return []

    def walk(folder: str, level: int, captured: Captured) -> Iterator[tuple[Item, dict[str, str]]]:
        segment, is_last = segments[level], level == len(segments) - 1
        if segment.literal is not None:
            path = posixpath.join(folder, segment.literal)
            if not is_last:
                yield from walk(path, level + 1, captured)
            elif (found := server.existing(path)) and not found.is_folder:
                yield found, pattern.values(captured) or {}
            return
        if segment.is_any_folders:
            yield from walk(folder, level + 1, captured)
        for child in children(folder):
            more = segment.match(child.name, captured) if child.is_folder != is_last else None
            if more is None or (values := pattern.values(more)) is None:
                continue
            if is_last:
                yield child if child.version else server.info(child.path), values
            else:
                yield from walk(child.path, level if segment.is_any_folders else level + 1, more)

    return dict(sorted(walk("", 0, {}), key=lambda match: match[0].path))
