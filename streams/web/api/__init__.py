"""The endpoints under /api/."""

from streams.web.api import letters, loads, me, routes, uploads

ROUTERS = [uploads.router, routes.router, loads.router, letters.router, me.router]
