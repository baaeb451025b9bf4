"""Runs each route that has a source when it is due."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from streams.model.errors import StreamsError
from streams.pipeline.loads.job import Result
from streams.pipeline.remote.files.fetching import Stopped
from streams.pipeline.remote.loading import Loader
from streams.pipeline.remote.runs import Runs, next_run, run
from streams.pipeline.session import Sessions
from streams.routes import documents

log = logging.getLogger(__name__)
_LOOK_SECONDS = 0.5
# After a fault of ours a run counts as interrupted, and so as due.
_REST_SECONDS = 60


def run_schedules(sessions: Sessions, stop: threading.Event, report: Callable[[Result], None]) -> None:
    """Each run has a thread of its own, so no route's trouble raises here or holds up another."""
    threads: dict[str, threading.Thread] = {}
    mistakes: dict[str, str] = {}
    while not stop.wait(_LOOK_SECONDS):
        threads = {name: thread for name, thread in threads.items() if thread.is_alive()}
        for name in set(sessions.catalog.names()) - set(threads):
            try:
                if _is_due(sessions, name):
                    loader = Loader(sessions, name, report=report, say=log.debug, stop=stop)
                    threads[name] = threading.Thread(target=_run, args=(loader, name), name=name, daemon=True)
                    threads[name].start()
                mistakes.pop(name, None)
            except (StreamsError, OSError) as error:
                if mistakes.get(name) != str(error):
                    mistakes[name] = str(error)
                    _report(sessions, name, str(error))
    deadline = time.monotonic() + 10
    for thread in threads.values():
        thread.join(max(deadline - time.monotonic(), 0))


def _is_due(sessions: Sessions, name: str) -> bool:
    catalog, now = sessions.catalog, datetime.now(UTC)
    # Most routes have no schedule, and their mistakes are reported when a file comes.
    if "schedule" not in documents.read_text(catalog.path_of(name)) or not (route := catalog.get(name).route).schedule:
        return False
    runs = Runs(catalog, name)
    if not runs.last().noticed and not runs.is_running:
        with runs.turn():
            runs.note(runs.last().model_copy(update={"noticed": now}))
    return (next_run(route, runs.last(), now) or now) <= now and not runs.is_running


def _run(loader: Loader, name: str) -> None:
    try:
        run(loader, name, only_if_due=True)
    except Stopped:
        log.info("The run of route %s was stopped. It goes on when the service is back.", name)
    except StreamsError as error:
        _report(loader.sessions, name, str(error))
    except Exception:
        log.exception("A fault in streams, while running route %s.", name)
        loader.stop.wait(_REST_SECONDS)


def _report(sessions: Sessions, name: str, reason: str) -> None:
    log.error("Route %s could not run: %s", name, reason)
    # A route with a mistake cannot say whom to tell, so default.yml does.
    for own in (name, ""):
        with suppress(StreamsError):
            return sessions.notifier.add_failure(sessions.catalog.get(own), f"The run of route {name}", reason)
    return None
