"""Failures as replies: JSON for the API, and a page for the console."""

import errno
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from streams.model.errors import FileError, OutageError, RouteError, StreamsError
from streams.pipeline.uploads.inbox import FullError
from streams.web.access.grants import ForbiddenError, NotFoundError
from streams.web.pages import render

REFUSED = (
    StreamsError,
    HTTPException,
    RequestValidationError,
    ClientDisconnect,
    RecursionError,
    UnicodeEncodeError,
    OSError,
)
# The first that fits.
_STATUSES: dict[type[Exception], int] = {
    ForbiddenError: 403,
    NotFoundError: 404,
    RouteError: 422,
    FileError: 422,
    FullError: 429,
    OutageError: 503,
    StreamsError: 409,
}


def refusal(request: Request, error: Exception) -> Response:
    status, detail = _explained(error)
    if request.method != "GET" or request.url.path.startswith("/api/") or status == 400:
        headers = error.headers if isinstance(error, HTTPException) else None
        return JSONResponse({"detail": detail}, status, {"Retry-After": "2"} if status in (429, 503) else headers)
    if status == 401:
        target = request.url.path + "?" * bool(request.url.query) + request.url.query
        return RedirectResponse(f"/sign-in?{urlencode({'next': target})}", 303)
    return render(request, "error.html", status, title=HTTPStatus(status).phrase, detail=detail)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply repeats the input, which may be a secret.
        return 422, "\n".join(f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors())
    if isinstance(error, ClientDisconnect):
        return 400, "The request broke off, and nothing of it was kept"
    if isinstance(error, UnicodeEncodeError):
        return 422, "A text in the request has half of a surrogate pair. Send valid Unicode"
    if isinstance(error, RecursionError):
        return 422, "Something in the request is nested too deeply, or holds itself. Write it more simply"
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return 422, "A name in the request is too long. Shorten it"
    if isinstance(error, OSError):
        return 507, f"The server's disk failed it: {error.strerror}. Try again once that is mended"
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)
