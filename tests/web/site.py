"""A running `streams up`, and the people who use it."""

import subprocess
from contextlib import contextmanager

import httpx

from streams.routes.catalog import Catalog
from streams.web.access.accounts import Accounts, User


class Site:
    def __init__(self, streams, process):
        self.streams, self.process = streams, process
        self.link = process.stdout.readline().split()[-1]
        self.url = self.link.partition("/sign-in")[0]
        self._accounts = Accounts(Catalog(streams.work, {}))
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
    with streams.start(command, *flags, stdout=subprocess.PIPE, text=True, **popen) as process, process.stdout:
        yield Site(streams, process)


def cells(site, route):
    """The route's latest rows, the oldest first."""
    return [row["cells"] for row in reversed(site.admin.get(f"/api/routes/{route}/rows").json()["rows"])]
