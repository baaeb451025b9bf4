"""A server as a child process on loopback."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def own_folder(name: str) -> Iterator[Path]:
    """Not below pytest's, which a server that runs as another user cannot enter."""
    with tempfile.TemporaryDirectory(prefix=f"streams-{name}-") as folder:
        yield Path(folder)


@contextmanager
def serving(command: list, folder: Path, is_ready: Callable[[], object], **popen) -> Iterator[None]:
    """`is_ready` is false or raises OSError until the server serves. It ends with the block, children and all."""
    log = folder / "server.log"
    # It also ends if the tests are killed.
    words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with log.open("w") as output:
        process = subprocess.Popen(words, stdout=output, stderr=output, cwd=folder, process_group=0, **popen)
    try:
        deadline = time.monotonic() + 180
        while not _holds(is_ready):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        # PostgreSQL frees its shared memory on SIGQUIT. The others have nothing to save.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGQUIT if Path(command[0]).name == "postgres" else signal.SIGKILL)
        process.wait()


def listens(port: int) -> bool:
    with socket.create_connection(("127.0.0.1", port)):
        return True


def _holds(condition: Callable[[], object]) -> bool:
    with suppress(OSError):
        return bool(condition())
    return False
