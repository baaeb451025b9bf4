"""A running `streams up`, and the people who use it."""

from contextlib import contextmanager

import httpx

from streams.routes.catalog import Catalog
from streams.web.access.accounts import Accounts, User
from tests.harness import wait_for


class Site:
    def __init__(self, streams, process):
        self.streams, self.process = streams, process
        self._accounts = Accounts(Catalog(streams.work, {}))
        self.url = wait_for(lambda: self._accounts.read().address)
        self.admin = self.client((streams.work / "api.token").read_text().strip())

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)

    def user(self, name, *groups, role="member"):
        """Adds a user, and gives a client with their token."""
        with self._accounts.changing() as register:
            register.put(User(name=name, role=role, groups=groups))
        return self.client(self._accounts.issue(name, "api", None))

    def link_for(self, name):
        return self._accounts.link(name, self.url)


@contextmanager
def serving(streams, *flags, command="up", **popen):
    with Accounts(Catalog(streams.work, {})).changing() as register:
        register.address = ""
    with (streams.start if popen else streams.fork)(command, *flags, **popen) as process:
        yield Site(streams, process)


def cells(site, route):
    """The route's latest rows, the oldest first."""
    return [row["cells"] for row in reversed(site.admin.get(f"/api/routes/{route}/rows").json()["rows"])]


def ended(client, location):
    return wait_for(lambda: (outcome := client.get(location).json())["status"] != "waiting" and outcome)
