"""The key of routes that obfuscate."""

from streams.model.errors import FileError
from streams.model.plan import Plan
from streams.routes.catalog import Catalog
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
