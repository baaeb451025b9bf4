"""Files that GnuPG encrypted, opened with a key from Vault."""

import gzip
import io
import subprocess
import tarfile
import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl
import pytest

from streams.ingest import pgp
from streams.ingest.sources import open_sources
from streams.model import limits
from tests.harness import numbered, wait_for
from tests.secrets.support import set_defaults, traces
from tests.servers.gnupg import PASSPHRASE


@pytest.fixture(scope="module")
def opening(vault, sender):
    """The options that open what `sender` encrypts."""
    keys = {"privateKey": sender.private_key("ours"), "previous": sender.private_key("older")}
    path = vault.put(**keys, passphrase=PASSPHRASE)
    return {**vault.role(path), "inputFileDecryptionSecretPath": path}


def test_an_encrypted_file_loads_as_its_content_and_no_secret_is_kept(both_ways, sender, opening):
    flags = [word for key, value in opening.items() for word in (f"-{key}", value)]
    content = numbered(100_000)
    receipt = both_ways.load("orders_2027-03-01.csv.pgp", sender.encrypt(content), *flags, "--chunk-records", 40_000)
    assert (receipt["table"], receipt["loaded"]) == ("orders", 100_000)
    assert both_ways.query("SELECT uniqExact(id), max(name) FROM orders") == [[100_000, "name 99999"]]
    assert both_ways.load("orders_2027-03-02.csv", content)["status"] == "duplicate"
    seen = traces(both_ways)
    assert [secret for secret in (opening["vaultPassword"], "sésame", "PRIVATE KEY") if secret in seen] == []


def tar_of(name, content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_any_kind_of_message_and_of_content_loads(streams, sender, opening):
    set_defaults(streams, **opening)
    one = [numbered(1, first).encode() for first in range(9)]
    pl.DataFrame({"id": [6], "name": ["name 6"]}).write_parquet(parquet := io.BytesIO())
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("inner.csv.gpg", sender.encrypt(one[8]))
    files = {
        "armoured.csv.asc": b"\xef\xbb\xbf" + sender.encrypt(one[0], "--armor"),
        "named_as_plain.csv": sender.encrypt(one[1], to="older"),
        "signed.csv.pgp": sender.encrypt(one[2], "--sign", "--local-user", "theirs", "--recipient", "theirs"),
        "symmetric.csv.gpg": sender.gpg("--symmetric", data=one[3]),
        "packed.csv.gz.pgp": sender.encrypt(gzip.compress(one[4])),
        "archive.tar.pgp": sender.encrypt(tar_of("member.csv", one[5])),
        "seeking.parquet.pgp": sender.encrypt(parquet.getvalue()),
        "outside.csv.pgp.gz": gzip.compress(sender.encrypt(one[7], "--throw-keyids")),
        "several.zip": zipped.getvalue(),
    }
    streams.load_all(*(streams.file(name, content) for name, content in files.items()), "--route", "all")
    assert streams.rows("all") == [[number, f"name {number}"] for number in range(9)]


def test_preview_and_infer_decrypt_too(streams, sender, opening):
    set_defaults(streams, **opening)
    path = streams.file("orders.csv.pgp", sender.encrypt(numbered(1)))
    assert streams.run("preview", path, "--json").objects[0]["rows"] == [["0", "name 0"]]
    assert "name: name" in streams.run("infer", path).out


def test_a_file_that_is_not_genuine_leaves_no_rows(streams, sender, opening, monkeypatch):
    set_defaults(streams, **opening)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 4 << 20)
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 1)
    # Without compression, a changed bit changes two blocks and all the rest still reads well.
    whole = sender.encrypt(numbered(100_000), "--compress-level", "0")
    armoured = sender.encrypt(numbered(2), "--armor")
    files = {
        "tampered with": whole[:-500] + bytes([whole[-500] ^ 1]) + whole[-499:],
        "truncated": whole[:-10],
        "Get a new copy": armoured + armoured,
        "no integrity check": sender.encrypt(numbered(2), "--rfc2440", "--cipher-algo", "3DES", to="older"),
        "for another key": sender.encrypt(numbered(2), to="theirs"),
        "not encrypted": sender.gpg("--sign", "--armor", "--local-user", "ours", data=numbered(2)),
        "does not start as a PGP message": armoured.replace(b"BEGIN", b"BEGUN"),
        "more than the limit": sender.encrypt(b"0\n" * (4 << 20)),
    }
    paths = [streams.file(f"orders_{number}.csv.pgp", content) for number, content in enumerate(files.values())]
    for words, receipt in zip(files, streams.load_all(*paths, status=1), strict=True):
        assert (receipt["status"], receipt["read"], words in receipt["reason"]) == ("failed", 0, True), receipt
    assert streams.query("SELECT name FROM system.tables WHERE name LIKE 'orders%'") == []
    assert streams.names("configs") == []


