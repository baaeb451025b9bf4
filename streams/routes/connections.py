"""Named connections to remote files and databases, kept in the work folder's connections.yml."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import unquote

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator

from streams.model.errors import RouteError
from streams.model.options import Options
from streams.routes import checking, documents, layers
from streams.routes.catalog import Catalog, RouteFile
from streams.routes.options import ServiceOptions
from streams.routes.options.sources import PASSWORD_IN_URL
from streams.routes.references import REFERENCE
from streams.routes.secrets import encrypted

Kind = Literal["s3", "azure", "hdfs", "sftp", "http", "local", "postgresql", "redshift", "mysql", "sqlite", "hive"]
# By the scheme of a connection's URL.
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("s3", "s3a"), "s3"),
    **dict.fromkeys(("wasb", "wasbs", "abfs", "abfss"), "azure"),
    **dict.fromkeys(("webhdfs", "swebhdfs"), "hdfs"),
    "sftp": "sftp",
    **dict.fromkeys(("http", "https"), "http"),
    "file": "local",
    **dict.fromkeys(("postgresql", "postgres"), "postgresql"),
    "redshift": "redshift",
    **dict.fromkeys(("mysql", "mariadb"), "mysql"),
    "sqlite": "sqlite",
    "hive": "hive",
}
DATABASES = ("postgresql", "redshift", "mysql", "sqlite", "hive")
SECRETS = ("password", "token")
NAME = r"[A-Za-z_][\w.-]{0,62}"
_USER_AND_PASSWORD = re.compile(r"(\w+://)([^/:@]*):([^/]*)@(.*)")
_NO_DEFAULTS = {*layers.SECRET_OPTIONS, *layers.SERVER_OPTIONS, *ServiceOptions.model_fields}
_NO_DEFAULTS |= {"source", "sql", "schedule", "columns", "detected"}


class Connection(Options):
    url: str = Field(description="Where it is, such as s3://bucket/folder, sftp://host/out or postgresql://host/shop.")
    description: str = Field("", description="What it is for.")
    user: str | None = Field(None, description="The user; for S3 the access key's id, and for Azure the account.")
    password: SecretStr | None = Field(
        None, description="The password; for S3 the secret key, for Azure the account key, or a key file's passphrase."
    )
    token: SecretStr | None = Field(
        None, description="An S3 session token, an Azure SAS, an HDFS delegation token or an HTTP bearer token."
    )
    anonymous: bool = Field(False, description="Send no credentials, as for a public bucket.")
    endpoint: str | None = Field(None, description="The server, for S3 or Azure elsewhere than in their own clouds.")
    region: str | None = Field(None, description="The region of an S3 bucket.")
    key_file: str | None = Field(None, description="A private key file for SFTP.")
    host_key: str | None = Field(None, description="An SFTP server's fingerprint, SHA256:..., if not in known_hosts.")
    timeout_seconds: float = Field(30, gt=0, description="How long to wait for the server to answer.")
    defaults: dict[str, Any] = Field({}, description="Route options for what is loaded from it, such as inferTypes.")

    @model_validator(mode="before")
    @classmethod
    def _with_password_apart(cls, given: Any) -> Any:
        """So that the URL can be shown."""
        if isinstance(given, Mapping) and (found := _USER_AND_PASSWORD.fullmatch(str(given.get("url")))):
            scheme, user, password, rest = found.groups()
            return {**given, "url": scheme + rest, "user": unquote(user), "password": unquote(password)}
        return given

    @field_validator("url")
    @classmethod
    def _known(cls, url: str) -> str:
        url = f"file://{url}" if url.startswith("/") else url
        scheme, mark, _ = url.partition("://")
        if not mark or scheme not in KINDS:
            raise ValueError(f"it must be a folder's full path, or start with one of {'://, '.join(KINDS)}://")
        if PASSWORD_IN_URL.match(url) or re.search(r"(?i)[?&](?:\w*(?:password|passwd|token|secret)|sig)=", url):
            raise ValueError("it holds a secret. Give that as password or token, or percent-encode it")
        return url

    @model_validator(mode="after")
    def _with_sound_defaults(self) -> Self:
        for name, setting in self._layer().items():
            if name in _NO_DEFAULTS:
                raise ValueError(f"{setting.source}: {layers.key_of(name)} cannot be a connection's default")
        try:
            layers.validate(self._layer(), checking.mistakes)
        except RouteError as error:
            raise ValueError(str(error)) from None
        return self

    def _layer(self) -> layers.Layer:
        written = layers.from_text(documents.dump(self.defaults) if self.defaults else "", "defaults")  # type: ignore[arg-type]
        return {name: layers.Setting(setting.value, "defaults") for name, setting in written.items()}

    @property
    def route_defaults(self) -> dict[str, Any]:
        """By the options' own names, as flags are."""
        return {name: setting.value for name, setting in self._layer().items()}

    @property
    def kind(self) -> Kind:
        return KINDS[self.url.partition("://")[0]]

    @property
    def is_database(self) -> bool:
        return self.kind in DATABASES

    def shown(self) -> dict[str, Any]:
        """Safe for any page: of a secret it only says that there is one."""
        public = self.model_dump(mode="json", exclude=set(SECRETS))
        return {"kind": self.kind, **public, "hasPassword": bool(self.password), "hasToken": bool(self.token)}


