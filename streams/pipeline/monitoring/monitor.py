"""What every service offers: /health, /metrics and a heartbeat."""

import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from streams.model.errors import StreamsError
from streams.pipeline.background import Background
from streams.pipeline.monitoring import meters
from streams.pipeline.monitoring.beats import BEAT_SECONDS, Beat, Board
from streams.pipeline.monitoring.meters import Stage
from streams.routes.options import ServiceOptions

log = logging.getLogger(__name__)
_RATE_BEATS = 5
_SAY_AFTER_SECONDS, _STUCK_SECONDS = 15, 30


class Monitor:
    def __init__(self, options: ServiceOptions, stages: Sequence[Stage]) -> None:
        """It answers at once, and as unhealthy until `watch` is called."""
        self._stages = stages
        self._name = f"{options.instance_name or socket.gethostname()}/{os.getpid()}"
        self._totals: deque[tuple[float, list[float]]] = deque(maxlen=_RATE_BEATS + 1)
        self._trouble: str | None = "It is starting, or waits for Kafka or ClickHouse"
        self._probed = time.monotonic()
        self._server = _Server(options.metrics_host, options.metrics_port, lambda: self.trouble)
        meters.HEALTHY.set_function(lambda: self.trouble is None)
        log.info("Health and metrics: %s/health and /metrics", self._server.url)
        self._beating: Background | None = None

    def watch(self, board: Board, probe: Callable[[], object], destination: str | None = None) -> None:
        """`probe` raises a StreamsError while the process cannot do its work."""
        self._board, self._probe, self._destination = board, probe, destination
        self._beating = Background("heartbeat", self._keep_beating)

    @property
    def trouble(self) -> str | None:
        stuck = self._trouble is None and time.monotonic() - self._probed > _STUCK_SECONDS
        return f"Its own check has had no answer for {_STUCK_SECONDS} seconds" if stuck else self._trouble

    def _keep_beating(self, stop: threading.Event) -> None:
        well, said = time.monotonic(), False
        while not stop.is_set():
            trouble = _trouble_with(self._probe)
            self._trouble = _trouble_with(partial(self._post, self._rates(), trouble)) or trouble
            self._probed = time.monotonic()
            well = well if self._trouble else self._probed
            if said != (self._probed - well > _SAY_AFTER_SECONDS):
                said = not said
                log.warning("%s.", f"Unhealthy: {self._trouble}" if said else "Healthy again")
            stop.wait(BEAT_SECONDS / 4 if self._trouble else BEAT_SECONDS)
        if self._trouble is None:
            with suppress(StreamsError, OSError):
                self._post({}, None)

    def _rates(self) -> dict[Stage, float]:
        self._totals.append((time.monotonic(), [meters.total(meters.RECORDS, stage) for stage in self._stages]))
        (then, before), (now, after) = self._totals[0], self._totals[-1]
        return {stage: (b - a) / max(now - then, 1) for stage, a, b in zip(self._stages, before, after, strict=True)}

    def _post(self, rates: dict[Stage, float], trouble: str | None) -> None:
        beat = Beat(
            member=self._name,
            at=time.time(),
            destination=self._destination,
            metrics_url=f"{self._server.url}/metrics",
            rates=rates,
            waiting={stage: int(meters.total(meters.WAITING, stage)) for stage in rates},
            held=meters.held_tables(),
            trouble=trouble,
        )
        self._board.post(beat)

    def close(self) -> None:
        if self._beating:
            self._beating.close(seconds=2)
        self._server.shutdown()
        self._server.server_close()


def _trouble_with(action: Callable[[], object]) -> str | None:
    try:
        action()
    except (StreamsError, OSError) as error:
        return str(error)
    return None


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, trouble: Callable[[], str | None]) -> None:
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise StreamsError(
                f"Metrics cannot be served at {host}:{port}: {error.strerror}. Check metricsHost and metricsPort"
            ) from None
        self.trouble = trouble
        self.url = f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/metrics":
            super().do_GET()
            return
        trouble = self.server.trouble()
        status, text = (404, "Try /health") if self.path != "/health" else (503, trouble) if trouble else (200, "ok")
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())
