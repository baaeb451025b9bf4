"""Failures that a person can act on. Each message gives the place and the remedy."""


class StreamsError(Exception):
    """The command cannot go on."""

    exit_status = 1


class RouteError(StreamsError):
    """A route, an option or the command line is wrong."""

    exit_status = 2


class FileError(StreamsError):
    """One file cannot be loaded. The files after it still can."""


class OutageError(StreamsError):
    """Kafka or ClickHouse is away or busy, so the same request may succeed later."""
