"""Hadoop's mini cluster, for WebHDFS: a name node and a data node in one JVM."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests

from deploy.kafka.broker import free_port
from tests.servers.process import own_folder, serving

USER = "tester"


@dataclass(frozen=True)
class Hdfs:
    port: int

    def call(self, method: str, path: str, operation: str, data: bytes = b"", **parameters: str) -> None:
        url = f"http://127.0.0.1:{self.port}/webhdfs/v1/{path}"
        requests.request(
            method, url, params={"op": operation, "user.name": USER, **parameters}, data=data
        ).raise_for_status()

    @property
    def data_port(self) -> int:
        """Where the name node sends a client for a file's bytes."""
        url = f"http://127.0.0.1:{self.port}/webhdfs/v1/lake/any?op=CREATE&user.name={USER}"
        return urlsplit(requests.put(url, allow_redirects=False).headers["Location"]).port

    def put(self, path: str, data: bytes) -> None:
        self.call("PUT", f"lake/{path}", "CREATE", data, overwrite="true", replication="1")


@contextmanager
def hadoop(jars: Path) -> Iterator[Hdfs]:
    """Only USER may enter /lake."""
    hdfs = Hdfs(free_port())
    with own_folder("hadoop") as folder:
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", f"-DHADOOP_USER_NAME={USER}"]
        command = [*java, "-cp", f"{jars}/*", "org.apache.hadoop.test.MiniDFSClusterManager", "-format"]
        command += ["-httpport", hdfs.port, "-writeDetails", "ready", "-D", "dfs.datanode.hostname=127.0.0.1"]
        with serving(command, folder, (folder / "ready").exists):
            hdfs.call("PUT", "lake", "MKDIRS", permission="700")
            yield hdfs
