"""The status as Prometheus metrics. Ingest offers them, since it can see all the stages."""

from collections.abc import Iterator
from datetime import UTC, datetime

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streams.model.errors import StreamsError
from streams.pipeline.monitoring.status import status
from streams.pipeline.session import Session


class StatusExporter(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def describe(self) -> list[Metric]:
        """Keeps the registry from collecting once just to learn the names."""
        return []

    def collect(self) -> Iterator[Metric]:
        try:
            now = status(self._session)
        except StreamsError:
            # The process's own metrics say that it is in trouble.
            return
        yield _labelled("members", "Processes that run a stage.", "stage", {s.name: s.members for s in now.stages})
        yield _labelled("lag", "What waits for a stage.", "stage", {s.name: s.lag for s in now.stages})
        yield _labelled("open_dead_letters", "Rejects that wait for a fix.", "route", now.open_dead_letters)
        yield GaugeMetricFamily("streams_loads_in_flight", "Files that are loading.", len(now.loads))
        ages = [(datetime.now(UTC) - load.started).total_seconds() for load in now.loads]
        yield GaugeMetricFamily("streams_oldest_load_seconds", "The age of the oldest of them.", max(ages, default=0))


def _labelled(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"streams_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
