"""The key that opens a route's encrypted files."""

from streams.ingest.pgp import Decrypt
from streams.routes.catalog import Catalog
from streams.routes.options import Route


def decrypter(catalog: Catalog, route: Route) -> Decrypt:
    """Cheap: no key is fetched until a file is opened with it."""
    raise NotImplementedError
