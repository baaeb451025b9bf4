"""The three stages in one process: threads, with a bounded queue in place of Kafka."""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from streams.model.chunk import Chunk, Outcome
from streams.pipeline.monitoring import meters
from streams.process.stage import process
from streams.sink.batch import Batch
from streams.store.store import Store
from streams.values.secrecy import Key

# Polars and NumPy release the interpreter's lock, but more threads than this only wait for the sink.
_PROCESSORS = min(os.cpu_count() or 1, 6)
# A slow load is stored at least this often, so that it shows, and an interruption loses little work.
_BATCH_SECONDS = 1


class InProcess:
    # The queue bounds what is in flight.
    window = sys.maxsize

    def __init__(self, store: Store, find_key: Callable[[], Key | None]) -> None:
        self._find_key = find_key
        self._batch = Batch(store)
        self._processors = ThreadPoolExecutor(_PROCESSORS, "process")
        # Outcomes in the order of their chunks. An event asks for a flush, and None for the end.
        self._queue: queue.Queue[Future[Outcome] | threading.Event | None] = queue.Queue(_PROCESSORS + 3)
        self._failure: Exception | None = None
        self._sink = threading.Thread(target=self._run_sink, name="sink", daemon=True)
        self._sink.start()

    def send(self, chunk: Chunk) -> None:
        self.check()
        meters.count("ingest", chunk.plan.route, chunk.records.frame.height)
        self._queue.put(self._processors.submit(process, chunk, self._find_key() if chunk.plan.key_id else None))

    def flush(self) -> None:
        stored = threading.Event()
        self._queue.put(stored)
        stored.wait()
        self.check()

    def missing_stage(self, tables: set[str]) -> None:
        return None

    def is_drained(self) -> bool:
        return self._queue.empty()

    def close(self) -> None:
        self._failure = self._failure or RuntimeError("closed")
        self._queue.put(None)
        self._sink.join()
        self._processors.shutdown(cancel_futures=True)

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def _run_sink(self) -> None:
        stored = time.monotonic()
        while (item := self._queue.get()) is not None:
            meters.WAITING.labels("process").set(self._queue.qsize())
            try:
                if isinstance(item, Future) and not self._failure:
                    self._batch.add(item.result())
                    meters.count_outcomes("process", [item.result()])
                due = self._batch.is_full or time.monotonic() - stored > _BATCH_SECONDS
                if (due or isinstance(item, threading.Event)) and not self._failure:
                    meters.count_outcomes("sink", self._batch.store())
                    stored = time.monotonic()
            except Exception as error:
                self._failure = error
            if isinstance(item, threading.Event):
                item.set()
