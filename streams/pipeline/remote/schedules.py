"""Runs each route that has a source when it is due."""

import threading

from streams.pipeline.session import Sessions


def run_schedules(sessions: Sessions, stop: threading.Event) -> None:
    stop.wait()
