"""The endpoints under /api/."""

from streams.web.api import me

ROUTERS = [me.router]
