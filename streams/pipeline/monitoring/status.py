"""The state of the whole pipeline that feeds one database."""

from pydantic import BaseModel

from streams.model.receipt import Receipt
from streams.pipeline.lines import subscriptions
from streams.pipeline.monitoring import beats
from streams.pipeline.monitoring.beats import Beat
from streams.pipeline.monitoring.meters import Stage
from streams.pipeline.session import Session
from streams.pipeline.uploads.inbox import files_waiting
from streams.store.database import patience


class Member(BaseModel):
    name: str
    rate: float
    metrics_url: str
    trouble: str | None


class StageStatus(BaseModel):
    name: Stage
    members: int
    # What waits for the stage. For ingest: files, uploads and messages of lines not stored yet. Otherwise chunks.
    lag: int
    # Records a second, over the last ten seconds.
    rate: float
    processes: list[Member]


class Status(BaseModel):
    stages: list[StageStatus]
    # Files in flight.
    loads: list[Receipt]
    open_dead_letters: dict[str, int]


def status(session: Session) -> Status:
    """Raises OutageError rather than wait for Kafka or ClickHouse."""
    store = session.store
    with patience(0):
        loads, letters = store.ledger.in_flight(), store.dead_letters.open_by_route()
    present = beats.present(session.board, store.id)
    lags: dict[Stage, int] = _on_kafka(session) if session.options.kafka else {"ingest": 0, "process": 0, "sink": 0}
    lags["ingest"] += files_waiting(session.catalog)
    stages = [_stage(name, lag, [beat for beat in present if name in beat.rates]) for name, lag in lags.items()]
    return Status(stages=stages, loads=loads, open_dead_letters=letters)


def _on_kafka(session: Session) -> dict[Stage, int]:
    cluster, topics, database = session.cluster, session.cluster.topics, session.store.id
    return {
        "ingest": cluster.lag(topics.bridges(database), subscriptions.routes_by_topic(session.catalog, topics).get),
        "process": cluster.process_lag(),
        "sink": cluster.sink_lag(database),
    }


def _stage(name: Stage, lag: int, own: list[Beat]) -> StageStatus:
    members = [Member(name=b.member, rate=b.rates[name], metrics_url=b.metrics_url, trouble=b.trouble) for b in own]
    # Instances of ingest all see the same folder.
    lag += max((beat.waiting.get(name, 0) for beat in own), default=0)
    return StageStatus(name=name, members=len(members), lag=lag, rate=sum(m.rate for m in members), processes=members)
