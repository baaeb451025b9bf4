"""The key that opens a route's encrypted files."""

from streams.ingest import pgp
from streams.model.errors import FileError, RouteError
from streams.routes.catalog import Catalog
from streams.routes.options import Route


def decrypter(catalog: Catalog, route: Route) -> pgp.Decrypt:
    """Cheap: no key is fetched until a file is opened with it."""
    return lambda packed: pgp.decrypted(packed, private_key(catalog, route))


def private_key(catalog: Catalog, route: Route) -> pgp.PrivateKey:
    """Raises FileError, which is an outage too if Vault is away."""
    if not (path := route.input_file_decryption_secret_path):
        raise FileError(
            "it is PGP-encrypted. Say where its key is, with vaultUrl, vaultRoleId, vaultPassword "
            "and inputFileDecryptionSecretPath"
        )
    try:
        fields = catalog.keyring(route).from_vault(path)
    except RouteError as error:
        raise FileError(f"its key cannot be had: {error}") from None
    keys = [value for value in fields.values() if "BEGIN PGP PRIVATE KEY BLOCK" in str(value)]
    passphrase = str(fields.get("passphrase") or "")
    if not (keys or passphrase):
        raise FileError(f"Vault's secret {path} has neither an armoured private key nor a field passphrase")
    return pgp.PrivateKey("\n".join(map(str, keys)), passphrase)
