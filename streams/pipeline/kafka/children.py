"""The processors that `streams up` starts."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streams.routes.catalog import Catalog
from streams.routes.layers import SECRET_OPTIONS, flag_of, variables_of
from streams.routes.options.secrets import SecretOptions
from streams.routes.options.service import KafkaOptions, LogOptions

_PASSED_ON = {*KafkaOptions.model_fields, *LogOptions.model_fields, *SecretOptions.model_fields, "obfuscation_key"}


@contextmanager
def processors(catalog: Catalog, count: int) -> Iterator[None]:
    """Child processes with our flags, each started again if it dies. Secrets go by variable, since `ps` shows flags."""
    flags = ["--work-dir", str(catalog.root), "--parent", str(os.getpid()), "--metrics-port", "0"]
    variables = dict(os.environ)
    for name, value in catalog.flags.items():
        if name in _PASSED_ON & SECRET_OPTIONS:
            variables[variables_of(name)[0]] = value
        elif name in _PASSED_ON:
            flags += [f"{flag_of(name)}={item}" for item in (value if isinstance(value, tuple) else [value])]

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
