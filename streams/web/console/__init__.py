"""The console's pages. They show what the API gives, and their scripts call it."""

from streams.web.console import signing

ROUTERS = [signing.router]
