"""One partition of a topic of lines, for as long as it is ours. Its offset moves only past lines that are stored."""

import logging
import math
import time
from itertools import pairwise, takewhile

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from streams.bus import messages
from streams.bus.cluster import TIMEOUT_SECONDS
from streams.bus.publisher import Publisher
from streams.model.chunk import Chunk
from streams.pipeline.background import Background
from streams.pipeline.lines import cuts
from streams.pipeline.lines.cuts import Cut
from streams.pipeline.lines.endless import EndlessLoad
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
        self._route, self._intake = route, Intake(session, route, at.topic, at.partition, "")
        self._absorbing: Background | None = None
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
        self._absorb_new_columns()

    def _absorb_new_columns(self) -> None:
        """On a thread, since it waits for a replay to arrive, and other routes' lines must not."""
        if self._absorbing and not self._absorbing.is_running:
            ended, self._absorbing = self._absorbing, None
            ended.check()
        due = [load for load in self._intake.loads.values() if load.may_have_new_columns]
        if due and not self._absorbing:
            self._absorbing = Background("new columns", lambda stop: due[0].absorb_new_columns())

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
        topic_id = self._session.cluster.topic_id(self.topic)
        (committed,) = self._source.committed([self._at()], TIMEOUT_SECONDS)
        if committed.error:
            raise KafkaException(committed.error)
        first, noted = self._first_offset(), cuts.from_note(committed.offset, committed.metadata, topic_id)
        self.cuts, offset = (noted, committed.offset) if noted is not None else ([], first)
        cuts.mark_stored(self._session.store, self.cuts)
        self._intake = Intake(self._session, self._route, self.topic, self._number, topic_id)
        # What was fetched so far may be from before the partition last changed hands.
        self._source.seek(self._at(max(offset, first)))
        self.waiting, self._next, self._recovered = [], self.cuts[-1].end if self.cuts else offset, True

    def _first_offset(self) -> int:
        return self._source.get_watermark_offsets(self._at(), TIMEOUT_SECONDS)[0]

    def _report_gaps(self, load: EndlessLoad, start: int, offsets: list[int]) -> None:
        """Compaction and transactions leave gaps too, but those lie above the partition's first offset."""
        if offsets[-1] - start + 1 > len(offsets):
            first = self._first_offset()
            for before, after in pairwise([start - 1, *offsets]):
                if before + 1 < after <= first:
                    notice = f"Kafka dropped offsets {before + 1} to {after - 1} before they were stored."
                    log.error("%s[%d]: %s Raise the topic's retention.", self.topic, self._number, notice)
                    load.note(notice)

    @property
    def _unread(self) -> Cut | None:
        """The first cut that an earlier holder of the partition made, and that has to be made again."""
        return next((cut for cut in self.cuts if not cut.stored and cut.records is None), None)

    def _repeat(self, cut: Cut) -> bool:
        """False if it has to wait for the rest of its messages."""
        if offset_of(self.waiting[-1]) < cut.end - 1:
            self._drop_before(cut.start)
            return False
        own = [message for message in self.waiting if cut.start <= offset_of(message) < cut.end]
        self._report_gaps(self._intake.load(cut.load), cut.start, list(map(offset_of, own)) or [cut.end])
        if own:
            self._send(cut, own)
        else:
            cut.stored = True
        self._drop_before(cut.end)
        return True

    def _new_cut(self) -> bool:
        if not cuts.has_room(self.cuts):
            return False
        if self._session.cluster.topic_id(self.topic) != self._intake.topic_id:
            log.warning("%s was deleted and made again. It is read from its start.", self.topic)
            self._recovered = False
            return False
        self._drop_before(self._next)
        if not self.waiting:
            return False
        own, load = next_cut(self.waiting), self._intake.load_for(self.waiting)
        if self.cuts and load.is_outdated:
            # A cut that is repeated must meet the plan that it met before, or its tally would differ.
            return False
        if not self.cuts:
            load.follow_route()
            self._expect_progress()
        self._report_gaps(load, self._next, list(map(offset_of, own)))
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
        place = self._at(open_cuts[0].start if open_cuts else end, cuts.note_of(open_cuts, self._intake.topic_id))
        for result in self._source.commit(offsets=[place], asynchronous=False):
            if result.error:
                raise KafkaException(result.error)

    def _expect_progress(self, seconds: float = 0) -> None:
        self._patience_seconds = seconds or min(_FIRST_RESEND_SECONDS, self._session.options.wait_seconds)
        self._resend_at = time.monotonic() + self._patience_seconds

    def _resend(self) -> None:
        loads = [self._intake.load(load) for load in {cut.load for cut in self.cuts}]
        if missing := self._session.transport.missing_stage({load.plan.table for load in loads}):
            log.warning("Lines on %s wait: %s.", self.topic, missing)
            self._expect_progress(self._patience_seconds)
            return
        log.warning("Lines from %s have not arrived. Sending them once more.", self.topic)
        meters.RESENDS.inc()
        self._expect_progress(min(2 * self._patience_seconds, _LAST_RESEND_SECONDS))
        for load in loads:
            load.follow_table()
        for cut in self.cuts:
            if cut.records:
                self._publish(cut)
