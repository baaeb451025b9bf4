"""Heartbeats, by which a service says that it is there and how fast it works. They go by Kafka, or else by file."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ValidationError

from streams.pipeline.monitoring.meters import Stage
from streams.routes import documents

BEAT_SECONDS = 2
_SILENCE_SECONDS = 10


class Beat(BaseModel):
    version: Literal[1] = 1
    # The instance's name and the process id.
    member: str
    at: float
    # The id of its database. A processor serves any.
    destination: str | None
    metrics_url: str
    # Records a second, for each stage that it runs. The last beat of a process that stops has none.
    rates: dict[Stage, float]
    waiting: dict[Stage, int]
    # The tables that it has rows for, and cannot write to.
    held: list[str]
    trouble: str | None


class Board(Protocol):
    def post(self, beat: Beat) -> None: ...

    def texts(self, since: float) -> list[bytes]:
        """Oldest first."""


def present(board: Board, destination: str) -> list[Beat]:
    """The latest beat of each member that serves the database."""
    latest: dict[str, Beat] = {}
    for text in board.texts(time.time() - _SILENCE_SECONDS):
        with suppress(ValidationError):
            beat = Beat.model_validate_json(text)
            latest[beat.member] = beat
    return [beat for _, beat in sorted(latest.items()) if beat.rates and beat.destination in (None, destination)]


def working(members: list[Beat], stage: Stage) -> int:
    return sum(stage in beat.rates and beat.trouble is None for beat in members)


class FolderBoard:
    def __init__(self, work_folder: Path) -> None:
        self._folder = work_folder / ".members"

    def post(self, beat: Beat) -> None:
        path = self._folder / f"{beat.member.encode().hex()[-200:]}.json"
        if beat.rates:
            documents.write(path, beat.model_dump_json())
        else:
            path.unlink(missing_ok=True)

    def texts(self, since: float) -> list[bytes]:
        texts = []
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime >= since:
                    texts.append(path.read_bytes())
                else:
                    path.unlink()
        return texts
