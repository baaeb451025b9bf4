"""The names of topics and consumer groups."""

import re
import zlib

FILES = "streams.files"
LIVE = "streams.live"
DEAD = "streams.dead"
ALL_ROWS = r"^streams\.rows\..+"
PROCESSORS = "streams-process"


def rows(route: str) -> str:
    return f"streams.rows.{_legal(route)}"


def lines(route: str) -> str:
    return f"streams.lines.{route if re.fullmatch('[A-Za-z0-9._-]+', route) else _legal(route)}"


def bridges(destination: str) -> str:
    return f"streams-lines-{destination}"


def _legal(route: str) -> str:
    # Kafka takes only ASCII, and refuses two topics that differ only in a dot or an underscore.
    if not re.fullmatch(r"[A-Za-z0-9_-]+", route):
        route = f"{re.sub('[^A-Za-z0-9_-]', '-', route)}-{zlib.crc32(route.encode()):08x}"
    return route


def sinks(destination: str) -> str:
    """Each database has its own group, so that no sink takes away another database's rows."""
    return f"streams-sink-{destination}"
