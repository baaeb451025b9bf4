"""The names of topics and consumer groups."""

import re
import zlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def files(self) -> str:
        return f"{self.prefix}.files"

    @property
    def live(self) -> str:
        return f"{self.prefix}.live"

    @property
    def dead(self) -> str:
        return f"{self.prefix}.dead"

    @property
    def members(self) -> str:
        return f"{self.prefix}.members"

    def rows(self, route: str) -> str:
        return f"{self.prefix}.rows.{_legal(route)}"

    @property
    def all_rows(self) -> str:
        """A pattern, which Kafka's client and Python read alike."""
        return "^" + f"{self.prefix}.rows.".replace(".", r"\.") + ".+"

    def lines(self, route: str) -> str:
        return f"{self.prefix}.lines.{route if re.fullmatch('[A-Za-z0-9._-]+', route) else _legal(route)}"

    @property
    def processors(self) -> str:
        return f"{self.prefix}-process"

    def bridges(self, destination: str) -> str:
        return f"{self.prefix}-lines-{destination}"

    def sinks(self, destination: str) -> str:
        """Each database has its own group, so that no sink takes away another database's rows."""
        return f"{self.prefix}-sink-{destination}"


def _legal(route: str) -> str:
    # Kafka takes only ASCII, and refuses two topics that differ only in a dot or an underscore.
    if not re.fullmatch(r"[A-Za-z0-9_-]+", route):
        route = f"{re.sub('[^A-Za-z0-9_-]', '-', route)}-{zlib.crc32(route.encode()):08x}"
    return route
