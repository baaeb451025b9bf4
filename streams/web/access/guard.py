"""What every request passes before an endpoint sees it: Host, Origin, token and size."""

import hashlib
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streams.model.errors import StreamsError
from streams.routes.catalog import Catalog
from streams.web.access.accounts import Accounts, User
from streams.web.errors import refusal

# For a body that is held in memory. An endpoint that streams its body to disk sets `request.state.body_limit`.
BODY_BYTES = 16 << 20
_OPEN_PATHS = ("/health", "/openapi.json", "/sign-in")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def cookie_name(catalog: Catalog) -> str:
    """Browsers share cookies among a host's ports, so each work folder has its own."""
    return f"streams-{hashlib.sha256(bytes(catalog.root.resolve())).hexdigest()[:8]}"


class Guard:
    """A path needs a user unless it is listed here, so a new endpoint is closed by default."""

    def __init__(self, app: ASGIApp, catalog: Catalog) -> None:
        options = catalog.defaults()
        self._app, self._accounts, self._cookie = app, Accounts(catalog), cookie_name(catalog)
        self._hosts = {name.lower() for name in ("localhost", "127.0.0.1", "::1", options.host, *options.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}
                )
            await send(message)

        request.state.user, request.state.body_limit = None, BODY_BYTES
        try:
            # Probes come by whatever address the instance has.
            if scope["path"] != "/health":
                self._check_host_and_origin(request)
            if not is_static and scope["path"] not in _OPEN_PATHS:
                request.state.user = await run_in_threadpool(self._user, request)
        except (HTTPException, StreamsError) as error:
            await refusal(request, error)(scope, receive, send_with_headers)
            return
        await self._app(scope, _limited(request, receive), send_with_headers)

    def _check_host_and_origin(self, request: Request) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        if name not in self._hosts:
            raise HTTPException(400, f"This server does not answer to {host!r}. Add its name to allowedHosts")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Requests from other sites are refused")

    def _user(self, request: Request) -> User:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme:
            user = self._accounts.user_of(secret.strip(), "api") if scheme.lower() == "bearer" else None
        else:
            user = self._accounts.user_of(request.cookies.get(self._cookie, ""), "session")
            if user and request.method not in ("GET", "HEAD") and "origin" not in request.headers:
                raise HTTPException(403, "A change made with a session's cookie needs an Origin header")
        if user is None:
            hint = "Send one as `Authorization: Bearer TOKEN`. The owner's is in api.token in the work folder"
            raise HTTPException(401, f"A valid token is needed. {hint}", {"WWW-Authenticate": "Bearer"})
        return user


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuses a body by its declared length before reading any of it, and else as soon as it passes the limit."""
    size = 0

    def check(size: int) -> None:
        if size > (limit := request.state.body_limit):
            remedy = "Upload it as a file" if limit == BODY_BYTES else "Compress it, or raise maxUploadBytes"
            raise HTTPException(413, f"The request is larger than the limit of {limit:,} bytes. {remedy}")

    async def limited() -> Message:
        nonlocal size
        check(int(request.headers.get("content-length", 0)))
        message = await receive()
        check(size := size + len(message.get("body", b"")))
        return message

    return limited
