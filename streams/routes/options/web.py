"""Options for the API and the console."""

from pydantic import Field

from streams.model.options import Options


class WebOptions(Options):
    """The API and the console: not for single routes"""

    port: int = Field(8400, ge=0, le=65535, description="The port of the API and the console; 0 for any free one.")


class AccessOptions(Options):
    """Access"""
