"""A real Apache Kafka broker on loopback, for `make kafka`, tests and benchmarks. It needs Java 17 and Maven."""

import fcntl
import hashlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parents[2] / ".cache"
SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller_port}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
log.dirs={folder}/data
auto.create.topics.enable=true
offsets.topic.replication.factor=1
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def jars() -> Path:
    """Maven fetches them once for each version of pom.xml."""
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = folder.with_suffix(".part")
            command = ["mvn", "-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
            subprocess.run(command, check=True)
            draft.rename(folder)
    return folder


@contextmanager
def broker(port: int | None = None) -> Iterator[str]:
    """Yields its address once it serves. Its data is gone afterwards."""
    port = port or free_port()
    java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars()}/*"]
    with tempfile.TemporaryDirectory(prefix="streams-kafka-") as folder:
        settings, log = Path(folder, "server.properties"), Path(folder, "log")
        settings.write_text(SETTINGS.format(port=port, controller_port=free_port(), folder=folder))
        cluster = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        format_storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", settings]
        subprocess.run([*java, *format_storage], check=True, stdout=subprocess.DEVNULL)
        with log.open("w") as output:
            process = subprocess.Popen([*java, "kafka.Kafka", settings], stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 120
            while not _serves(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _serves(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), broker(int(os.environ.get("KAFKA_PORT") or 9092)) as address:
        print(f"Kafka is ready at {address}. Stop it with Ctrl-C.", flush=True)
        signal.pause()
