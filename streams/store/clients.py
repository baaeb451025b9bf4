"""clickhouse-connect clients, lent to one thread at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clickhouse_connect.driver import Client


class Clients:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self._idle = [connect()]

    @contextmanager
    def borrow(self) -> Iterator[Client]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._connect()
        try:
            yield client
        finally:
            self._idle.append(client)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
