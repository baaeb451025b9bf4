"""Secrets as config files hold them: encrypted, or as a reference to a variable or to Vault.

A route's own secrets need nothing from here: the catalog makes them resolve themselves.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from streams.routes import documents, layers
from streams.routes.catalog import Catalog
from streams.routes.layers import SECRET_OPTIONS
from streams.routes.references import REFERENCE

__all__ = ["SECRET_OPTIONS", "encrypted", "guarded_settings", "holds_references", "revealed"]


def revealed(catalog: Catalog, secret: SecretStr) -> str:
    """Raises RouteError or VaultAwayError, without quoting the secret, if it cannot be had."""
    return catalog.keyring().bound(secret).get_secret_value()


def encrypted(catalog: Catalog, clear: str) -> str:
    """A value for any config file. The first one makes the key."""
    from cryptography.fernet import Fernet

    keyring = catalog.keyring()
    with catalog.locked("key"):
        if not keyring.key:
            documents.write(keyring.key_file, Fernet.generate_key().decode() + "\n", mode=0o600)
    return keyring.encrypted(clear)


def holds_references(text: str) -> bool:
    """Whether a route's text has a reference or an encrypted value in an option that would resolve it."""
    return any(map(_has_reference, guarded_settings(text).values()))


def guarded_settings(text: str) -> dict[str, Any]:
    """What a route's text sets of the secrets, and of the servers that secrets are sent to.

    Whoever can change these can have an inherited password sent to a server of their own.
    """
    guarded = SECRET_OPTIONS | layers.SERVER_OPTIONS
    settings = layers.from_text(text, "the route")
    return {layers.key_of(name): setting.value for name, setting in settings.items() if name in guarded}


def _has_reference(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_has_reference, value.values() if isinstance(value, Mapping) else value))
    return bool(REFERENCE.search(value.decode(errors="replace") if isinstance(value, bytes) else str(value)))
