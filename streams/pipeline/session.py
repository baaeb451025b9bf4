"""Opens the database and the transport that the options ask for."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from streams.pipeline.transport import Transport
from streams.routes.catalog import Catalog
from streams.store.database import Database
from streams.store.store import Store


@contextmanager
def open_store(catalog: Catalog, service: bool = False) -> Iterator[Store]:
    """A service waits out any outage. A command gives up after `waitSeconds`."""
    options = catalog.defaults()
    with closing(
        Database(catalog.root / "database", options, math.inf if service else options.wait_seconds)
    ) as database:
        yield Store(database)


@contextmanager
def open_transport(catalog: Catalog, store: Store, sink: bool | None = None) -> Iterator[Transport]:
    """Over Kafka, a sink runs here if `sink` says so; by default, if this process holds the embedded database."""
    options = catalog.defaults()
    with ExitStack() as stack:
        if not options.kafka:
            from streams.pipeline.in_process import InProcess

            yield stack.enter_context(closing(InProcess(store)))
            return
        from streams.pipeline.over_kafka import OverKafka

        with_sink = store.database.is_held_here if sink is None else sink
        yield stack.enter_context(closing(OverKafka(options, store, with_sink)))
