from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

# Each lane of a table has its own insert lock and Kafka partition, so that sinks can work side by side.
LANES = 8


class Plan(BaseModel, frozen=True):
    """What a load was started with. It travels with every chunk, so it holds no secret."""

    version: Literal[1] = 1
    # The database's own id: several databases may be fed through one Kafka cluster.
    destination: str
    lane: int
    route: str
    route_version: str
    options: dict[str, Any]
    dialect: dict[str, Any]
    file: str
    path: str
    # What the routing pattern captured from the file's name.
    groups: dict[str, str]
    started: datetime
    table: str
    # The table's real types, for the columns that this load fills.
    column_types: dict[str, str]
