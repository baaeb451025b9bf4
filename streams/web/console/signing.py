"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from streams.routes.catalog import Catalog
from streams.web.access.accounts import SESSION_LIFE, Accounts, Kind
from streams.web.access.guard import cookie_name
from streams.web.dependencies import Pipeline
from streams.web.pages import render

router = APIRouter(include_in_schema=False)
Target = Annotated[str, Query(alias="next")]
_PROBLEMS = {
    "link": "That link has been used, or has expired. `streams users link` prints a new one.",
    "api": "That token is not valid.",
}


@router.get("/sign-in")
def sign_in_page(request: Request, sessions: Pipeline, code: str = "", target: Target = "/") -> Response:
    if code:
        return _signed_in(request, sessions.catalog, code, "link", target)
    return render(request, "sign_in.html", problem="", target=target)


@router.post("/sign-in")
def sign_in(request: Request, sessions: Pipeline, token: Annotated[str, Form()] = "", target: Target = "/") -> Response:
    return _signed_in(request, sessions.catalog, token.strip(), "api", target)


@router.post("/sign-out")
def sign_out(request: Request, sessions: Pipeline) -> Response:
    cookie, response = cookie_name(sessions.catalog), RedirectResponse("/sign-in", 303)
    Accounts(sessions.catalog).revoke(request.cookies.get(cookie, ""))
    response.delete_cookie(cookie)
    return response


def _signed_in(request: Request, catalog: Catalog, secret: str, kind: Kind, target: str) -> Response:
    accounts, cookie = Accounts(catalog), cookie_name(catalog)
    # Only to a page of ours: browsers take //host and /\host for another site.
    response = RedirectResponse(target if re.fullmatch(r"/[\w-][\w/?&=%.+-]*", target) else "/", 303)
    if session := accounts.begin_session(secret, kind):
        life, secure = int(SESSION_LIFE.total_seconds()), request.url.scheme == "https"
        response.set_cookie(cookie, session, life, httponly=True, samesite="lax", secure=secure)
    elif kind == "api" or not accounts.user_of(request.cookies.get(cookie, ""), "session"):
        return render(request, "sign_in.html", 401, problem=_PROBLEMS[kind], target=target)
    return response
