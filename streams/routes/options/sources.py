"""Options for routes that fetch their own input."""

from streams.model.options import Options


class SourceOptions(Options):
    """Sources and schedules"""
