"""Sends chunks, and waits until the database shows each of their records."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from streams.model.chunk import Chunk, Tally
from streams.model.errors import FileError, OutageError
from streams.model.receipt import Status
from streams.pipeline.transport import Transport
from streams.store.dead_letters import Count
from streams.store.store import Store
from streams.store.tallies import Progress

log = logging.getLogger(__name__)
_SAY_AFTER_SECONDS = 4


@dataclass
class Shipment:
    """The chunks of one load, and what came of them."""

    load: int
    table: str
    # Gives the same chunks each time it is called.
    chunks: Callable[[], Iterable[Chunk]]
    # Chunks that an interrupted run has stored.
    stored: set[int] = field(default_factory=set)
    sent: int = 0
    total: Tally = field(default_factory=Tally)
    rejects: list[Count] = field(default_factory=list)
    failure: str | None = None


class Delivery:
    def __init__(self, store: Store, transport: Transport, wait_seconds: float) -> None:
        self._store, self._transport, self._wait_seconds = store, transport, wait_seconds

    def deliver(self, shipments: list[Shipment], attempt: int = 0) -> None:
        """Each shipment arrives whole or gets a `failure`. Raises OutageError if a stage stays away."""
        for _ in range(2):
            for shipment in shipments:
                self._send(shipment, attempt)
            self._transport.flush()
            shipments = self._await([shipment for shipment in shipments if not shipment.failure], attempt)
            if not shipments:
                return
            log.warning("Nothing has arrived for %g seconds. Sending it once more.", self._wait_seconds)
        for shipment in shipments:
            shipment.failure = (
                "its records did not all arrive, even when sent again. See the processors' and sinks' logs"
            )

    def _send(self, shipment: Shipment, attempt: int) -> None:
        known, arrived, shipment.stored, shipment.sent = shipment.stored, 0, set(), 0

        def has_room() -> tuple[bool, int]:
            nonlocal arrived
            arrived = self._store.tallies.progress([shipment.load], attempt).get(shipment.load, Progress()).chunks
            return shipment.sent - arrived < self._transport.window, arrived

        try:
            for chunk in shipment.chunks():
                if shipment.sent - arrived >= self._transport.window and not self._until(has_room):
                    # The count of chunks is then out of reach, so the load is sent again.
                    shipment.sent += 1 << 62
                    return
                if chunk.number not in known:
                    self._transport.send(chunk)
                shipment.sent += 1
        except FileError as error:
            shipment.failure = str(error)

    def _await(self, shipments: list[Shipment], attempt: int) -> list[Shipment]:
        """Those that have not arrived when progress stalls."""
        waiting = shipments

        def all_arrived() -> tuple[bool, int]:
            nonlocal waiting
            progress = self._store.tallies.progress([shipment.load for shipment in waiting], attempt)
            tallied = [s for s in waiting if progress.get(s.load, Progress()).chunks >= s.sent]
            for shipment in waiting:
                shipment.total = progress.get(shipment.load, Progress()).total
            settled = self._verified(tallied, attempt)
            waiting = [shipment for shipment in waiting if shipment.load not in settled]
            settled = self._closed(waiting)
            waiting = [shipment for shipment in waiting if shipment.load not in settled]
            return not waiting, sum(known.chunks for known in progress.values())

        if waiting:
            self._until(all_arrived)
        return waiting

    def _verified(self, shipments: list[Shipment], attempt: int) -> set[int]:
        """The loads whose rows and dead letters are there in the numbers that their tallies give."""
        rejecting = [shipment.load for shipment in shipments if shipment.total.rejected]
        rejects = self._store.dead_letters.counts(rejecting) if rejecting else {}
        verified = set()
        for name in {shipment.table for shipment in shipments}:
            own = [shipment for shipment in shipments if shipment.table == name]
            table = self._store.tables.describe(name)
            countable = table and table.keeps_every_row
            counts = self._store.tables.counts(name, [shipment.load for shipment in own]) if countable else {}
            for shipment in own:
                shipment.rejects = rejects.get(shipment.load, [])
                rows_there = not countable or counts.get(shipment.load, 0) == shipment.total.loaded
                if table is None:
                    shipment.failure = f"table {name} was dropped while the file was loading. Load it again"
                if rows_there and sum(count.count for count in shipment.rejects) == shipment.total.rejected:
                    verified.add(shipment.load)
        return verified

    def _closed(self, shipments: list[Shipment]) -> set[int]:
        """The loads that a sink or another command has ended meanwhile."""
        entries = self._store.ledger.get([shipment.load for shipment in shipments]) if shipments else {}
        return {load for load, entry in entries.items() if entry.status not in (Status.LOADING, Status.DONE)}

    def _until(self, check: Callable[[], tuple[bool, int]]) -> bool:
        """Polls until the check holds. False once its measure of progress has stood still for too long."""
        moved, last, pause, said = time.monotonic(), None, 0.01, None
        while True:
            holds, progress = check()
            if holds:
                return True
            if progress != last:
                moved, last = time.monotonic(), progress
            still = time.monotonic() - moved
            missing = self._transport.missing_stage() if still > min(_SAY_AFTER_SECONDS, self._wait_seconds) else None
            if still > self._wait_seconds:
                if missing:
                    raise OutageError(f"{missing}, then run the same command again to resume")
                return False
            if missing and missing != said:
                log.warning("Waiting: %s.", said := missing)
            time.sleep(pause)
            pause = min(pause * 1.3, 0.1 if still < _SAY_AFTER_SECONDS else 0.5)
