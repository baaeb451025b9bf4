"""Work that goes on until it is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signal(enabled: bool = True) -> Iterator[threading.Event]:
    """The first SIGTERM or Ctrl-C lets the work in hand finish. A second ends the process, which is safe too."""
    stop = threading.Event()

    def ask_to_stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, ask_to_stop) for number in (signal.SIGTERM, signal.SIGINT) if enabled}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Background:
    """Runs the work on a thread of its own."""

    def __init__(self, name: str, work: Callable[[threading.Event], None]) -> None:
        self._stop = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name=name, daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[threading.Event], None]) -> None:
        try:
            work(self._stop)
        except Exception as error:
            self._failure = error

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def check(self) -> None:
        """Raises what ended the work, if anything has."""
        if self._failure:
            raise self._failure

    def close(self, seconds: float = 15) -> None:
        self._stop.set()
        # It may be waiting out an outage. What it has not acknowledged comes again.
        self._thread.join(seconds)
