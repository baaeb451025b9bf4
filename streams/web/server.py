"""Serves the API and the console."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn
from fastapi import FastAPI

from streams.model.errors import StreamsError
from streams.pipeline.background import Background
from streams.pipeline.session import Sessions
from streams.pipeline.uploads.inbox import Inbox
from streams.pipeline.uploads.loader import Loader
from streams.routes.catalog import Catalog
from streams.web.access.accounts import OWNER, Accounts
from streams.web.app import create_app
from streams.web.outages import Impatience

log = logging.getLogger(__name__)


@contextmanager
def serving(sessions: Sessions, print_link: bool = False) -> Iterator[None]:
    """Also loads the uploads that are accepted, here or by an instance that has died since.

    `print_link` is for a person at a terminal: a container's standard output is its log.
    """
    app = create_app(sessions, inbox := Inbox(sessions.catalog))
    app.add_middleware(Impatience, session=sessions.of())
    with (
        closing(inbox),
        _answering(sessions.catalog, app, print_link),
        closing(Background("uploads", Loader(sessions, inbox).run)),
    ):
        yield


@contextmanager
def _answering(catalog: Catalog, app: FastAPI, print_link: bool) -> Iterator[None]:
    options, accounts = catalog.defaults(), Accounts(catalog)
    accounts.make_owner_token()
    config = uvicorn.Config(
        app,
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
    # Those who wait for a receipt are then told to poll for it.
    app.state.is_stopping = lambda: server.should_exit
    with _listening(options.host, options.port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        with accounts.changing() as register:
            register.address = address
        log.info("The API and the console are at %s. `streams users link` prints a link that signs you in.", address)
        if print_link:
            print(f"Sign in: {accounts.link(OWNER.name, address)}", flush=True)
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
