"""A TCP relay on loopback that breaks connections on request, as a network does."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target_port: int, rewrite=lambda data: data) -> None:
        self._rewrite = rewrite
        self._target_port, self._listener = target_port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        # Bytes that the server has sent, and connections that were broken.
        self.passed = self.broken = 0
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def break_after(self, size: int, times: float = float("inf"), meanwhile=lambda: None) -> None:
        """Breaks a connection once the server has sent that much on it."""
        self._limit, self._left, self._meanwhile = size, times, meanwhile

    def mend(self) -> None:
        self.break_after(0, times=0)

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._target_port))
                for ends in ((client, server, False), (server, client, True)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, target: socket.socket, from_server: bool) -> None:
        sent = 0
        with suppress(OSError):
            while data := source.recv(1 << 14):
                sent += len(data) * from_server
                self.passed += len(data) * from_server
                if self._left and sent > self._limit:
                    self._left, self.broken = self._left - 1, self.broken + 1
                    self._meanwhile()
                    break
                target.sendall(self._rewrite(data))
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()
