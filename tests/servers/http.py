"""Python's own web server over a folder, with index pages and basic authentication."""

import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

USER, PASSWORD = "tester", "a-web-password"


class _Guarded(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}":
            return self.send_error(401)
        return super().send_head()

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *arguments):
        """Tests break connections on purpose."""


@contextmanager
def web_server(folder: Path) -> Iterator[int]:
    with _Server(("127.0.0.1", 0), partial(_Guarded, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port
        server.shutdown()
