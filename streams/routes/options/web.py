"""Options for the API and the console."""

from pydantic import ByteSize, Field

from streams.model.options import Options
from streams.routes.options.kinds import Names


class WebOptions(Options):
    """The API and the console: not for single routes"""

    host: str = Field("127.0.0.1", description="The address that the API and the console listen on.")
    port: int = Field(8400, ge=0, le=65535, description="The port of the API and the console; 0 for any free one.")
    allowed_hosts: Names = Field(
        (), description="Host names that requests may be addressed to, beside `host` and the loopback names."
    )
    max_upload_bytes: ByteSize = Field(
        ByteSize(10 << 30), ge=1, description="The size past which an upload is refused, such as 500MB."
    )
    max_uploads: int = Field(32, ge=1, description="How many uploads may be arriving or waiting before more get 429.")


class AccessOptions(Options):
    """Access"""

    can_view: Names = Field((), description="Groups, users or `everyone` who may see the route, its rows and loads.")
    can_edit: Names = Field((), description="Those who may also change how the route reads and types its files.")
    can_run: Names = Field((), description="Those who may also upload to it, replay, discard and undo.")
