"""A fixed address before ClickHouse, which can slow requests down, drop replies, or take the guard out of inserts."""

import base64
import http.client
import itertools
import re
import ssl
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

_GUARD = re.compile(rb"\(_load, _row\) NOT IN \(SELECT _load, _row FROM ")
_NO_GUARD = b"(_load, _row) NOT IN (SELECT 0, 0 FROM "


class Proxy(ThreadingHTTPServer):
    """Given several databases' folders it takes them in turn, as a load balancer does."""

    request_queue_size = 128

    def __init__(self, *folders: Path, user: str, password: str, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folders, self.login = itertools.cycle(folders), _basic(user, password)
        self.delay_seconds, self.replies_to_drop, self.guarded = 0.0, 0, True
        # Inserts of rows that ClickHouse has confirmed.
        self.inserts = 0
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.place = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients get killed in mid-request, which is the point."""


def _basic(user: str | None, password: str | None) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        proxy, size = self.server, int(self.headers["Content-Length"] or 0)
        body = self.rfile.read(size)
        if len(body) < size:
            return
        has_rows = bool(_GUARD.search(body, 0, 1 << 16))
        body = body if proxy.guarded else _GUARD.sub(_NO_GUARD, body, 1)
        time.sleep(proxy.delay_seconds)
        # Where ClickHouse is down, the client's connection just ends.
        with suppress(OSError, http.client.HTTPException):
            status, headers, reply = self._forward(body)
            proxy.inserts += has_rows and status == 200
            if has_rows and status == 200 and proxy.replies_to_drop > 0:
                proxy.replies_to_drop -= 1
                return
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST

    def _forward(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        url = urlsplit((next(self.server.folders) / "url").read_text().strip())
        if not url.port:
            raise ConnectionError
        headers = {name: value for name, value in self.headers.items() if name.lower() != "content-length"}
        if headers.get("Authorization") == self.server.login:
            headers["Authorization"] = _basic(url.username, url.password)
        with closing(http.client.HTTPConnection("127.0.0.1", url.port)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            return response.status, response.getheaders(), response.read()
