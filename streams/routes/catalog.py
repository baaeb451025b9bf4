"""The routes of a work folder. Files are read afresh for each request, so edits need no restart."""

import fcntl
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streams.model.errors import RouteError
from streams.routes import documents, layers
from streams.routes.options import Route, ServiceOptions

_SUFFIXES = (".yml", ".yaml")


@dataclass(frozen=True)
class RouteFile:
    name: str
    path: Path
    # Empty for a route that is not saved yet.
    text: str
    route: Route
    settings: layers.Layer

    @property
    def version(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    @property
    def table(self) -> str:
        return self.route.table or self.name


class Catalog:
    def __init__(self, root: Path, flags: Mapping[str, Any]) -> None:
        self.root, self.configs, self.flags = root, root / "configs", flags
        self._built: dict[str, tuple[str, RouteFile]] = {}

    def defaults(self) -> Route:
        """The options in force where no route says otherwise."""
        return self.build("", "").route

    def names(self) -> list[str]:
        files = self.configs.iterdir() if self.configs.is_dir() else ()
        return sorted({path.stem for path in files if path.suffix in _SUFFIXES and not path.name.startswith(".")})

    def path_of(self, name: str) -> Path:
        if not re.fullmatch(r"[^/\\\0.][^/\\\0]{0,150}|", name):
            raise RouteError(f"{name!r} cannot be a route's name. Give the name of a file in configs/, without .yml")
        paths = [self.configs / f"{name}{suffix}" for suffix in _SUFFIXES]
        return next(filter(Path.exists, paths), paths[0])

    def get(self, name: str) -> RouteFile:
        """The route as saved, or as it would be with nothing saved. Raises RouteError with all its mistakes."""
        path = self.path_of(name)
        return self.build(name, documents.read_text(path) if path.exists() else "")

    def build(self, name: str, text: str) -> RouteFile:
        """The route that the text would give."""
        default = self.root / "default.yml"
        default_text = documents.read_text(default) if default.exists() else ""
        built_from, built = self._built.get(name, (None, None))
        if built and (built_from, built.text) == (default_text, text):
            return built
        path = self.path_of(name)
        settings = {
            **layers.from_environment(),
            **layers.from_text(default_text, str(default)),
            **layers.from_text(text, str(path)),
            **layers.from_flags(self.flags),
        }
        built = RouteFile(name, path, text, layers.validate(settings), settings)
        self._built[name] = default_text, built
        return built

    def flags_to_keep(self) -> dict[str, Any]:
        """The flags that belong in a newly inferred route, so that the next file loads without them."""
        kept = set(self.flags) - set(ServiceOptions.model_fields)
        return self.defaults().model_dump(include=kept)

    def save(self, draft: RouteFile) -> None:
        documents.write(draft.path, draft.text)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keeps other threads and processes from changing routes meanwhile."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / ".routes.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
