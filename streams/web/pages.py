"""Renders the console's templates. Everything put into one is escaped."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ByteSize

from streams.web.access.grants import may_create

_templates = Environment(
    loader=PackageLoader("streams.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["number"] = "{:,}".format
_templates.filters["bytes"] = lambda size: ByteSize(size).human_readable(decimal=True, separator=" ")
_templates.globals["may_create"] = may_create


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Templates also get `user` and `request`."""
    page = _templates.get_template(template).render(request=request, user=request.state.user, **values)
    return HTMLResponse(page, status)
