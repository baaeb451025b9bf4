"""The console's pages. They show what the API gives, and their scripts call it."""

from streams.web.console import letters, loads, overview, routes, signing

ROUTERS = [signing.router, routes.router, loads.router, letters.router, overview.router]
