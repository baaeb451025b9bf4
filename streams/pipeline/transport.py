from typing import Protocol

from streams.model.chunk import Chunk


class Transport(Protocol):
    """Takes chunks from ingest through process to the sink: in this process, or over Kafka."""

    # How many chunks may be on their way at once.
    window: int

    def send(self, chunk: Chunk) -> None:
        """May block while the later stages catch up."""

    def flush(self) -> None:
        """Returns once everything sent is out of this process's hands."""

    def missing_stage(self, tables: set[str]) -> str | None:
        """Why nothing can arrive in these tables, and the remedy, if a stage has no worker or has to wait."""

    def is_drained(self) -> bool:
        """Whether the stages have taken all that was sent, so that what has not arrived is lost."""

    def check(self) -> None:
        """Raises what stopped a stage that runs in this process."""

    def close(self) -> None: ...
