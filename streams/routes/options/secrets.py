"""Options for secrets and encrypted files."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, SecretStr, SerializerFunctionWrapHandler, field_serializer

from streams.model.options import Options


def map_secrets(value: Any, change: Callable[[SecretStr], SecretStr]) -> Any:
    """An option's value with each secret in it changed."""
    if isinstance(value, dict):
        return {key: map_secrets(item, change) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map_secrets(item, change) for item in value)
    return change(value) if isinstance(value, SecretStr) else value


class SecretOptions(Options):
    """Secrets and encrypted files"""

    encryption_key_file: str | None = Field(
        None, description="The file with the key of encrypted values. By default, the work folder's encryption.key."
    )
    vault_url: str | None = Field(None, description="Vault's address, such as https://vault.example.com:8200.")
    vault_role_id: SecretStr | None = Field(None, description="The role ID of the AppRole that logs in to Vault.")
    vault_password: SecretStr | None = Field(None, description="That AppRole's secret ID.")
    input_file_decryption_secret_path: str | None = Field(
        None, description="The secret in Vault with the private key and passphrase of PGP-encrypted files."
    )

    @field_serializer("*", mode="wrap", when_used="json")
    def _as_stars(self, value: Any, dump: SerializerFunctionWrapHandler) -> Any:
        """Pydantic would fetch each secret only to hide it."""
        return dump(map_secrets(value, lambda secret: SecretStr(str(secret))))
