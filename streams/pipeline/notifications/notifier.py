"""Gathers results into digests, and sends them."""

from streams.pipeline.loads.job import Result
from streams.routes.catalog import Catalog


class Notifier:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def add(self, result: Result) -> None:
        """Never blocks on a server, and never raises."""

    def close(self) -> None:
        """Sends what is still waiting."""
