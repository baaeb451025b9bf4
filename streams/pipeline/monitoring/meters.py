"""This process's own counters. Work that is done again after a fault counts again, so only receipts are exact."""

from collections.abc import Iterable
from typing import Literal

from prometheus_client import Counter, Gauge

from streams.model.chunk import Outcome

Stage = Literal["ingest", "process", "sink"]

RECORDS = Counter("streams_records", "Records that have passed a stage.", ["stage", "route"])
REJECTS = Counter("streams_rejects", "Of those, the ones that were rejected.", ["stage", "route"])
LOADS = Counter("streams_loads", "Watched, uploaded and scheduled files that have got their receipt.", ["status"])
RESENDS = Counter("streams_resends", "Times that chunks did not arrive and were sent again.")
WAITING = Gauge("streams_waiting", "Files or chunks that wait for a stage, other than on Kafka.", ["stage"])
HELD = Gauge("streams_held", "Messages that a sink holds because ClickHouse does not take them just now.", ["table"])
HEALTHY = Gauge("streams_healthy", "1 while this process reaches all that it needs.")


def count(stage: Stage, route: str, records: int) -> None:
    RECORDS.labels(stage, route).inc(records)


def count_outcomes(stage: Stage, outcomes: Iterable[Outcome]) -> None:
    for outcome in outcomes:
        count(stage, outcome.plan.route, outcome.rows.height + outcome.dead_letters.height)
        REJECTS.labels(stage, outcome.plan.route).inc(outcome.dead_letters.height)


def total(meter: Counter | Gauge, stage: Stage) -> float:
    samples = (sample for family in meter.collect() for sample in family.samples)
    return sum(s.value for s in samples if s.labels["stage"] == stage and not s.name.endswith("_created"))


def held_tables() -> list[str]:
    return [sample.labels["table"] for family in HELD.collect() for sample in family.samples]
