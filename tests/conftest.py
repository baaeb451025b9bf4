import os
import shutil
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, settings

from deploy.kafka.broker import broker
from streams.store.server import Server
from tests.harness import COMMAND, KEY, Streams, running

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("STREAMS_", "SMARTLOADER_")) and not name.startswith("STREAMS_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def kafka():
    """A real broker with two processors."""
    if not (shutil.which("java") and shutil.which("mvn")) and os.environ.get("CI") != "true":
        pytest.skip("Kafka needs Java and Maven, which `make test` installs")
    with broker() as address:
        processor = [*COMMAND, "process", "--kafka", address, "--obfuscation-key", KEY]
        with running(processor), running(processor):
            yield address


@pytest.fixture
def db_url(tmp_path):
    """An empty database over HTTP: on the server at STREAMS_TEST_DB_URL, or else behind the embedded one's front."""
    if url := os.environ.get("STREAMS_TEST_DB_URL"):
        name = f"streams_test_{uuid.uuid4().hex}"
        with closing(Server(url)) as server:
            server.run(f"CREATE DATABASE {name}")
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
            server.run(f"DROP DATABASE {name}")
        return
    with Streams(tmp_path / "server").serving() as url:
        yield url


@pytest.fixture
def streams(tmp_path):
    """One process on the embedded database."""
    return Streams(tmp_path)


@pytest.fixture(params=["in-process", pytest.param("kafka", marks=pytest.mark.kafka)])
def both_ways(request, tmp_path):
    """The test runs twice, and expects the same of each way to run."""
    if request.param == "kafka":
        return Streams(tmp_path, "--kafka", request.getfixturevalue("kafka"))
    return Streams(tmp_path)
