"""What the tests of separate processes share."""

import re
import urllib.error
import urllib.request
from contextlib import closing, contextmanager

from chaos.proxy import Proxy
from tests.harness import COMMAND, running, wait_for

ROUTE = "columns: [{name: id, type: Long}, {name: name}]\nchunkBytes: 2000\n"


@contextmanager
def clickhouse(folder):
    with running([COMMAND[0], "-m", "chaos.clickhouse", folder]) as process:
        wait_for(lambda: (folder / "url").exists() and (folder / "url").read_text())
        yield process


def proxied(*folders, user="streams", password="secret", tls=None):
    return closing(Proxy(*folders, user=user, password=password, tls=tls))


def fetch(url):
    try:
        with urllib.request.urlopen(url, timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metric(url, name):
    """The sum of the samples that begin so."""
    return sum(map(float, re.findall(rf"^{re.escape(name)}.* (\S+)$", fetch(url)[1], re.MULTILINE)))


def stages(streams):
    run = streams.run("status", "--json")
    assert run.status == 0, run.err
    return {stage["name"]: stage for stage in run.objects[0]["stages"]}


def members(streams):
    return [stage["members"] for stage in stages(streams).values()]


def exact(streams, table):
    """How many rows the table has, if no id is there twice."""
    run = streams.run("query", f"SELECT if(count() = uniqExact(id), count(), -1) FROM {table}")
    return int(run.out) if run.status == 0 else 0
