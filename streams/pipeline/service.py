"""The long-running commands: all three stages together, or ingest or sink alone."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial

from streams.model.receipt import Status
from streams.pipeline.background import Background, stop_on_signal
from streams.pipeline.loads.job import Result
from streams.pipeline.loads.run import Run
from streams.pipeline.loads.traces import summary
from streams.pipeline.loads.watching import Watch
from streams.pipeline.remote.schedules import run_schedules
from streams.pipeline.session import Sessions
from streams.routes.catalog import Catalog
from streams.routes.layers import variables_of
from streams.routes.options import LogOptions

log = logging.getLogger(__name__)
# Serves the API and the console for the length of a block.
Front = Callable[[Sessions], AbstractContextManager[object]]


def run_ingest(
    catalog: Catalog, with_sink: bool, processors: int = 0, route: str | None = None, front: Front | None = None
) -> None:
    """Watches the folder and, over Kafka, the topics of lines."""
    address = catalog.defaults().kafka
    with ExitStack() as stack:
        # Entered first and so ended last: the files in hand need the processors.
        children = stack.enter_context(ExitStack())
        sessions = stack.enter_context(Sessions(catalog, service=True, with_sink=with_sink))
        session = sessions.of()
        checks = [session.transport.check]
        if front:
            stack.enter_context(front(sessions))
        checks.append(stack.enter_context(closing(Background("schedules", partial(run_schedules, sessions)))).check)
        if address:
            from streams.pipeline.lines.bridge import run_bridge

            children.enter_context(_processors(catalog, address, processors))
            checks.append(stack.enter_context(closing(Background("lines", partial(run_bridge, session)))).check)
        stop = stack.enter_context(stop_on_signal())
        watch = Watch(catalog, partial(Run, sessions, route), route, _log_result)
        log.info("Watching %s. Files dropped there load by themselves.", catalog.folders.incoming)
        watch.watch(stop, checks)


def run_sink(catalog: Catalog, address: str) -> None:
    from streams.bus.clients import Cluster
    from streams.pipeline.kafka import sink

    with Sessions(catalog, service=True) as sessions, stop_on_signal() as stop:
        store = sessions.of().store
        log.info("Storing rows from Kafka at %s in ClickHouse at %s.", address, store.database.place)
        sink.run_sink(Cluster(address), store, stop)


def _log_result(result: Result) -> None:
    receipt = result.receipt
    level = logging.ERROR if receipt.status == Status.FAILED else logging.WARNING if receipt.rejected else logging.INFO
    log.log(level, "%s", summary(receipt))


@contextmanager
def _processors(catalog: Catalog, address: str, count: int) -> Iterator[None]:
    """Child processes, each started again if it dies."""

    passed_on = {name: getattr(catalog.defaults(), name) for name in LogOptions.model_fields if name in catalog.flags}
    passed_on |= {"obfuscation_key": catalog.secret() or ""}
    variables = os.environ | {variables_of(name)[0]: str(value) for name, value in passed_on.items()}

    def start() -> subprocess.Popen[bytes]:
        # In a session of their own they miss Ctrl-C, and go on while the files in hand finish.
        flags = ["--kafka", address, "--work-dir", str(catalog.root), "--parent", str(os.getpid())]
        return subprocess.Popen(
            [sys.executable, "-m", "streams", "process", *flags], env=variables, start_new_session=True
        )

    children, ending = [start() for _ in range(count)], threading.Event()

    def supervise() -> None:
        while not ending.wait(2):
            children[:] = [child if child.poll() is None else start() for child in children]

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        supervisor.join()
        for child in children:
            child.terminate()
        for child in children:
            try:
                child.wait(15)
            except subprocess.TimeoutExpired:
                child.kill()
