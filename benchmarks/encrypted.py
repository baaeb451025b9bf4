"""The case that loads a PGP-encrypted file."""

import json
from functools import partial
from pathlib import Path

from benchmarks.files import routed
from benchmarks.inputs import as_csv, orders
from benchmarks.timing import Timing, in_turn, report, timed
from tests.servers.gnupg import PASSPHRASE, sender
from tests.servers.vault import vault

ROWS = 1_000_000


def pgp(folder: Path) -> None:
    """A million rows encrypted by GnuPG, with the key in Vault, beside decrypting to a file and loading that"""
    work, path = routed(folder, as_csv(orders(ROWS)))
    with sender() as party, vault(folder) as server:
        (encrypted := path.with_suffix(".csv.pgp")).write_bytes(party.encrypt(path.read_bytes()))
        secret = server.put(privateKey=party.private_key("ours"), passphrase=PASSPHRASE)
        options = {**server.role(secret), "inputFileDecryptionSecretPath": secret}
        (work.folder / "default.yml").write_text(json.dumps(options))

        def by_hand() -> Timing:
            decrypting = timed(*party.command, "--yes", "--output", path, "--decrypt", encrypted)
            loading = work.load(path, rows=ROWS)
            return Timing(decrypting.seconds + loading.seconds, loading.megabytes)

        theirs, ours = in_turn(by_hand, partial(work.load, encrypted, rows=ROWS))
    report("gpg --decrypt to a file, then streams load", theirs, ROWS)
    report("streams load of the encrypted file", ours, ROWS, theirs)
