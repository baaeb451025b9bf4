"""The service log: its level, its format and its file."""

import json
import logging
import re
from datetime import UTC, datetime

from streams.cli.display import printable
from streams.routes.catalog import Catalog

_TEXT = "%d{yyyy-MM-dd HH:mm:ss}Z %-5level %msg"
_CONVERSION = re.compile(r"%(-?\d+)?(?:\.-?\d+)?(date|thread|level|logger|message|msg|le|lo|[dtpcmn%])(?:\{([^}]*)\})?")
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "XXX": "Z",
    "Z": "+0000",
}


class _Formatter(logging.Formatter):
    """Times are in UTC."""

    def __init__(self, pattern: str) -> None:
        super().__init__()
        self._pattern = pattern

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        message = super().format(record)
        level = record.levelname.removesuffix("ING")
        if self._pattern == "json":
            fields = {"time": moment.isoformat(), "level": level, "logger": record.name, "thread": record.threadName}
            return json.dumps({**fields, "message": message}, ensure_ascii=False)
        texts = {
            **dict.fromkeys(["thread", "t"], record.threadName),
            **dict.fromkeys(["level", "le", "p"], level),
            **dict.fromkeys(["logger", "lo", "c"], record.name),
            # Indented, a file name with a line break in it cannot pass for an entry of its own.
            **dict.fromkeys(["message", "msg", "m"], printable(message).replace("\n", "\n  ")),
            "n": "\n",
            "%": "%",
        }

        def converted(match: re.Match[str]) -> str:
            text = texts.get(match[2]) or (_date(moment, match[3]) if match[2] in ("d", "date") else "")
            width = int(match[1] or 0)
            return text.ljust(-width).rjust(width)

        return _CONVERSION.sub(converted, self._pattern).removesuffix("\n")


def _date(moment: datetime, pattern: str | None) -> str:
    fields = {**_DATE_FIELDS, "SSS": f"{moment.microsecond // 1000:03}"}
    java = "yyyy-MM-dd HH:mm:ss,SSS" if pattern in (None, "ISO8601") else pattern or ""
    return re.sub(f"'([^']*)'|{'|'.join(fields)}", lambda m: m[1] or moment.strftime(fields.get(m[0], "'")), java)


def configure(catalog: Catalog, service: bool) -> None:
    """A service logs what it does, with the time. A command logs only trouble, and plainly."""
    options = catalog.defaults()
    name = "debug" if options.debug or options.logs_level == "trace" else options.logs_level
    level = logging.getLevelNamesMapping()[(name or ("info" if service else "warning")).upper()]
    pattern = options.logs_format or ""
    pattern = {"json": "json", "text": _TEXT}.get(pattern.lower(), pattern)
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    handlers[0].setFormatter(_Formatter(pattern or (_TEXT if service else "%msg")))
    if not options.logs_ephemeral:
        catalog.folders.logs.mkdir(parents=True, exist_ok=True)
        from logging.handlers import WatchedFileHandler

        handlers.append(WatchedFileHandler(catalog.folders.logs / "streams.log", encoding="utf-8"))
        handlers[1].setFormatter(_Formatter(pattern or _TEXT))
    # Libraries stay quiet at any level: what they log at debug includes users' data and passwords.
    logging.basicConfig(level=logging.ERROR, handlers=handlers, force=True)
    logging.getLogger("streams").setLevel(level)
