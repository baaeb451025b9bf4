"""One partition of a topic of lines, for as long as it is ours. Its offset moves only past lines that are stored."""

import logging
import math
import time
from itertools import takewhile

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from streams.bus import messages
from streams.bus.cluster import TIMEOUT_SECONDS
from streams.bus.publisher import Publisher
from streams.model.chunk import Chunk
from streams.pipeline.lines import cuts
from streams.pipeline.lines.cuts import Cut
from streams.pipeline.lines.intake import CUT_BYTES, Intake, next_cut, offset_of
from streams.pipeline.monitoring import meters
from streams.pipeline.session import Session

log = logging.getLogger(__name__)
# Cuts that do not arrive are sent again, at longer and longer intervals.
_FIRST_RESEND_SECONDS, _LAST_RESEND_SECONDS = 20, 300
# Fetching pauses once this much waits to be cut, counting what each message takes beside its text.
_WAITING_BYTES, _MESSAGE_BYTES = 4 * CUT_BYTES, 200


class Partition:
    def __init__(
        self, session: Session, source: Consumer, publisher: Publisher, route: str, at: TopicPartition
    ) -> None:
        self._session, self._source, self._publisher = session, source, publisher
        self.topic, self._number = at.topic, at.partition
        self._intake = Intake(session, route, at.topic, at.partition)
        self.waiting: list[Message] = []
        self.cuts: list[Cut] = []
        # Where the committed cuts have not been read yet, no message can be placed.
        self._recovered = self._paused = False
        # Where the next new cut begins.
        self._next = 0
        self._expect_progress()

    def serve(self) -> None:
        """Sends what there is room for. It can be called again after any error."""
        if not self._recovered:
            self._recover()
        self._let_go()
        while self.waiting and (self._repeat(cut) if (cut := self._unread) else self._new_cut()):
            pass
        if self.cuts and time.monotonic() > self._resend_at:
            self._resend()
        for load in self._intake.loads.values():
            load.absorb_new_columns()

    def limit_memory(self) -> None:
        if not self._recovered:
            self.waiting = []
        needs_more = self.waiting and self._unread and offset_of(self.waiting[-1]) < self._unread.end - 1
        full = not needs_more and sum(map(len, self.waiting)) + _MESSAGE_BYTES * len(self.waiting) > _WAITING_BYTES
        if full != self._paused:
            (self._source.pause if full else self._source.resume)([self._at()])
            self._paused = full

    def _at(self, offset: int = 0, note: str = "") -> TopicPartition:
        return TopicPartition(self.topic, self._number, offset, note)

    def _recover(self) -> None:
        (committed,) = self._source.committed([self._at()], TIMEOUT_SECONDS)
        first = self._source.get_watermark_offsets(self._at(), TIMEOUT_SECONDS)[0]
        if committed.error:
            raise KafkaException(committed.error)
        self.cuts = cuts.from_note(committed.offset, committed.metadata)
        cuts.mark_stored(self._session.store, self.cuts)
        stored = list(takewhile(lambda cut: cut.stored, self.cuts))
        if 0 <= (needed := stored[-1].end if stored else committed.offset) < first:
            self._report_gone(needed, first)
        for cut in self.cuts:
            cut.stored |= cut.end <= first
        # What was fetched so far may be from before the partition last changed hands.
        self._source.seek(self._at(max(committed.offset, first)))
        self.waiting, self._next, self._recovered = [], self.cuts[-1].end if self.cuts else 0, True

    def _report_gone(self, start: int, end: int) -> None:
        notice = f"Kafka dropped offsets {start} to {end - 1} before they were stored. Raise the topic's retention."
        log.error("%s[%d]: %s", self.topic, self._number, notice)
        ledger = self._session.store.ledger
        own = [entry for entry in ledger.unfinished() if entry.file == f"{self.topic}[{self._number}]"]
        ledger.update([e.model_copy(update={"notices": [*e.notices, notice]}) for e in own if notice not in e.notices])

    @property
    def _unread(self) -> Cut | None:
        """The first cut that an earlier holder of the partition made, and that has to be made again."""
        return next((cut for cut in self.cuts if not cut.stored and cut.records is None), None)

    def _repeat(self, cut: Cut) -> bool:
        """False if it has to wait for the rest of its messages."""
        if offset_of(self.waiting[-1]) < cut.end - 1:
            self._drop_before(cut.start)
            return False
        if own := [message for message in self.waiting if cut.start <= offset_of(message) < cut.end]:
            self._send(cut, own)
        else:
            cut.stored = True
        self._drop_before(cut.end)
        return True

    def _new_cut(self) -> bool:
        self._drop_before(self._next)
        if not self.waiting or not cuts.has_room(self.cuts):
            return False
        own, load = next_cut(self.waiting), self._intake.load_for(self.waiting)
        if self.cuts and load.is_outdated:
            # A cut that is repeated must meet the plan that it met before, or its tally would differ.
            return False
        if not self.cuts:
            load.follow_route()
            self._expect_progress()
        start = self.cuts[-1].end if self.cuts else offset_of(own[0])
        cut = Cut(start, offset_of(own[-1]) + 1, load.entry.load)
        self._commit([*self.cuts, cut], cut.end)
        self.cuts, self._next = [*self.cuts, cut], cut.end
        self._send(cut, own)
        del self.waiting[: len(own)]
        return True

    def _drop_before(self, offset: int) -> None:
        if self.waiting and offset_of(self.waiting[0]) < offset:
            self.waiting = [message for message in self.waiting if offset_of(message) >= offset]

    def _send(self, cut: Cut, own: list[Message]) -> None:
        cut.records = self._intake.records(self._intake.load(cut.load), own)
        self._publish(cut)

    def _publish(self, cut: Cut) -> None:
        assert cut.records
        chunk = Chunk(cut.load, cut.start, self._intake.load(cut.load).plan_for_chunk(), cut.records)
        self._publisher.publish([messages.from_chunk(chunk, self._session.cluster.topics, live=True)], math.inf)
        meters.count("ingest", chunk.plan.route, cut.records.frame.height)

    def _let_go(self) -> None:
        if stored := list(takewhile(lambda cut: cut.stored, self.cuts)):
            self._commit(self.cuts[len(stored) :], stored[-1].end)
            del self.cuts[: len(stored)]
            self._expect_progress()

    def _commit(self, open_cuts: list[Cut], end: int) -> None:
        """Raises if the partition is no longer ours, which keeps a paused instance from making a cut of its own."""
        place = self._at(open_cuts[0].start if open_cuts else end, cuts.note_of(open_cuts))
        for result in self._source.commit(offsets=[place], asynchronous=False):
            if result.error:
                raise KafkaException(result.error)

    def _expect_progress(self, seconds: float = 0) -> None:
        self._patience_seconds = seconds or min(_FIRST_RESEND_SECONDS, self._session.options.wait_seconds)
        self._resend_at = time.monotonic() + self._patience_seconds

    def _resend(self) -> None:
        if missing := self._session.transport.missing_stage():
            log.warning("Lines on %s wait: %s.", self.topic, missing)
            self._expect_progress(self._patience_seconds)
            return
        log.warning("Lines from %s have not arrived. Sending them once more.", self.topic)
        meters.RESENDS.inc()
        self._expect_progress(min(2 * self._patience_seconds, _LAST_RESEND_SECONDS))
        for load in map(self._intake.load, {cut.load for cut in self.cuts}):
            load.follow_table()
        for cut in self.cuts:
            if cut.records:
                self._publish(cut)
