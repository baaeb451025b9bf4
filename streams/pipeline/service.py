"""The long-running commands: all three stages together, or ingest or sink alone."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from streams.model.errors import StreamsError
from streams.model.receipt import Status
from streams.pipeline.background import Background, stop_on_signal
from streams.pipeline.loads.job import Result
from streams.pipeline.loads.run import Run
from streams.pipeline.loads.traces import summary
from streams.pipeline.loads.watching import Watch
from streams.pipeline.session import Sessions
from streams.routes.catalog import Catalog
from streams.routes.layers import variables_of
from streams.routes.options import LogOptions

log = logging.getLogger(__name__)


def run_ingest(
    catalog: Catalog, with_sink: bool, processors: int = 0, port: int | None = None, route: str | None = None
) -> None:
    """Watches the folder and, over Kafka, the topics of lines."""
    address = catalog.defaults().kafka
    with ExitStack() as stack:
        # Entered first and so ended last: the files in hand need the processors.
        children = stack.enter_context(ExitStack())
        sessions = stack.enter_context(Sessions(catalog, service=True, with_sink=with_sink))
        session = sessions.of()
        checks = [session.transport.check]
        if port is not None:
            stack.enter_context(_health(port))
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


class _Health(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200 if self.path == "/health" else 404)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """A probe every few seconds is no news."""


@contextmanager
def _health(port: int) -> Iterator[None]:
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _Health)
    except OSError as error:
        raise StreamsError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        log.info("Health: http://127.0.0.1:%d/health", server.server_address[1])
        yield
        server.shutdown()
