"""The endpoints under /api/."""

from streams.web.api import letters, loads, routes, status, uploads

ROUTERS = [uploads.router, routes.router, loads.router, letters.router, status.router]