def test_a_wrong_or_missing_secret_says_which(streams, vault, sender):
    key = sender.private_key("ours")
    secrets = {
        "passphrase in Vault is wrong": vault.put(privateKey=key, passphrase="hunter2"),
        "or missing": vault.put(privateKey=key),
        "cannot read the key": vault.put(privateKey=key[:90]),
        "neither an armoured private key": vault.put(privateKey="hunter2"),
        "that this role may read": "secret/none",
        "Say where its key is": "",
    }
    set_defaults(streams, **vault.role(*filter(None, secrets.values())))
    paths = []
    for letter, path in zip("abcdef", secrets.values(), strict=True):
        streams.route(letter, f"inputFileDecryptionSecretPath: '{path}'\n")
        paths.append(streams.file(f"{letter}.csv.pgp", sender.encrypt(numbered(2))))
    for words, receipt in zip(secrets, streams.load_all(*paths, status=1), strict=True):
        assert (words in receipt["reason"], "hunter2" in receipt["reason"]) == (True, False), receipt


def test_the_key_is_off_the_disk_while_a_file_is_read_and_no_agent_stays(sender, tmp_path_factory, monkeypatch):
    content, key = numbered(300_000).encode(), pgp.PrivateKey(sender.private_key("ours"), PASSPHRASE)
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path_factory.mktemp("t")))

    def agents():
        lines = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True).stdout
        return [line for line in lines.splitlines() if line.startswith("gpg-agent") and str(scratch) in line]

    with pgp.decrypted(io.BytesIO(sender.encrypt(content)), key) as clear:
        assert list(scratch.iterdir()) == []
        assert b"".join(iter(lambda: clear.read(1 << 20), b"")) == content
    wait_for(lambda: not agents())


def test_no_clear_byte_is_on_the_disk_even_from_an_archive(sender, tmp_path, tmp_path_factory, monkeypatch):
    content, key = numbered(200_000).encode(), pgp.PrivateKey(sender.private_key("ours"), PASSPHRASE)
    (path := tmp_path / "orders.tar.pgp").write_bytes(sender.encrypt(tar_of("orders.csv", content)))
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path_factory.mktemp("t")))
    with ExitStack() as stack:
        (source,) = open_sources(path, stack, decrypt=partial(pgp.decrypted, key=key))
        nameless = [link for link in Path("/proc/self/fd").iterdir() if link.resolve().is_relative_to(scratch)]
        on_disk = b"".join(file.read_bytes() for file in [*nameless, *filter(Path.is_file, scratch.rglob("*"))])
        assert len(on_disk) > len(content)
        assert b",name 1" not in on_disk
        assert stack.enter_context(source.content.open()).read() == content


def test_in_the_folder_an_encrypted_file_waits_for_vault_and_others_load(streams, vault, sender, opening, monkeypatch):
    monkeypatch.setattr("streams.routes.vault.RETRY_SECONDS", 0)
    set_defaults(streams, **opening | vault.role(opening["inputFileDecryptionSecretPath"]), settleSeconds=0)
    streams.drop("orders.csv.pgp", sender.encrypt(numbered(2)))
    streams.drop("plain.csv", numbered(2))
    with vault.sealed():
        assert "orders.csv.pgp waits" in streams.run("load").err
    assert (streams.names("incoming"), streams.names("archive")) == (["orders.csv.pgp"], ["plain.csv"])
    assert [receipt["loaded"] for receipt in streams.load_all()] == [2]
    assert b"name 0" not in (streams.work / "archive/orders.csv.pgp").read_bytes()
