"""The Import page, the route editor and the connections pages, with their endpoints."""

from streams.web.importing import drafts, pages, routes, samples

ROUTERS = [samples.router, drafts.router, routes.router, pages.router]
