"""Decides what a file's load is: new, a duplicate, an interrupted one, or the continuation of a shorter file."""

import random
import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime

from streams.formats.options import ReadOptions
from streams.ingest.sources import Source
from streams.ingest.survey import Survey, survey
from streams.model.errors import FileError, RouteError
from streams.model.plan import LANES, Plan
from streams.model.receipt import Status
from streams.pipeline import routing, targets
from streams.pipeline.routing import Routed
from streams.routes.catalog import Catalog
from streams.routes.options import ServiceOptions
from streams.store.errors import QueryError
from streams.store.ledger import Entry
from streams.store.store import Store
from streams.store.tables import Table


@dataclass
class Job:
    """A load, from its planning to its receipt."""

    entry: Entry
    source: Source | None = None
    heads: list[int] = field(default_factory=list)
    # The load that this one continues, and an interrupted one that it takes the place of.
    follows: Entry | None = None
    supersedes: Entry | None = None
    resumed: bool = False
    # Whether the route is at fault, and not the file.
    wrong_route: bool = False

    def close(self, status: Status, reason: str = "") -> None:
        self.entry = closed(self.entry, status, reason)


def closed(entry: Entry, status: Status, reason: str = "") -> Entry:
    """Rows that are not in the table count as skipped, so the receipt still balances."""
    counts = {} if status == Status.DONE else {"loaded": 0, "skipped": entry.skipped + entry.loaded}
    return entry.model_copy(update={"status": status, "reason": reason, "finished": datetime.now(UTC), **counts})


def plan_for(routed: Routed, source: Source, types: dict[str, str], destination: str = "", lane: int = 0) -> Plan:
    options = routed.file.route.model_dump(
        mode="json", exclude_unset=True, exclude={*ServiceOptions.model_fields, *ReadOptions.model_fields}
    )
    return Plan(
        destination=destination,
        lane=lane,
        route=routed.file.name,
        route_version=routed.file.version,
        options=options,
        dialect=routed.dialect.model_dump(mode="json", exclude_defaults=True, exclude={"notices"}),
        file=source.content.name,
        path=str(source.path.absolute()).encode(errors="replace").decode(),
        groups={},
        started=datetime.now(UTC),
        table=routed.file.table,
        column_types=types,
    )


class Planner:
    def __init__(self, catalog: Catalog, store: Store, route: str | None, force: bool) -> None:
        self._catalog, self._store, self._route, self.force = catalog, store, route, force
        self._instance = catalog.defaults().instance_name or socket.gethostname()
        self._lane = 0
        self._tables: dict[tuple[str, str], Table] = {}

    def job(self, file: str, source: Source | None = None) -> Job:
        return Job(Entry(file=file, instance=self._instance, started=datetime.now(UTC)), source)

    def plan(self, jobs: list[Job]) -> None:
        """Gives each job its plan, or closes it as failed or as a duplicate."""
        # The loads of one batch share a lane, and so their inserts.
        self._lane, self._tables = random.randrange(LANES), {}
        history: dict[int, list[Entry]] = {}
        for entry in self._store.ledger.with_heads({head for job in jobs for head in job.heads}):
            history.setdefault(entry.head, []).append(entry)
        for job in jobs:
            try:
                if job.source and job.entry.status == Status.LOADING:
                    self._plan(job, job.source, [entry for head in job.heads for entry in history.get(head, [])])
            except (FileError, RouteError, QueryError) as error:
                job.close(Status.FAILED, str(error))
                job.wrong_route = isinstance(error, RouteError)
            job.entry.cleared = job.entry.status == Status.FAILED

    def _plan(self, job: Job, source: Source, history: list[Entry]) -> None:
        entry = job.entry
        found = survey(source.content, (earlier.size for earlier in history))
        entry.size, entry.hash, entry.identity = found.size, found.hash, found.hash
        entry.head, entry.modified_ns = job.heads[-1], source.modified_ns
        with self._catalog.editing():
            routed = routing.choose(self._catalog, source, self._route)
            history = [earlier for earlier in history if earlier.table == routed.file.table]
            entry.route, entry.table, entry.route_reason = routed.file.name, routed.file.table, routed.reason
            if self._is_known(job, history):
                return
            saved = routed.file
            routed = routing.complete(self._catalog, source, routed)
            key = routed.file.name, routed.file.version
            table = self._tables[key] = self._tables.get(key) or targets.ready(self._store, routed.file)
            if routed.file.text != saved.text:
                self._catalog.save(routed.file)
        plan = plan_for(routed, source, targets.real_types(routed.file, table), self._store.id, self._lane)
        entry.plan, entry.route_version = plan.model_dump_json(), plan.route_version
        entry.notices = [*routed.dialect.notices, *routed.notices]
        if not self.force:
            self._find_beginning(job, found, history)

    def _is_known(self, job: Job, history: list[Entry]) -> bool:
        """Whether the same content is loaded already, or was being loaded when its process died."""
        same = [earlier for earlier in history if earlier.identity == job.entry.identity]
        for earlier in reversed(same):
            if earlier.status == Status.LOADING:
                job.entry, job.resumed = earlier, True
                return True
            if not self.force and earlier.status == Status.DONE and self._is_still_there(earlier):
                mark_duplicate(job, earlier)
                return True
        return False

    def _is_still_there(self, earlier: Entry) -> bool:
        """Someone may have dropped or emptied the table since. The load is then closed, and its file is new again."""
        table = self._store.tables.describe(earlier.table) if earlier.loaded else None
        if not earlier.loaded or (table and not table.keeps_every_row):
            return True
        if table and "_load" in table.types and self._store.tables.counts(earlier.table, [earlier.load]):
            return True
        gone = closed(earlier, Status.UNDONE, "its rows were removed from the table by someone else")
        self._store.ledger.update([gone.model_copy(update={"cleared": True})])
        earlier.status = Status.UNDONE
        return False

    def _find_beginning(self, job: Job, found: Survey, history: list[Entry]) -> None:
        shorter = [
            earlier
            for earlier in history
            if earlier.size < found.size and found.prefixes.get(earlier.size) == earlier.hash
        ]
        for earlier in sorted(shorter, key=lambda earlier: earlier.size, reverse=True):
            if earlier.status == Status.LOADING:
                job.supersedes = earlier
            elif earlier.status == Status.DONE and earlier.last_row is not None and self._is_still_there(earlier):
                job.follows, job.entry.follows = earlier, earlier.load
                job.entry.notices.append(
                    f"It begins with {earlier.file}, which load {earlier.load} took. Only the rest is loaded."
                )
                return


def mark_duplicate(job: Job, earlier: Entry) -> None:
    job.entry.plan, job.entry.notices = "", []
    job.close(Status.DUPLICATE, f"the same content came in as {earlier.file}, load {earlier.load}")
