"""A real Vault on loopback, which keeps everything in memory."""

import re
import uuid
from contextlib import contextmanager, suppress

import hvac
from requests import RequestException

from deploy.kafka.broker import free_port
from tests.harness import running, wait_for
from tests.servers.tools import program


class Vault:
    """Version 2 of the key-value engine is at secret/, and version 1 at old/."""

    def __init__(self, url, token, log):
        self.url, self.root, self._log = url, hvac.Client(url, token), log

    def is_ready(self):
        with suppress(RequestException, hvac.exceptions.VaultError):
            return self.root.secrets.kv.v2.create_or_update_secret("ready", {"ready": "yes"})

    @contextmanager
    def sealed(self):
        key = wait_for(lambda: re.search(r"Unseal Key: (\S+)", self._log.read_text()))[1]
        self.root.sys.seal()
        try:
            yield
        finally:
            self.root.sys.submit_unseal_key(key)
            wait_for(self.is_ready)

    def put(self, **fields):
        """Stores a new secret, and gives its path."""
        self.root.secrets.kv.v2.create_or_update_secret(name := uuid.uuid4().hex, fields)
        return f"secret/{name}"

    def role(self, *paths, logins=0):
        """The options of a new AppRole that may read only these secrets."""
        name, approle = uuid.uuid4().hex, self.root.auth.approle
        readable = {path.replace("secret/", "secret/data/"): {"capabilities": ["read"]} for path in paths}
        self.root.sys.create_or_update_policy(name, {"path": readable})
        approle.create_or_update_approle(name, token_policies=[name], secret_id_num_uses=logins)
        return {
            "vaultUrl": self.url,
            "vaultRoleId": approle.read_role_id(name)["data"]["role_id"],
            "vaultPassword": approle.generate_secret_id(name)["data"]["secret_id"],
        }


@contextmanager
def vault(folder):
    address, token = f"127.0.0.1:{free_port()}", uuid.uuid4().hex
    flags = ["-dev", "-dev-no-store-token", f"-dev-root-token-id={token}", f"-dev-listen-address={address}"]
    command, log = [program("vault"), "server", *flags], folder / "log"
    with log.open("w") as output, running(command, env={"HOME": str(folder)}, stdout=output, stderr=output):
        server = Vault(f"http://{address}", token, log)
        wait_for(server.is_ready)
        server.root.sys.enable_auth_method("approle")
        server.root.sys.enable_secrets_engine("kv", "old", options={"version": "1"})
        yield server
