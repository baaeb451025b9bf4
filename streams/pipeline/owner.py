"""The owner of loads: plans them, registers them, sends their chunks and writes their receipts.

Small files go through these steps in batches, so that a thousand of them cost few statements.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streams.formats.options import Dialect
from streams.ingest.cutting import LastRecord, cut
from streams.ingest.sources import Source, open_sources
from streams.ingest.survey import heads, survey
from streams.model.chunk import Chunk
from streams.model.errors import FileError
from streams.model.receipt import Receipt, Status
from streams.pipeline import rejected_files
from streams.pipeline.delivery import Delivery, Shipment
from streams.pipeline.planning import Job, Planner, closed, mark_duplicate
from streams.pipeline.transport import Transport
from streams.pipeline.verdicts import check_rejects
from streams.routes.catalog import Catalog
from streams.store.dead_letters import Count
from streams.store.ledger import Entry
from streams.store.store import Store

_BATCH_FILES, _BATCH_BYTES = 250, 32 << 20
# Told the file, how far into it the owner has come, and its size.
Watcher = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Result:
    receipt: Receipt
    rejects: list[Count]
    wrong_route: bool


class Owner:
    def __init__(
        self,
        catalog: Catalog,
        store: Store,
        transport: Transport,
        route: str | None = None,
        force: bool = False,
        watcher: Watcher = lambda file, done, size: None,
    ) -> None:
        self._store, self._watcher, self._rejected = store, watcher, catalog.root / "rejected"
        self._planner = Planner(catalog, store, route, force)
        self._delivery = Delivery(store, transport, catalog.defaults().wait_seconds)

    def load(self, paths: Iterable[Path]) -> Iterator[tuple[Path, list[Result]]]:
        """Each path in turn with its results, one for each file in it. The rows are durable by then."""
        waiting: list[tuple[Path, list[Job]]] = []
        size = 0
        with ExitStack() as stack:
            for path in paths:
                jobs = self._jobs(path, stack)
                waiting.append((path, jobs))
                size += path.stat().st_size if path.is_file() else 0
                if len(waiting) >= _BATCH_FILES or size >= _BATCH_BYTES:
                    yield from self._results(waiting)
                    waiting, size = [], 0
                    stack.close()
            yield from self._results(waiting)

    def _jobs(self, path: Path, stack: ExitStack) -> list[Job]:
        try:
            jobs = []
            sources = open_sources(path, stack)
            for source in sources:
                jobs.append(job := self._planner.job(source.file, source))
                job.heads = heads(source.content)
                if len(sources) > 1:
                    # Damage to any entry fails the archive before a row of it is sent.
                    survey(source.content)
        except FileError as error:
            jobs = [self._planner.job(path.name.encode(errors="replace").decode())]
            jobs[0].close(Status.FAILED, str(error))
        return jobs

    def _results(self, waiting: list[tuple[Path, list[Job]]]) -> Iterator[tuple[Path, list[Result]]]:
        rejects: dict[int, list[Count]] = {}
        for batch in _unrelated([job for _, jobs in waiting for job in jobs]):
            rejects |= self._run(batch)
        for path, jobs in waiting:
            yield path, [Result(job.entry.receipt, rejects.get(job.entry.load, []), job.wrong_route) for job in jobs]

    def _run(self, jobs: list[Job]) -> dict[int, list[Count]]:
        self._watcher(jobs[0].entry.file, 0, 0)
        self._planner.plan(jobs)
        self._register(jobs)
        self.clear_closed()
        loading = [job for job in jobs if job.entry.status == Status.LOADING]
        shipments = [self._shipment(job) for job in loading]
        self._delivery.deliver(shipments)
        for job, shipment in zip(loading, shipments, strict=True):
            self._conclude(job, shipment)
        self._store.ledger.update([job.entry for job in loading])
        self._adopt_closures(loading)
        return {shipment.load: shipment.rejects for shipment in shipments}

    def _register(self, jobs: list[Job]) -> None:
        superseded = [job.supersedes for job in jobs if job.supersedes]
        reason = "it was interrupted, and a longer version of its file came in"
        self._store.ledger.update([closed(entry, Status.FAILED, reason) for entry in superseded])
        new = [job for job in jobs if not job.resumed]
        for job, entry in zip(
            new, self._store.ledger.register([job.entry for job in new], self._planner.force), strict=True
        ):
            if entry.token != job.entry.token and entry.status == Status.DONE:
                mark_duplicate(job, entry)
                (entry,) = self._store.ledger.register([job.entry])
            job.resumed, job.entry = entry.token != job.entry.token, entry

    def _shipment(self, job: Job) -> Shipment:
        entry, stored = job.entry, set()
        if job.resumed:
            stored = self._store.tallies.clean_chunks(entry.load)
            job.follows = self._store.ledger.get([entry.follows]).get(entry.follows)
            entry.notices.append("Resumed an interrupted load, under the route as it was then.")
        return Shipment(entry.load, entry.table, partial(self._chunks, job), stored)

    def _chunks(self, job: Job) -> Iterator[Chunk]:
        assert job.source
        entry, plan, earlier = job.entry, job.entry.parsed_plan, job.follows
        after = LastRecord(earlier.last_row, earlier.last_length) if earlier and earlier.last_row is not None else None
        if after:
            entry.last_row, entry.last_length = after.row, after.length
        for number, records in enumerate(cut(job.source.content, Dialect.model_validate(plan.dialect), after)):
            entry.notices += [notice for notice in records.notices if notice not in entry.notices]
            if records.frame.height:
                last = LastRecord.of(records.frame)
                entry.last_row, entry.last_length = last.row, last.length
                self._watcher(entry.file, last.row, entry.size)
            yield Chunk(entry.load, number, plan, records)
        _check_unchanged(job.source, entry)

    def _conclude(self, job: Job, shipment: Shipment) -> None:
        entry, total = job.entry, shipment.total
        entry.loaded, entry.rejected, entry.skipped = total.loaded, total.rejected, total.skipped
        entry.read = total.loaded + total.rejected + total.skipped
        if shipment.rejects:
            path = rejected_files.path_of(self._rejected, entry.file)
            rejected_files.write(path, self._store.dead_letters.of_load(entry.load))
        try:
            if shipment.failure:
                raise FileError(shipment.failure)
            check_rejects(entry.parsed_plan, total, shipment.rejects)
        except FileError as error:
            job.close(Status.FAILED, str(error))
            return
        if not entry.read:
            entry.notices.append("The file has no records.")
        job.close(Status.DONE)

    def _adopt_closures(self, jobs: list[Job]) -> None:
        """A sink may have failed a load meanwhile, and then its word holds."""
        by_load = {entry.load: entry for entry in self.clear_closed()}
        for job in jobs:
            job.entry = by_load.get(job.entry.load, job.entry)

    def clear_closed(self) -> list[Entry]:
        """Removes the rows of closed loads, also of those whose process died before it could."""
        entries = self._store.ledger.uncleared()
        for entry in entries:
            self._store.tables.remove(entry.table, entry.parsed_plan.lane, [entry.load])
            entry.cleared = True
        self._store.ledger.update(entries)
        return entries


def _unrelated(jobs: list[Job]) -> Iterator[list[Job]]:
    """Runs of jobs in which no file can repeat or continue another, since that takes the other's receipt to tell."""
    batch: list[Job] = []
    longest: set[int] = set()
    seen: set[int] = set()
    for job in jobs:
        if job.heads and (job.heads[-1] in seen or longest.intersection(job.heads)):
            yield batch
            batch, longest, seen = [], set(), set()
        batch.append(job)
        longest.update(job.heads[-1:])
        seen.update(job.heads)
    if batch:
        yield batch


def _check_unchanged(source: Source, entry: Entry) -> None:
    """A file that only grew is fine: what was read of it is still there."""
    touched = source.path.is_file() and source.path.stat().st_mtime_ns != source.modified_ns
    if touched and survey(source.content).hash != entry.hash:
        raise FileError("it changed while it was being read. Load it again once it is complete")
