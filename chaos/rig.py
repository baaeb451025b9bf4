"""The system under test: Kafka, ClickHouse, the three stages, and beside them one in-process run."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from chaos.proxy import Proxy
from chaos.workers import Worker
from deploy.kafka.broker import Broker, cluster, free_port, on_loopback

STAGES = ("ingest", "process", "sink")
# With these each fault has work to hit, and what gets lost is sent again soon.
_DEFAULTS = "settleSeconds: 0.2\nchunkBytes: 30000\nwaitSeconds: 25\nport: 0\n"


@dataclass
class Rig:
    folder: Path
    brokers: list[Broker]
    proxy: Proxy
    # The folders that are on small disks of their own.
    disks: list[Path]
    workers: list[Worker] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def kafka(self) -> str:
        return ",".join(f"127.0.0.1:{node.port}" for node in self.brokers)

    @property
    def db_url(self) -> str:
        return f"http://chaos:chaos@{self.proxy.place}/streams"

    @property
    def flags(self) -> dict[Path, list[object]]:
        """Of each way to run, by its work folder."""
        shared, alone = self.folder / "shared", self.folder / "alone"
        return {
            shared: ["--work-dir", shared, "--kafka", self.kafka, "--db-url", self.db_url],
            alone: ["--work-dir", alone],
        }

    def add(self, kind: str) -> Worker:
        shared, alone = self.flags.values()
        arguments = {
            "clickhouse": ["chaos.clickhouse", self.folder / "clickhouse"],
            "in-process": ["streams", "up", *alone],
            "process": ["streams", "process", "--kafka", self.kafka],
        }.get(kind, ["streams", kind, *shared])
        name = f"{kind} {next(self._numbers)}"
        self.workers.append(Worker(name, ["-m", *arguments], self.folder / f"{name.replace(' ', '-')}.log"))
        return self.workers[-1]


def can_mount() -> bool:
    """`make chaos` runs in a mount namespace of its own where the system allows one."""
    return os.environ.get("CHAOS_NAMESPACE") == "1"


@contextmanager
def running(folder: Path, brokers: int) -> Iterator[Rig]:
    with ExitStack() as stack:
        folders = [folder / name for name in ("clickhouse", "shared", "alone")]
        for each in folders:
            each.mkdir(parents=True)
            if can_mount():
                subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "chaos", each], check=True)
                stack.callback(subprocess.run, ["umount", "--lazy", each])
        nodes = stack.enter_context(cluster(on_loopback([free_port() for _ in range(brokers)])))
        proxy = stack.enter_context(closing(Proxy(folders[0], user="chaos", password="chaos")))
        rig = Rig(folder, nodes, proxy, folders if can_mount() else [])
        for work in rig.flags:
            (work / "default.yml").write_text(_DEFAULTS)
        ending = threading.Event()

        def supervise() -> None:
            while not ending.wait(1):
                for worker in list(rig.workers):
                    worker.revive()

        supervisor = threading.Thread(target=supervise)
        supervisor.start()
        try:
            yield rig
        finally:
            ending.set()
            supervisor.join()
            for worker in rig.workers:
                worker.end()
