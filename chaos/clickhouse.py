"""Stands in for a ClickHouse server: the embedded engine behind its HTTP front, as a process that can be killed."""

import signal
import sys
from pathlib import Path

from streams.store.sharing import Holder

if __name__ == "__main__":
    holder = Holder(Path(sys.argv[1]))
    signal.pause()
