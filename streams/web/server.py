"""Serves the API and the console."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from streams.model.errors import StreamsError
from streams.pipeline.session import Sessions

log = logging.getLogger(__name__)


class _Health(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200 if self.path == "/health" else 404)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """A probe every few seconds is no news."""


@contextmanager
def serving(sessions: Sessions) -> Iterator[None]:
    port = sessions.catalog.defaults().port
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _Health)
    except OSError as error:
        raise StreamsError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        log.info("Health: http://127.0.0.1:%d/health", server.server_address[1])
        yield
        server.shutdown()
