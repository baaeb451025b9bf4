"""Azurite, for Azure Blob Storage."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from azure.storage.blob import ContainerClient

from deploy.kafka.broker import free_port
from tests.servers.process import listens, own_folder, serving

ACCOUNT, KEY, CONTAINER = "tester", b64encode(b"an account key for the tests").decode(), "lake"


@dataclass(frozen=True)
class Blobs:
    port: int
    container: ContainerClient

    def put(self, path: str, data: bytes) -> None:
        self.container.upload_blob(path, data, overwrite=True)


@contextmanager
def azurite(program: Path) -> Iterator[Blobs]:
    port = free_port()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--silent"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    variables = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with own_folder("azure") as folder, serving(command, folder, lambda: listens(port), env=variables):
        credential = {"account_name": ACCOUNT, "account_key": KEY}
        with ContainerClient(f"http://127.0.0.1:{port}/{ACCOUNT}", CONTAINER, credential) as container:
            container.create_container()
            yield Blobs(port, container)