def parsed(given: object, place: str) -> Connection:
    try:
        return Connection.model_validate(given)
    except ValidationError as error:
        raise RouteError("\n".join(f"{place}: {_mistake(detail)}" for detail in error.errors())) from None


def _mistake(detail: Mapping[str, Any]) -> str:
    key = str(detail["loc"][0]) if detail["loc"] else ""
    if detail["type"] == "extra_forbidden":
        return (
            f"unknown key {key!r}.{layers.suggestion(key, (f.alias or '' for f in Connection.model_fields.values()))}"
        )
    return f"{key}{': ' * bool(key)}{detail['msg'].removeprefix('Value error, ')}"


class Connections:
    """The file is read afresh for each request. Raises RouteError for a mistake in it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.path = catalog, catalog.root / "connections.yml"

    def names(self) -> list[str]:
        return sorted(map(str, self._document()["connections"]))

    def get(self, name: str) -> Connection:
        return parsed(self._entry(self._document(), name), f"{self.path}, connection {name}")

    def search(self, text: str = "") -> dict[str, Connection]:
        """Those that have every word of the text in their name, kind, URL or description."""
        entries = sorted(self._document()["connections"].items(), key=str)
        every = {str(name): parsed(entry, f"{self.path}, connection {name}") for name, entry in entries}
        return {
            name: each
            for name, each in every.items()
            if all(word in f"{name} {each.kind} {each.url} {each.description}".lower() for word in text.lower().split())
        }

    def draft(self, name: str, changes: Mapping[str, Any]) -> Connection:
        """The connection as `save` would leave it, so that it can be tested first."""
        merged = {**(self._document()["connections"].get(name) or {}), **changes}
        return parsed({key: value for key, value in merged.items() if value not in (None, "")}, f"Connection {name}")

    def save(self, name: str, changes: Mapping[str, Any], new: bool = False) -> Connection:
        """`changes` are by camelCase key. A key that is left out stays as it is, and None or "" removes one.

        Secrets are stored encrypted, unless they are references.
        """
        if not re.fullmatch(NAME, name) or name in KINDS:
            raise RouteError(f"{name!r} cannot be a connection's name. Use letters, digits, _ and -, and no URL scheme")
        with self._catalog.locked("connections"):
            document = self._document()
            if new and name in document["connections"]:
                raise RouteError(f"There is a connection {name} already. Change it with `streams connections edit`")
            values = self.draft(name, changes).model_dump(exclude_defaults=True)
            values |= {key: self._protected(values[key].get_secret_value()) for key in SECRETS if key in values}
            entry = document["connections"].setdefault(name, {})
            for key in set(entry) - set(values):
                del entry[key]
            entry.update({key: value for key, value in values.items() if entry.get(key) != value})
            documents.write(self.path, documents.dump(document), mode=0o600)
        return self.get(name)

    def delete(self, name: str) -> None:
        with self._catalog.locked("connections"):
            document = self._document()
            self._entry(document, name)
            if routes := self.used_by(name):
                raise RouteError(f"Connection {name} is the source of route {', '.join(routes)}. Change that first")
            del document["connections"][name]
            documents.write(self.path, documents.dump(document), mode=0o600)

    def used_by(self, name: str) -> list[str]:
        sources = ((route, own_source(self._catalog, route) or "") for route in self._catalog.names())
        return [route for route, source in sources if source.partition(":")[0] == name]

    def _protected(self, secret: str) -> str:
        return secret if REFERENCE.fullmatch(secret) else encrypted(self._catalog, secret)

    def _entry(self, document: Any, name: str) -> object:
        if name not in (entries := document["connections"]):
            advice = layers.suggestion(name, map(str, entries)) or " Add it with `streams connections add`"
            raise RouteError(f"There is no connection {name!r}.{advice}")
        return entries[name]

    def _document(self) -> Any:
        document = documents.parse(documents.read_text(self.path), str(self.path))
        if document.setdefault("version", 1) != 1:
            raise RouteError(f"{self.path} was written by a later version of streams. Upgrade")
        document["connections"] = document.get("connections") or {}
        if set(document) != {"version", "connections"} or not isinstance(document["connections"], Mapping):
            raise RouteError(f"{self.path}: expected `connections:`, and under it each connection by its name")
        return document


def own_source(catalog: Catalog, route: str) -> str | None:
    """The source in the route's own file, whatever mistakes it has otherwise."""
    try:
        source = documents.parse(documents.read_text(catalog.path_of(route)), route).get("source")
    except RouteError:
        return None
    return str(source) if source else None


class WithDefaults(Catalog):
    """A catalog with options that rank between a route's own file and default.yml. An inferred route keeps them."""

    def __init__(self, catalog: Catalog, defaults: Mapping[str, Any]) -> None:
        super().__init__(catalog.root, {**defaults, **catalog.flags})
        self._given = catalog.flags
        self._by_text: dict[str, Catalog] = {}

    def build(self, name: str, text: str) -> RouteFile:
        if text not in self._by_text:
            own = layers.from_text(text, str(self.path_of(name))).keys() - self._given.keys()
            self._by_text[text] = Catalog(self.root, {key: v for key, v in self.flags.items() if key not in own})
        return self._by_text[text].build(name, text)
