"""Commands that run until they are stopped: the whole service, or one stage of it."""

import click

from streams.cli.options import Command, route_option, with_catalog
from streams.model.errors import RouteError
from streams.routes.catalog import Catalog


def kafka_address(catalog: Catalog) -> str:
    if address := catalog.defaults().kafka:
        return address
    raise RouteError("This command needs Kafka. Give its address with --kafka HOST:PORT, or as STREAMS_KAFKA")


@click.command(cls=Command)
@click.option(
    "--processors", default=2, show_default=True, type=click.IntRange(0), help="With --kafka, how many to start."
)
@route_option
@with_catalog(all_flags=True, service=True)
def up(catalog: Catalog, processors: int, route: str | None) -> None:
    """Run the whole service: watch incoming/ and, with --kafka, the topics of lines.

    Example: streams up --kafka localhost:9092 --processors 4
    """
    from streams.pipeline.service import run_ingest
    from streams.web.server import serving

    run_ingest(catalog, with_sink=True, processors=processors, route=route, front=serving)


@click.command(cls=Command)
@route_option
@with_catalog(all_flags=True, service=True)
def ingest(catalog: Catalog, route: str | None) -> None:
    """Run the first stage: cut what arrives in incoming/ and on the topics of lines into chunks.

    Without --kafka the other stages run in this process too.

    Example: streams ingest --kafka localhost:9092
    """
    from streams.pipeline.service import run_ingest
    from streams.web.server import serving

    run_ingest(catalog, with_sink=False, route=route, front=serving)


@click.command(cls=Command)
@click.option("--parent", type=int, hidden=True)
@with_catalog(service=True)
def process(catalog: Catalog, parent: int | None) -> None:
    """Run the second stage: parse and type chunks from Kafka. Start as many as you like.

    Example: streams process --kafka localhost:9092
    """
    address = kafka_address(catalog)
    from streams.pipeline.kafka.processor import run_processor
    from streams.pipeline.keys import key_of

    run_processor(address, lambda: key_of(catalog), parent)


@click.command(cls=Command)
@with_catalog(service=True)
def sink(catalog: Catalog) -> None:
    """Run the third stage: store rows and dead letters from Kafka in ClickHouse.

    Example: streams sink --kafka localhost:9092
    """
    from streams.pipeline.service import run_sink

    run_sink(catalog, kafka_address(catalog))


COMMANDS = [up, ingest, process, sink]
