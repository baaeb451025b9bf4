"""The faults. Each does its harm, lets it last, and then undoes it."""

import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from chaos.rig import STAGES, Rig
from chaos.workers import Worker

_GROUP_TIMEOUT_SECONDS = 10


class Faults:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        # Faults overlap, but each part suffers one at a time.
        self._locks: dict[object, threading.Lock] = {}
        self._gone: set[Worker] = set()
        self.complaints: list[str] = []

    def menu(self) -> dict[str, Callable[[random.Random], None]]:
        broker = "kill the broker" if len(self._rig.brokers) == 1 else "kill one broker of three"
        return {
            **{f"kill {kind}": partial(self._kill, kind) for kind in (*STAGES, "in-process", "clickhouse")},
            **{f"pause {stage}": partial(self._pause, stage) for stage in STAGES},
            "add a worker": lambda chance: self._rig.add(chance.choice(STAGES)) and None,
            "remove a worker": self._remove,
            broker: self._kill_broker,
            "slow clickhouse": self._slow,
            "drop replies": self._drop_replies,
            **({"fill a disk": self._fill_disk} if self._rig.disks else {}),
        }

    def _lock(self, part: object) -> threading.Lock:
        return self._locks.setdefault(part, threading.Lock())

    def _workers(self, kind: str) -> list[Worker]:
        return [each for each in self._rig.workers if each.name.split()[0] == kind and each not in self._gone]

    @contextmanager
    def _victim(self, kind: str, chance: random.Random) -> Iterator[Worker]:
        with self._lock(kind):
            yield chance.choice(self._workers(kind))

    def _kill(self, kind: str, chance: random.Random) -> None:
        with self._victim(kind, chance) as worker:
            worker.end()
            time.sleep(chance.uniform(0, 3))
            worker.start()

    def _pause(self, stage: str, chance: random.Random) -> None:
        with self._victim(stage, chance) as worker:
            worker.send(signal.SIGSTOP)
            time.sleep(_GROUP_TIMEOUT_SECONDS + chance.uniform(2, 6))
            worker.send(signal.SIGCONT)

    def _remove(self, chance: random.Random) -> None:
        """The last of its stage gets a successor first, as in a rolling restart."""
        with self._victim(stage := chance.choice(STAGES), chance) as worker:
            if len(self._workers(stage)) == 1:
                self._rig.add(stage)
            self._gone.add(worker)
        if not worker.end(signal.SIGTERM):
            self.complaints.append(f"{worker.name} did not stop on SIGTERM")

    def _kill_broker(self, chance: random.Random) -> None:
        with self._lock("kafka"):
            node = chance.choice(self._rig.brokers)
            node.kill()
            time.sleep(chance.uniform(1, 8))
            node.start()
            node.wait_until_serving()

    def _slow(self, chance: random.Random) -> None:
        with self._lock("delay"):
            self._rig.proxy.delay_seconds = chance.uniform(0.3, 3)
            time.sleep(chance.uniform(4, 8))
            self._rig.proxy.delay_seconds = 0

    def _drop_replies(self, chance: random.Random) -> None:
        self._rig.proxy.replies_to_drop += chance.randint(2, 6)

    def _fill_disk(self, chance: random.Random) -> None:
        with self._lock(disk := chance.choice(self._rig.disks)), (disk / "ballast").open("wb") as ballast:
            until = time.monotonic() + chance.uniform(3, 8)
            # Room that is freed meanwhile is taken too.
            while time.monotonic() < until:
                free = os.statvfs(disk)
                with suppress(OSError):
                    size = os.fstat(ballast.fileno()).st_size
                    os.posix_fallocate(ballast.fileno(), size, free.f_bavail * free.f_frsize)
                time.sleep(0.05)
            (disk / "ballast").unlink()
