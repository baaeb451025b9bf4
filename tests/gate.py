"""Keeps loads in flight for as long as a test needs, on a fast machine as on a busy one."""

import os
import time

from tests.harness import wait_for

# More than a transport gathers before it sends any.
FREE_CHUNKS = 40


class Gate:
    """While it is shut, a load slows down after its first chunks, and never comes to the end of its file."""

    def __init__(self, folder):
        self._opened, self._held = folder / "gate-open", folder / "gate-held"
        self._held.mkdir()

    def install(self):
        """Called in the process that is to be held."""
        from streams.pipeline.loads import owner

        cut = owner.cut

        def held_back(*arguments):
            for number, records in enumerate(cut(*arguments)):
                if number >= FREE_CHUNKS and not self._opened.exists():
                    (self._held / str(os.getpid())).touch()
                    time.sleep(0.2)
                yield records
            wait_for(self._opened.exists, 200)

        owner.cut = held_back

    def wait_until_holding(self, count):
        wait_for(lambda: len(list(self._held.iterdir())) == count)

    def open(self):
        self._opened.touch()
