"""Serves the API and the console."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from streams.model.errors import StreamsError
from streams.pipeline.session import Sessions
from streams.web.access.accounts import LINK_LIFE, OWNER, Accounts
from streams.web.app import create_app

log = logging.getLogger(__name__)


@contextmanager
def serving(sessions: Sessions) -> Iterator[None]:
    options, accounts = sessions.catalog.defaults(), Accounts(sessions.catalog)
    accounts.make_owner_token()
    config = uvicorn.Config(
        create_app(sessions),
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    with _listening(options.host, options.port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info("The API and the console are at %s.", address)
        # Not through the log, which is kept and passed on.
        print(f"Sign in: {address}/sign-in?code={accounts.issue(OWNER.name, 'link', LINK_LIFE)}", flush=True)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise StreamsError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Choose another with --port or --host"
        ) from None
