"""Runs a command in a process of its own, forked from one that has already imported the libraries."""

import multiprocessing
import os
from contextlib import contextmanager

_CONTEXT = multiprocessing.get_context("forkserver")
# Only imports that compute nothing: Polars' pool of threads, once started, would be missing from a fork.
_CONTEXT.set_forkserver_preload(
    [
        "chdb",
        "clickhouse_connect",
        "confluent_kafka.admin",
        "fastapi",
        "jinja2",
        "numpy",
        "polars",
        "pyarrow.compute",
        "rich.progress",
        "streams.cli.main",
        "uvicorn",
    ]
)


class Fork(_CONTEXT.Process):
    def __init__(self, arguments, prepare):
        super().__init__()
        self._arguments, self._prepare, self._environment = arguments, prepare, dict(os.environ)

    def run(self):
        from streams.cli.main import main

        os.environ.clear()
        os.environ.update(self._environment)
        if self._prepare:
            self._prepare()
        main(self._arguments)

    def wait(self):
        self.join()
        return self.exitcode


@contextmanager
def forked(arguments, prepare=None):
    """`prepare` is called in the new process, before the command."""
    process = Fork([str(word) for word in arguments], prepare)
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join(30)
        process.kill()
        process.join()
