"""A source as people write it, resolved to a connection and a path or table within that."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, unquote

from pydantic import SecretStr

from streams.model.errors import FileError, OutageError, RouteError, StreamsError
from streams.routes import secrets
from streams.routes.catalog import Catalog
from streams.routes.connections import DATABASES, KINDS, Connection, Connections, parsed
from streams.routes.options import Route

# What each kind imports. The extra that installs it has the kind's name.
_NEEDS = {
    "azure": ("adlfs",),
    "hdfs": ("requests",),
    "sftp": ("paramiko",),
    "http": ("aiohttp",),
    "postgresql": ("sqlalchemy", "psycopg"),
    "redshift": ("sqlalchemy", "sqlalchemy_redshift", "psycopg2"),
    "mysql": ("sqlalchemy", "pymysql"),
    "sqlite": ("sqlalchemy",),
    "hive": ("sqlalchemy", "pyhive"),
}
_REFUSED = re.compile(
    r"(?i)access.?denied|permission denied|authentication.?failed|failed to authenticate|authorization\w*(?:fail|mis)"
    r"|signature.?does.?not.?match|bad authentication|invalid.?access.?key|^40[13]\b"
)
_URL = re.compile(r"(\w+)://([^/]*)/?(.*)", re.DOTALL)


class AwayError(FileError, OutageError):
    """The source's server did not answer, or broke off. It fails a file only once trying again has not helped."""


class MissingError(FileError):
    """The server has nothing of that name."""


@dataclass(frozen=True)
class Place:
    catalog: Catalog
    connection: Connection
    # What an address within the connection starts with: lake:, or s3://bucket/.
    prefix: str
    # A pattern below the connection's URL, or a table.
    path: str
    # An HTTP address's query, which may hold a secret.
    query: str = field(default="", repr=False)
    _revealed: set[str] = field(default_factory=set, repr=False)

    @property
    def address(self) -> str:
        return self.prefix + self.path

    @property
    def user(self) -> str | None:
        """Like a password, it may be a reference."""
        return self.connection.user and secrets.revealed(self.catalog, SecretStr(self.connection.user))

    def secret(self, name: str) -> str | None:
        """The connection's password or token. From now on `explaining` keeps it out of messages."""
        stored = getattr(self.connection, name)
        clear = secrets.revealed(self.catalog, stored) if stored else None
        self._revealed.update([clear, quote(clear, safe="")] if clear else ())
        return clear

    def check_installed(self) -> None:
        kind = self.connection.kind
        if not all(map(find_spec, _NEEDS.get(kind, ()))):
            raise FileError(f"the {kind} connector is not installed. In the project's folder: pip install '.[{kind}]'")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Whatever a client library raises becomes a FileError with a remedy, and without a secret."""
        try:
            yield
        except StreamsError:
            raise
        except Exception as error:
            raise self._explained(error) from None

    def _explained(self, error: Any) -> FileError:
        # Wrappers hide the reason: fsspec calls any HTTP failure a missing file, and SQLAlchemy appends the statement.
        if isinstance(error, FileNotFoundError) and self.connection.kind == "http":
            error = error.__cause__ or error
        error = getattr(error, "orig", None) or error
        reason = re.sub(r"(https?://[^\s?']*)\?[^\s']*", r"\1", " ".join(str(error).split()))
        for secret in filter(None, [*self._revealed, self.query]):
            reason = reason.replace(secret, "***")
        reason, url = reason[:400].rstrip(".") or type(error).__name__, self.connection.url
        if "NO_SUCH_BUCKET" in reason:
            return FileError(f"the bucket of {url} was not found. Check its name")
        if isinstance(error, FileNotFoundError | NotADirectoryError) or getattr(error, "status", None) == 404:
            return MissingError(f"it was not found at {url}. Check the path")
        if isinstance(error, PermissionError) or _REFUSED.search(reason):
            return FileError(f"{url} refused access ({reason}). Check the connection's credentials and rights")
        if self.connection.is_database:
            return FileError(f"reading from {url} failed ({reason}). Nothing of it was loaded")
        return AwayError(f"{url} could not be read ({reason}). Check the server, and run it again")


def is_source(catalog: Catalog, text: str) -> bool:
    """Whether a command's argument is a URL or starts with a connection's name."""
    return bool(_URL.match(text)) or (":" in text and text.partition(":")[0] in Connections(catalog).names())


def resolve(catalog: Catalog, source: str) -> Place:
    """A URL uses the saved connection that it lies within, if there is one. Raises RouteError."""
    source = f"file://{source}" if source.startswith("/") else source
    if not (url := _URL.fullmatch(source)):
        name, _, path = source.partition(":")
        return within(catalog, name, Connections(catalog).get(name), path)
    scheme, authority, path = url.groups()
    kind, query = KINDS.get(scheme), ""
    if kind in DATABASES:
        location, _, path = source.partition("#")
        connection = parsed({"url": location}, "The source")
        prefix = f"{connection.url}#"
    else:
        connection = parsed({"url": f"{scheme}://{authority}/"}, "The source")
        prefix = connection.url
    if kind == "http":
        path, _, query = path.partition("?")
        path = unquote(path)
    whole = connection.url + ("/" if kind in DATABASES else path)
    saved = [each for each in Connections(catalog).search().values() if whole.startswith(each.url.rstrip("/") + "/")]
    if saved and not connection.password:
        connection = max(saved, key=lambda each: len(each.url))
        if kind not in DATABASES:
            prefix = connection.url.removesuffix("/") + "/"
            path = whole.removeprefix(prefix)
    return Place(catalog, connection, prefix, checked(path) if saved else path, query)


def is_own_source(place: Place, route: Route) -> bool:
    """A route may be asked to load something else. Its SQL does not go along."""
    return not route.source or resolve(place.catalog, route.source).address == place.address


def within(catalog: Catalog, name: str, connection: Connection, path: str = "") -> Place:
    return Place(catalog, connection, f"{name}:", path if connection.is_database else checked(path.lstrip("/")))


def checked(path: str) -> str:
    if ".." in path.split("/") or posixpath.isabs(path):
        raise RouteError(f"{path} leads out of its connection's folder. Write the path without ..")
    return path
