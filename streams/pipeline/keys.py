"""The key of routes that obfuscate, and whether a file's other secrets can be had."""

from contextlib import suppress
from pathlib import Path

from streams.ingest import pgp
from streams.model.errors import FileError
from streams.model.plan import Plan
from streams.routes.catalog import Catalog
from streams.routes.options import Route
from streams.values.secrecy import Key


def key_of(catalog: Catalog, create: bool = False) -> Key | None:
    secret = catalog.secret(create)
    return Key(secret) if secret else None


def key_for(catalog: Catalog, plan: Plan) -> Key | None:
    """The key that the plan was made with, if it has one."""
    key = key_of(catalog) if plan.key_id else None
    if plan.key_id != (key and key.id):
        raise FileError(f"{plan.file} was loaded under another obfuscation key. Set obfuscationKey to that one")
    return key


def check_connection(route: Route) -> None:
    """Raises RouteError or VaultAwayError if the secrets of the route's database cannot be had."""
    for secret in filter(None, [route.db_url, route.db_url and route.db_password]):
        secret.get_secret_value()


def check_vault(catalog: Catalog, route: Route, path: Path) -> None:
    """Raises RouteError or VaultAwayError if the file had better wait, for want of a secret."""
    check_connection(route)
    if route.obfuscates:
        catalog.secret()
    if route.input_file_decryption_secret_path and _is_encrypted(path):
        catalog.keyring(route).from_vault(route.input_file_decryption_secret_path)


def _is_encrypted(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return pgp.is_encrypted(stream.read(512))
    return False
