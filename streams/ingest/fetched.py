"""A remote file or a query's rows, as a run takes them in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from streams.ingest.spool import Spool
from streams.routes.catalog import Catalog


@dataclass(frozen=True)
class Origin:
    """Where it came from, and what that decides about its load."""

    # Without any secret: lake:sales/may.csv, or s3://bucket/may.csv.
    address: str
    # Its route is read through this, which has the connection's defaults. Without `route`, its name decides.
    catalog: Catalog
    route: str | None
    # The parameters of its path, or a query's cursor. They are stored with the plan.
    groups: dict[str, str] = field(default_factory=dict)
    # A query's rows cannot be had again after a crash, so they are staged.
    is_query: bool = False
    # The load at whose cursor this one begins.
    follows: int = 0


@dataclass(frozen=True, eq=False)
class Fetched:
    # As receipts show it.
    file: str
    # Its name alone, which routing and the formats go by.
    path: Path
    origin: Origin
    # Blocks until all its bytes are here, or raises FileError. It is called once, and the caller closes the spool.
    copy: Callable[[], Spool]
    # As far as it is known beforehand.
    size: int = 0
    modified_ns: int = 0
