"""A work folder and its routes. Files are read afresh for each request, so edits need no restart."""

import fcntl
import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streams.model.errors import RouteError
from streams.routes import checking, documents, layers
from streams.routes.options import Route, ServiceOptions
from streams.routes.options.secrets import map_secrets
from streams.routes.references import Keyring

_SUFFIXES = (".yml", ".yaml")
# Flags that are secret or about one run, and so belong neither in a route that it infers nor in a plan.
_FOR_ONE_RUN = {
    *layers.SECRET_OPTIONS,
    *layers.SERVER_OPTIONS,
    *ServiceOptions.model_fields,
    *("generate_config_only", "generate_sql_file_only", "process_id", "allow_empty"),
}


@dataclass(frozen=True)
class RouteFile:
    name: str
    path: Path
    # Empty for a route that is not saved yet.
    text: str
    route: Route
    settings: layers.Layer
    # What flags and variables set otherwise than the files do. A replay needs it, and has neither.
    given: dict[str, Any]

    @property
    def version(self) -> str:
        return documents.version_of(self.text)

    @property
    def table(self) -> str:
        return self.route.table_prefix + (self.route.table or self.name)


@dataclass(frozen=True)
class Folders:
    data: Path
    incoming: Path
    archive: Path
    rejected: Path
    logs: Path


class Catalog:
    def __init__(self, root: Path, flags: Mapping[str, Any]) -> None:
        self.root, self.flags = root, flags
        self.configs, self.database = root / "configs", root / "database"
        self.routing, self.default_file = self.configs / "routing.cfg", root / "default.yml"
        self._built: dict[str, tuple[str, RouteFile]] = {}

    def defaults(self) -> Route:
        """The options in force where no route says otherwise."""
        return self.build("", "").route

    @property
    def folders(self) -> Folders:
        options = self.defaults()
        data = self.located(options, "data_dir") or self.root
        incoming = self.located(options, "incoming_folder_path_override") or data / "incoming"
        archive = self.located(options, "archive_folder_path_override") or data / "archive"
        return Folders(data, incoming, archive, data / "rejected", data / "logs")

    def located(self, options: Route, name: str) -> Path | None:
        """A relative path starts at the current folder if a flag gives it, and otherwise at the work folder."""
        given: str | None = getattr(options, name)
        return (Path() if name in self.flags else self.root) / Path(given).expanduser() if given else None

    def names(self) -> list[str]:
        files = self.configs.iterdir() if self.configs.is_dir() else ()
        return sorted({path.stem for path in files if path.suffix in _SUFFIXES and not path.name.startswith(".")})

    def forced(self) -> Path | None:
        """The route file that `useConfigFromPath` names."""
        options = self.defaults()
        if not (path := self.located(options, "use_config_from_path")):
            return None
        given = Path(options.use_config_from_path or "")
        places = [path, self.root / given, self.configs / given, self.configs / f"{given}.yml"]
        if found := next(filter(Path.is_file, places), None):
            return found
        raise RouteError(f"useConfigFromPath: there is no route file {path}")

    def path_of(self, name: str) -> Path:
        if not re.fullmatch(r"[^/\\\0.][^/\\\0]{0,150}|", name):
            raise RouteError(f"{name!r} cannot be a route's name. Give the name of a file in configs/, without .yml")
        if name and (forced := self.forced()) and forced.stem == name:
            return forced
        paths = [self.configs / f"{name}{suffix}" for suffix in _SUFFIXES]
        return next(filter(Path.exists, paths), paths[0])

    def get(self, name: str) -> RouteFile:
        """The route as saved, or as it would be with nothing saved. Raises RouteError with all its mistakes."""
        return self.build(name, documents.read_text(self.path_of(name)))

    def build(self, name: str, text: str) -> RouteFile:
        """The route that the text would give."""
        default_text = documents.read_text(self.default_file)
        built_from, built = self._built.get(name, (None, None))
        if built and (built_from, built.text) == (default_text, text):
            return built
        path = self.path_of(name)
        saved = layers.from_text(default_text, str(self.default_file)) | layers.from_text(text, str(path))
        settings = layers.expanded(layers.from_environment() | saved | layers.from_flags(self.flags))
        route = self._with_bound_secrets(layers.validate(settings, checking.mistakes), settings, path, bool(text))
        unsaved = {key for key, setting in settings.items() if setting.line is None} - _FOR_ONE_RUN
        with suppress(ValidationError):
            overruled = Route.model_validate({key: saved[key].value for key in unsaved & saved.keys()})
            unsaved -= {key for key in saved if key in unsaved and getattr(overruled, key) == getattr(route, key)}
        given = route.model_dump(mode="json", by_alias=False, include=unsaved, exclude_unset=True)
        built = RouteFile(name, path, text, route, settings, given)
        self._built[name] = default_text, built
        return built

    def _with_bound_secrets(self, route: Route, settings: layers.Layer, path: Path, has_text: bool) -> Route:
        """What a route inherits is resolved as default.yml says, even if the route has a Vault role of its own."""
        bound = {}
        for name in settings.keys() & layers.SECRET_OPTIONS - {"vault_role_id", "vault_password"}:
            keyring = self.keyring(None if has_text and settings[name].source != str(path) else route)
            place = f"{settings[name].place()}: {layers.key_of(name)}"
            bound[name] = map_secrets(getattr(route, name), partial(keyring.bound, place=place))
        return route.model_copy(update=bound)

    def keyring(self, route: Route | None = None) -> Keyring:
        route = route or self.defaults()
        key_file = self.located(route, "encryption_key_file") or self.root / "encryption.key"
        return Keyring(key_file, route.vault_url, route.vault_role_id, route.vault_password)

    def flags_to_keep(self) -> dict[str, Any]:
        """The flags that belong in a newly inferred route, so that the next file loads without them."""
        return self.defaults().model_dump(include=set(self.flags) - _FOR_ONE_RUN, exclude_unset=True)

    def save(self, draft: RouteFile) -> None:
        if draft.text != documents.read_text(draft.path):
            documents.write(draft.path, draft.text)

    def secret(self, create: bool = False) -> str | None:
        """The key of obfuscated columns."""
        if given := self.defaults().obfuscation_key:
            return given.get_secret_value()
        path = self.root / "secret.key"
        if create and not path.exists():
            with self.locked("key"):
                if not path.exists():
                    documents.write(path, secrets.token_hex(32) + "\n", mode=0o600)
        return documents.read_text(path).strip() or None

    @contextmanager
    def locked(self, subject: str, wait: bool = True) -> Iterator[None]:
        """Keeps out the threads and processes that share this work folder. Raises BlockingIOError, or waits."""
        (folder := self.root / ".locks").mkdir(parents=True, exist_ok=True)
        with (folder / hashlib.sha256(subject.encode()).hexdigest()[:16]).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield
