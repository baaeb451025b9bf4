"""Loads what arrives in `incoming/`, and leaves each file where its outcome says."""

import errno
import logging
import math
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import tee
from pathlib import Path

from streams.ingest.folder import Arrival, Claims, Folder
from streams.model.errors import OutageError, RouteError
from streams.model.receipt import Status
from streams.pipeline.keys import check_vault
from streams.pipeline.loads.job import Result
from streams.pipeline.loads.run import BATCH_BYTES, BATCH_FILES, Run
from streams.pipeline.monitoring import meters
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.choice import WaitingError, by_name

log = logging.getLogger(__name__)
_LOOK_SECONDS = 0.25
# A batch that takes longer than this no longer keeps the files of other tables waiting.
_SLOW_SECONDS, _MOST_SLOW = 2, 4


def _has_room(starts: list[float], most: int) -> bool:
    return len(starts) < most + _MOST_SLOW and sum(time.monotonic() - start < _SLOW_SECONDS for start in starts) < most


class Watch:
    def __init__(
        self, catalog: Catalog, new_run: Callable[[], Run], named: str | None, report: Callable[[Result], None]
    ) -> None:
        self._catalog = catalog
        self._new_run, self._named, self._report = new_run, named, report
        self._options, self._folders = catalog.defaults(), catalog.folders
        ours = [self._folders.archive, self._folders.rejected, self._folders.logs, catalog.configs, catalog.database]
        self._folder = Folder(self._folders.incoming, self._options.settle_seconds, self._options.skip_extension, ours)
        self._folders.data.mkdir(parents=True, exist_ok=True)
        self._claims = Claims(self._folders.data / ".claims.lock")
        # Files that are dealt with but stay where they are, and why others have to wait.
        self._left: set[Arrival] = set()
        self._waiting: dict[Path, str] = {}
        self.met_wrong_route = False

    def drain(self) -> int:
        """Loads what is there now, and says how many files that is. One that does not come to rest is left."""
        deadline = time.monotonic() + 2 * self._options.settle_seconds + 1
        present = {arrival.path for group in self._folder.arrivals() for arrival in group}
        while present & {arrival.path for arrival in self._folder.arrivals()[1]} and time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)
        ready = self._ready([arrival for arrival in self._folder.arrivals()[0] if arrival.path in present])
        # The files that replace a table must share a run. Others are dealt out in turn.
        runs: list[list[Arrival]] = [[] for _ in range(self._options.parallelism)]
        for number, (arrival, file) in enumerate(ready.items()):
            runs[0 if file.route.mode == "replace" else number % len(runs)].append(arrival)
        with closing(self._claims), ThreadPoolExecutor(len(runs), "ingest") as pool:
            list(
                (pool.map if len(runs) > 1 else map)(
                    lambda run: self._load(filter(self._claim, run), len(run) > 1), runs
                )
            )
        return len(present)

    def watch(self, stop: threading.Event, checks: list[Callable[[], None]]) -> None:
        """Until `stop` is set, when the files in hand are finished. A check raises if another stage has died."""
        busy: dict[Future[None], tuple[float, set[str]]] = {}
        most = self._options.parallelism
        with closing(self._claims), ThreadPoolExecutor(most + _MOST_SLOW, "ingest") as pool:
            while not stop.is_set():
                for check in checks:
                    check()
                began_looking = time.monotonic()
                resting = self._folder.arrivals()[0]
                self._left.intersection_update(resting)
                ready = self._ready(resting)
                meters.WAITING.labels("ingest").set(len(ready) + len(self._waiting))
                share = min(math.ceil(len(ready) / most), BATCH_FILES)
                while _has_room([began for began, _ in busy.values()], most):
                    # A table's files keep their order, also behind a slow one.
                    taken = Counter(table for _, tables in busy.values() for table in tables)
                    free = {arrival: file for arrival, file in ready.items() if taken[file.table] < most}
                    if not (batch := self._next_batch(free, share)):
                        break
                    tables = {ready.pop(arrival).table for arrival in batch}
                    busy[pool.submit(self._load_through_outages, batch)] = time.monotonic(), tables
                if not busy:
                    stop.wait(_LOOK_SECONDS)
                    continue
                # Looking through a long backlog must not starve its own loads.
                pause = max(_LOOK_SECONDS, 10 * (time.monotonic() - began_looking))
                for future in wait(busy, pause, FIRST_COMPLETED).done:
                    del busy[future]
                    future.result()

    def _ready(self, arrivals: list[Arrival]) -> dict[Arrival, RouteFile]:
        """In the order of `loadingMode`, without those whose route is wrong or tells them to wait."""
        routes, waiting = {}, {}
        for arrival in arrivals:
            try:
                if arrival not in self._left:
                    file = self._catalog.get(by_name(self._catalog, arrival.path.name, self._named).name)
                    check_vault(self._catalog, file.route, arrival.path)
                    routes[arrival] = file
            except (RouteError, WaitingError, OutageError) as error:
                waiting[arrival.path] = str(error)
                self.met_wrong_route |= isinstance(error, RouteError)
                if self._waiting.get(arrival.path) != str(error):
                    log.warning("%s waits: %s", arrival.path.name, error)
        self._waiting = waiting
        by_time = self._options.loading_mode == "by_time"
        return routes if by_time else dict(sorted(routes.items(), key=lambda item: item[1].table))

    def _next_batch(self, ready: dict[Arrival, RouteFile], most: int) -> list[Arrival]:
        """Claims the next files, as many as load well together. A large one or a replacement goes alone."""
        batch: list[Arrival] = []
        for arrival, file in ready.items():
            # An archive's entries may have routes that its own name does not show.
            is_archive = bool(re.search(r"(?i)\.(?:j?zip|tar|tgz)\b", arrival.path.name))
            alone = file.route.mode == "replace" or is_archive or arrival.size >= BATCH_BYTES
            if batch and (alone or len(batch) >= most or sum(taken.size for taken in batch) >= BATCH_BYTES):
                break
            if self._claim(arrival):
                batch.append(arrival)
                if alone:
                    break
        return batch

    def _claim(self, arrival: Arrival) -> bool:
        if not self._claims.take(self._name(arrival)):
            return False
        if arrival not in self._left and arrival.is_unchanged and not self._folder.is_being_written(arrival):
            return True
        self._claims.release(self._name(arrival))
        return False

    def _name(self, arrival: Arrival) -> Path:
        """The same for every instance, wherever it has the folder mounted."""
        return arrival.path.relative_to(self._folder.path)

    def _load(self, claimed: Iterable[Arrival], several: bool) -> None:
        arrivals, for_paths = tee(claimed)
        loaded = self._new_run().load((arrival.path for arrival in for_paths), several, self._folder.path)
        for arrival, (_, results) in zip(arrivals, loaded, strict=True):
            for result in results:
                self._report(result)
            self._put_away(arrival, results)
            self._claims.release(self._name(arrival))

    def _load_through_outages(self, batch: list[Arrival]) -> None:
        try:
            self._load(batch, len(batch) > 1)
        except (OutageError, RouteError, OSError) as error:
            log.warning("%s. The files in hand will be taken again.", error)
            time.sleep(1)
            for arrival in batch:
                self._claims.release(self._name(arrival))

    def _put_away(self, arrival: Arrival, results: list[Result]) -> None:
        if not arrival.is_unchanged:
            log.warning("%s changed while it was loading. It stays, and is looked at again.", arrival.path.name)
            return
        self._left.add(arrival)
        failed = [result.receipt for result in results if result.receipt.status == Status.FAILED]
        route = results[0].route if results else None
        try:
            if failed:
                moved = self._folder.move(arrival.path, self._folders.rejected)
                reasons = "".join(f"{receipt.file}: {receipt.reason}\n" for receipt in failed)
                moved.with_name(f"{moved.name[:200]}.reason").write_text(reasons, "utf-8")
            elif route and route.remove_processed_files:
                arrival.path.unlink()
            elif route and route.move_to_archive:
                self._folder.move(arrival.path, self._folders.archive)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                self._left.discard(arrival)
                raise
            log.error("%s is dealt with, but could not be put away: %s.", arrival.path.name, error.strerror)
