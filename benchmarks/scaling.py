"""Cases with each stage as a process of its own."""

import os
import re
import signal
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from confluent_kafka import Message, Producer, TopicPartition

from benchmarks.files import ROWS, routed
from benchmarks.inputs import as_csv, orders
from benchmarks.timing import ROUNDS, STREAMS, wait_for_processors
from deploy.kafka.broker import broker, cluster, free_port, on_loopback
from streams.bus.cluster import Cluster
from streams.model import limits
from streams.routes.options.service import KafkaOptions


@contextmanager
def _started(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(list(map(str, command)), env=os.environ | {"POLARS_MAX_THREADS": "1"})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.1)


class _Processors:
    """Single-threaded, each on one core, in a group and on topics of their own."""

    def __init__(self, stack: ExitStack, address: str, count: int, prefix: str) -> None:
        self.kafka, self._ports = (
            Cluster(KafkaOptions(kafka=address, kafka_prefix=prefix)),
            [free_port() for _ in range(count)],
        )
        flags = ["--kafka", address, "--kafka-prefix", prefix, "--logs-level", "error", "--metrics-port"]
        self.processes = [stack.enter_context(_started(*STREAMS, "process", *flags, port)) for port in self._ports]
        cores = sorted(os.sched_getaffinity(0))
        for number, process in enumerate(self.processes):
            # Or one alone would have a second core for its Kafka clients' threads.
            os.sched_setaffinity(process.pid, {cores[number % len(cores)]})
        wait_for_processors(self.kafka, count)
        # The last to join sets off one more rebalance.
        time.sleep(5)

    def records(self) -> list[float]:
        texts = (urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode() for port in self._ports)
        return [sum(map(float, re.findall(r"^streams_records_total.* (\S+)$", text, re.M))) for text in texts]

    def seconds_for(self, chunks: list[Message]) -> float:
        """They are held still while their topic is filled."""
        wanted = sum(self.records()) + ROWS
        self._signal(signal.SIGSTOP)
        producer = Producer({"bootstrap.servers": self.kafka.address, "message.max.bytes": limits.MESSAGE_BYTES})
        for chunk in chunks:
            producer.produce(self.kafka.topics.files, chunk.value(), chunk.key(), chunk.partition())
        producer.flush()
        began = time.perf_counter()
        self._signal(signal.SIGCONT)
        # Asking takes time from them, so it is done seldom until the end is near.
        while (left := wanted - sum(self.records())) > 0:
            time.sleep(max(left / ROWS * 2, 0.03))
        return time.perf_counter() - began

    def _signal(self, number: signal.Signals) -> None:
        for process in self.processes:
            process.send_signal(number)


def _chunks_on(kafka: Cluster) -> list[Message]:
    with closing(kafka.consumer("bench")) as source:
        topic = kafka.topics.files
        source.assign([TopicPartition(topic, number, 0) for number in range(kafka.partitions(topic))])
        return list(iter(lambda: source.poll(3), None))


def scaling(folder: Path) -> None:
    """the process stage alone, on 3 million rows that wait in its topic"""
    work, path = routed(folder, as_csv(orders(ROWS)))
    with broker(brief=False) as address:
        with ExitStack() as stack:
            eight = _Processors(stack, address, 8, "eight")
            work.load(path, "--kafka", address, "--kafka-prefix", "eight", rows=ROWS)
            shares = [count / ROWS for count in eight.records()]
            print(f"  eight processors, shares of one file: {min(shares):.1%} to {max(shares):.1%}", flush=True)
            chunks = _chunks_on(eight.kafka)
        with ExitStack() as stack:
            groups = [_Processors(stack, address, count, f"of{count}") for count in (1, 2)]
            # The first round warms them up.
            rounds = [[group.seconds_for(chunks) for group in groups] for _ in range(ROUNDS + 3)][1:]
    for name, seconds in zip(("one processor", "two processors"), zip(*rounds, strict=True), strict=True):
        print(f"  {name:20}{statistics.median(seconds):7.2f} s{ROWS / statistics.median(seconds):12,.0f} rows/s")
    ratios = sorted(one / two for one, two in rounds)
    print(f"  two beside one: {statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) >> 10


def stages(folder: Path) -> None:
    """CPU seconds for a million rows in each running stage, from files of 3 million rows in the watched folder"""
    work, path = routed(folder, as_csv(orders(ROWS)))
    with cluster(on_loopback([free_port()]), brief=False) as (node,), ExitStack() as stack:
        address, url = f"127.0.0.1:{node.port}", folder / "clickhouse/url"
        database = stack.enter_context(_started(sys.executable, "-m", "chaos.clickhouse", url.parent))
        _until(lambda: url.exists() and url.read_text())
        work.flags += ["--kafka", address, "--db-url", url.read_text().strip()]
        quiet = [*work.flags, "--logs-level", "error"]
        pids = {
            "ingest": stack.enter_context(_started(*STREAMS, "ingest", "--port", 0, "--table", "t", *quiet)).pid,
            "process": _Processors(stack, address, 1, "streams").processes[0].pid,
            "sink": stack.enter_context(_started(*STREAMS, "sink", *quiet)).pid,
            "ClickHouse": database.pid,
            "Kafka": node.pid,
        }
        used = []
        for number in range(1 + ROUNDS):
            path.write_bytes(as_csv(orders(ROWS, seed=number + 2)))
            before = list(map(_cpu_seconds, pids.values()))
            (work.folder / "incoming").mkdir(exist_ok=True)
            path.rename(work.folder / f"incoming/orders_{number}.csv")
            _until((work.folder / f"archive/orders_{number}.csv").exists)
            used.append([_cpu_seconds(pid) - spent for pid, spent in zip(pids.values(), before, strict=True)])
        work.check(ROWS * len(used))
        for (name, pid), seconds in zip(pids.items(), zip(*used[1:], strict=True), strict=True):
            print(f"  {name:12}{statistics.median(seconds) / ROWS * 10**6:6.2f} s{_peak_megabytes(pid):7,} MiB")
        print(f"  Kafka stores {node.stored_bytes / ROWS / len(used):.0f} bytes a row")
