"""Whole processes, timed in turn so that a noisy machine treats each alike."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deploy.kafka.broker import broker
from streams.bus.cluster import Cluster
from streams.pipeline.kafka.board import KafkaBoard
from streams.pipeline.monitoring import beats
from streams.routes.options.service import KafkaOptions

STREAMS = [sys.executable, "-m", "streams"]
ROUNDS = 3
# Runs a command and reports its peak memory. A child of this large process would be charged for our memory too.
_LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss >> 10, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def timed(*command: object) -> Timing:
    # An installed program has its bytecode compiled already.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    run = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True, env=environment
    )
    seconds, megabytes, status = run.stdout.split()
    if status not in ("0", "3"):
        raise RuntimeError(run.stderr)
    return Timing(float(seconds), float(megabytes))


def in_turn(*trials: Callable[[], Timing], rounds: int = ROUNDS) -> list[Timing]:
    """The median time and the highest memory of each."""
    results = zip(*([trial() for trial in trials] for _ in range(rounds)), strict=True)
    return [Timing(statistics.median(t.seconds for t in own), max(t.megabytes for t in own)) for own in results]


def report(name: str, timing: Timing, rows: int, beside: Timing | None = None) -> None:
    ratio = f"{beside.seconds / timing.seconds:5.2f}x" if beside else ""
    rate = rows / timing.seconds
    print(f"  {name:44}{timing.seconds:7.2f} s{rate:12,.0f} rows/s{timing.megabytes:7,.0f} MiB  {ratio}", flush=True)


class Work:
    """A work folder that keeps its routes, and starts each load with an empty database."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.flags = ["--work-dir", str(folder)]

    def run(self, *arguments: object) -> str:
        command = [*STREAMS, *map(str, arguments), *self.flags]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def load(self, *arguments: object, rows: int) -> Timing:
        """Checks that the receipts and the table both have `rows`."""
        shutil.rmtree(self.folder / "database", ignore_errors=True)
        timing = timed(*STREAMS, "load", *arguments, "--table", "t", *self.flags)
        self.check(rows)
        return timing

    def check(self, rows: int) -> None:
        found = self.run("query", "SELECT count(), (SELECT sum(loaded) FROM dim_audit) FROM t").split()
        if found != [str(rows)] * 2:
            raise RuntimeError(f"expected {rows} rows, but the table and the receipts have {found}")


@contextmanager
def background(*arguments: object) -> Iterator[None]:
    process = subprocess.Popen([*STREAMS, *map(str, arguments), "--logs-level", "error"])
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def wait_for_processors(cluster: Cluster, count: int) -> None:
    while beats.working(beats.present(KafkaBoard(cluster), ""), "process") < count:
        time.sleep(0.5)


@contextmanager
def kafka_with_processors() -> Iterator[str]:
    with (
        broker(brief=False) as address,
        background("process", "--kafka", address),
        background("process", "--kafka", address),
    ):
        wait_for_processors(Cluster(KafkaOptions(kafka=address)), 2)
        yield address
