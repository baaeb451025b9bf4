"""The processors that `streams up` starts."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr

from streams.routes.catalog import Catalog
from streams.routes.layers import variables_of
from streams.routes.options.service import KafkaOptions, LogOptions


def _as_variable(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={item}" for key, item in value.items())
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


@contextmanager
def processors(catalog: Catalog, count: int) -> Iterator[None]:
    """Child processes, each started again if it dies. They get their options by variable, which others cannot read."""
    options, names = catalog.defaults(), {*KafkaOptions.model_fields, *LogOptions.model_fields} & set(catalog.flags)
    passed_on = {name: getattr(options, name) for name in names} | {"obfuscation_key": catalog.secret() or ""}
    variables = os.environ | {variables_of(name)[0]: _as_variable(value) for name, value in passed_on.items()}
    flags = ["--work-dir", str(catalog.root), "--parent", str(os.getpid()), "--metrics-port", "0"]
    flags += ["--kafka", options.kafka or "", "--kafka-prefix", options.kafka_prefix]

    def start() -> subprocess.Popen[bytes]:
        # In a session of their own they miss Ctrl-C, and go on while the files in hand finish.
        command = [sys.executable, "-m", "streams", "process", *flags]
        return subprocess.Popen(command, env=variables, start_new_session=True)

    children, ending = [start() for _ in range(count)], threading.Event()

    def supervise() -> None:
        while not ending.wait(2):
            children[:] = [child if child.poll() is None else start() for child in children]

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        supervisor.join()
        for child in children:
            child.terminate()
        for child in children:
            try:
                child.wait(15)
            except subprocess.TimeoutExpired:
                child.kill()
