"""The sink stage: outcomes are gathered across chunks and loads, and stored together."""

import logging
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl

from streams.model.chunk import Outcome
from streams.model.receipt import Status
from streams.store.errors import QueryError
from streams.store.store import Store

log = logging.getLogger(__name__)
_FULL_BYTES = 48 << 20


class Batch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._outcomes: list[Outcome] = []
        self._bytes = 0

    def add(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        self._bytes += int(outcome.rows.estimated_size() + outcome.dead_letters.estimated_size()) + 10_000

    @property
    def is_full(self) -> bool:
        return self._bytes >= _FULL_BYTES

    def store(self) -> None:
        """Rows, then dead letters, then the tallies that vouch for them. Each step is safe to repeat.

        All is durable on return, and only then may the caller acknowledge it.
        """
        outcomes, self._outcomes, self._bytes = self._outcomes, [], 0
        inserts: dict[tuple[object, ...], list[Outcome]] = {}
        for outcome in outcomes:
            if outcome.rows.height:
                shape = tuple(outcome.rows.schema.items())
                inserts.setdefault((outcome.plan.table, outcome.plan.lane, shape), []).append(outcome)
        for alike in inserts.values():
            self._insert(alike)
        self._store.dead_letters.add(outcomes)
        self._store.tallies.add(outcomes)

    def _insert(self, outcomes: list[Outcome]) -> None:
        rows, plan = pl.concat([outcome.rows for outcome in outcomes]), outcomes[0].plan
        if _may_repeat(outcomes):
            rows = rows.unique(["_load", "_row"], maintain_order=True)
        try:
            self._store.tables.insert(plan.table, plan.lane, rows)
        except QueryError as error:
            loads = {outcome.load for outcome in outcomes}
            if len(loads) == 1:
                self._fail(loads.pop(), f"table {plan.table} did not take its rows. {error}")
            for load in loads:
                self._insert([outcome for outcome in outcomes if outcome.load == load])

    def _fail(self, load: int, reason: str) -> None:
        """Waiting would hold up every other load. The file is still there, and can be loaded again."""
        log.debug("Load %d failed: %s", load, reason)
        failure = {"status": Status.FAILED, "reason": reason, "finished": datetime.now(UTC)}
        entries = self._store.ledger.get([load]).values()
        self._store.ledger.update(
            [entry.model_copy(update=failure) for entry in entries if entry.status == Status.LOADING]
        )


def _may_repeat(outcomes: list[Outcome]) -> bool:
    """Whether the rows of two outcomes overlap, as they do when a chunk is delivered twice."""
    spans = sorted((outcome.load, outcome.rows["_row"][0], outcome.rows["_row"][-1]) for outcome in outcomes)
    return any(one[0] == other[0] and other[1] <= one[2] for one, other in pairwise(spans))
