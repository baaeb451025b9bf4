"""The Import page, the route editor and the connections pages, with their endpoints."""

from streams.web.importing import connections, drafts, pages, routes, samples

ROUTERS = [samples.router, drafts.router, routes.router, connections.router, pages.router]
