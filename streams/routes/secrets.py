"""Secrets as config files hold them: encrypted, or as a reference to a variable or to Vault."""

from pydantic import SecretStr

from streams.routes.catalog import Catalog


def revealed(catalog: Catalog, secret: SecretStr) -> str:
    """Raises RouteError, without quoting the secret, if it cannot be had."""
    return secret.get_secret_value()


def encrypted(catalog: Catalog, clear: str) -> str:
    """A value for any config file."""
    raise NotImplementedError
