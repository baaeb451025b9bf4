from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel


class Status(StrEnum):
    """In the order a load moves through them. It never moves back."""

    LOADING = "loading"
    DONE = "done"
    DUPLICATE = "duplicate"
    FAILED = "failed"
    REPLACED = "replaced"
    UNDONE = "undone"


class Heading(BaseModel):
    """What a receipt says beside its counts."""

    load: int = 0
    file: str
    route: str = ""
    table: str = ""
    status: Status = Status.LOADING
    # Why the load failed or was replaced, or which load it repeats.
    reason: str = ""
    notices: list[str] = []
    route_reason: str = ""
    route_version: str = ""
    size: int = 0
    hash: str = ""
    instance: str = ""
    process_id: str = ""
    started: datetime
    finished: datetime | None = None


class Receipt(Heading):
    """`read` is `loaded + rejected + skipped`."""

    read: int = 0
    loaded: int = 0
    rejected: int = 0
    skipped: int = 0
    # Of the skipped: dead letters that were discarded, or that expired.
    discarded: int = 0
