"""The kinds of file server. Each has a module, which imports its client library."""

from importlib import import_module

from streams.pipeline.remote.files.server import Server
from streams.pipeline.remote.places import Place

_CLASSES = {"s3": "S3", "azure": "Azure", "hdfs": "Hdfs", "sftp": "Sftp", "http": "Http"}


def server_for(place: Place, patience_seconds: float) -> Server:
    """It connects when it is first asked something."""
    place.check_installed()
    kind = place.connection.kind
    own = Server if kind == "local" else getattr(import_module(f"{__package__}.{kind}"), _CLASSES[kind])
    return own(place, patience_seconds)
