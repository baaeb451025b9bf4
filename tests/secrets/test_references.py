"""Encrypted values, variables and Vault in place of secrets."""

import io
import stat
from urllib.parse import urlsplit

import pytest
from pydantic import SecretStr

from deploy.kafka.broker import free_port
from streams.model.errors import RouteError
from streams.routes import vault as vault_client
from streams.routes.catalog import Catalog
from streams.routes.layers import SECRET_OPTIONS, SERVER_OPTIONS, key_of
from streams.routes.secrets import revealed
from streams.web.access.powers import beyond
from tests.harness import KEY, Streams, numbered
from tests.secrets.support import as_yaml, encrypt, set_defaults, traces


def value_of(streams, written):
    return revealed(Catalog(streams.work, {}), SecretStr(written))


def test_a_server_takes_its_password_in_each_form_and_nothing_keeps_it(streams, vault, db_url, monkeypatch):
    parts = urlsplit(db_url)
    password, bare = parts.password, parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    monkeypatch.setenv("DB_PASSWORD", password)
    monkeypatch.setenv("DB_USER", parts.username)
    path = vault.put(password=password)
    # One login is all that this role gets, and its own secret is encrypted.
    role = vault.role(path, logins=1)
    secret_id, role["vaultPassword"] = role["vaultPassword"], encrypt(streams, role["vaultPassword"])
    set_defaults(streams, **role, dbUrl=bare, dbUser="${DB_USER}", dbPassword=f"${{vault:{path}#password}}")
    encrypted = encrypt(streams, password)
    streams.route("encrypted", f"dbPassword: {encrypted}\n")
    streams.route("inside", f"dbUrl: {db_url.replace(password, '${DB_PASSWORD}')}\ndbPassword: ''\n")

    for name in ("encrypted", "inside", "inherited"):
        assert streams.load(f"{name}.csv", numbered(2), "--debug", "--no-logs-ephemeral")["loaded"] == 2
    flags = ["--db-password", password, "--smtp-password", password, "--notification-webhook", ""]
    streams.load("flagged.csv", numbered(2), *flags, "--notify-on", "failure")

    assert not (streams.work / "database").exists()
    assert f"dbPassword: {encrypted}\n" in (streams.work / "configs/encrypted.yml").read_text()
    assert "columns:" in (streams.work / "configs/encrypted.yml").read_text()
    assert "${DB_PASSWORD}" in (streams.work / "configs/inside.yml").read_text()
    assert "assword" not in (streams.work / "configs/flagged.yml").read_text()
    seen = traces(streams)
    assert "flagged.csv" in seen
    assert [secret for secret in (password, secret_id, role["vaultRoleId"]) if secret in seen] == []


def test_the_obfuscation_key_can_come_from_vault(both_ways, vault, tmp_path):
    path = vault.put(key=KEY)
    set_defaults(both_ways, **vault.role(path), obfuscationKey=f"${{vault:{path}#key}}")
    both_ways.load("people.csv", numbered(2), "--obfuscate-columns", "name")
    plain = Streams(tmp_path / "plain")
    plain.load("people.csv", numbered(2), "--obfuscate-columns", "name", "--obfuscation-key", KEY)
    assert both_ways.rows("people") == plain.rows("people")
    assert KEY not in traces(both_ways)


@pytest.mark.parametrize(
    ("words", "typed"),
    [(["encrypt"], "-p4ss ${w0rd}é\n"), (["-encrypt", "-p4ss ${w0rd}é"], ""), (["-encrypt=-p4ss ${w0rd}é"], "")],
)
def test_encrypt_makes_a_private_key_and_prints_only_the_value(streams, monkeypatch, words, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    run = streams.run(*words)
    assert "p4ss" not in run.out + run.err
    assert "Back it up" in run.err
    assert stat.S_IMODE((streams.work / "encryption.key").stat().st_mode) == 0o600
    assert encrypt(streams, "-p4ss ${w0rd}é") != run.out.strip()
    assert value_of(streams, run.out.removesuffix("\n")) == "-p4ss ${w0rd}é"


def test_the_key_can_be_kept_elsewhere(streams, monkeypatch, tmp_path):
    set_defaults(streams, encryptionKeyFile=str(tmp_path / "kept"))
    value = encrypt(streams, "hunter2")
    set_defaults(streams)
    with pytest.raises(RouteError, match="there is no key in"):
        value_of(streams, value)
    monkeypatch.setenv("STREAMS_ENCRYPTION_KEY", (tmp_path / "kept").read_text())
    assert value_of(streams, value) == value_of(streams, encrypt(streams, "hunter2")) == "hunter2"
    assert not (streams.work / "encryption.key").exists()


def test_a_wrong_reference_is_named_with_its_place(streams, vault, tmp_path):
    path, forbidden = vault.put(password="hunter2"), vault.put(password="hunter2")
    role, own = vault.role(path), encrypt(streams, "hunter2")
    for options, words in [
        ({"dbUrl": encrypt(Streams(tmp_path / "other"), "hunter2")}, "another key"),
        ({"dbUrl": own[:-9]}, "it is damaged"),
        ({"dbUrl": own.replace("v1", "v2", 1)}, "a later version"),
        ({"dbUrl": "http://me:hunter2@${NO_SUCH_HOST}"}, "the variable NO_SUCH_HOST is not set"),
        ({"dbUrl": "${hunter2!}"}, "Write $${"),
        ({"dbUser": own}, "not a secret option"),
        ({"dbUrl": f"${{vault:{path}#password}}"}, "needs vaultUrl"),
        ({"dbUrl": f"${{vault:{path}}}", **role}, "#password"),
        ({"dbUrl": f"${{vault:{path}#other}}", **role}, "no text in a field 'other'"),
        ({"dbUrl": f"${{vault:{forbidden}#password}}", **role}, "that this role may read"),
        ({"dbUrl": f"${{vault:{path}#password}}", **role, "vaultPassword": "hunter2"}, "refused the login"),
        ({"dbUrl": f"${{vault:{path}#a}}", **role, "vaultPassword": f"${{vault:{path}#a}}"}, "none of them from"),
        ({"dbUrl": f"${{vault:{path}#a}}", **role, "vaultUrl": "127.0.0.1"}, "not an address"),
    ]:
        set_defaults(streams, **options)
        run = streams.run("query", "SELECT 1")
        assert (run.status, words in run.err) == (2, True), run.err
        assert f"default.yml, line 1: {next(iter(options))}: " in run.err
        assert "hunter2" not in run.err


def test_both_engines_and_both_spellings_of_a_path_are_read(streams, vault):
    path = vault.put(pin=1234)
    vault.root.secrets.kv.v1.create_or_update_secret("db", {"password": "${not again}"}, mount_point="old")
    set_defaults(streams, **vault.role(path, "old/db", logins=1))
    in_policy = path.replace("secret/", "secret/data/")
    written = f"${{vault:{path}#pin}} ${{vault:/{in_policy}#pin}} ${{vault:old/db#password}} $${{HOME}} $5"
    assert value_of(streams, written) == "1234 1234 ${not again} ${HOME} $5"


def test_a_routes_own_role_reads_only_what_the_route_names(streams, vault):
    usual, own = vault.put(password="usual"), vault.put(password="own")
    set_defaults(streams, **vault.role(usual), dbPassword=f"${{vault:{usual}#password}}")
    streams.route("orders", as_yaml({**vault.role(own), "smtpPassword": f"${{vault:{own}#password}}"}))
    route = Catalog(streams.work, {}).get("orders").route
    assert (route.db_password.get_secret_value(), route.smtp_password.get_secret_value()) == ("usual", "own")


def test_a_running_process_follows_changes_and_outlasts_its_token_and_a_sealed_vault(streams, vault, monkeypatch):
    monkeypatch.setattr(vault_client, "FRESH_SECONDS", 0)
    path = vault.put(password="first")
    set_defaults(streams, **vault.role(path))
    assert value_of(streams, f"${{vault:{path}#password}}") == "first"
    vault.root.secrets.kv.v2.create_or_update_secret(path.removeprefix("secret/"), {"password": "second"})
    vault.root.sys.revoke_prefix("auth/approle")
    assert value_of(streams, f"${{vault:{path}#password}}") == "second"
    with vault.sealed():
        assert value_of(streams, f"${{vault:{path}#password}}") == "second"


def test_an_unreachable_vault_stops_only_what_needs_it(streams):
    away = {"vaultUrl": f"http://127.0.0.1:{free_port()}", "vaultRoleId": "role", "vaultPassword": "hunter2"}
    set_defaults(streams, **away, obfuscationKey="${vault:secret/a#key}", smtpPassword="${vault:secret/a#mail}")
    streams.route("elsewhere", "dbUrl: ${vault:secret/a#url}\n")
    streams.route("people", "obfuscateColumns: name\n")
    files = [streams.file(f"{name}.csv", numbered(2)) for name in ("elsewhere", "people", "orders")]
    receipts = streams.load_all(*files, status=1)
    assert [receipt["status"] for receipt in receipts] == ["failed", "failed", "done"]
    assert all("cannot be reached" in receipt["reason"] for receipt in receipts[:2])
    assert "hunter2" not in traces(streams)


@pytest.mark.parametrize(
    "text",
    [
        "dbPassword: enc:v1:abc",
        "dbPassword:${A}",
        'db_user: "\\x24{A}"',
        "detected: &base {smtpUser: '${A}'}\n<<: *base",
    ],
)
def test_only_an_administrator_may_write_a_reference_however_it_is_spelled(text):
    assert beyond("", text)


def test_only_an_administrator_may_set_a_secret_or_say_where_one_is_sent():
    keys = sorted(map(key_of, SECRET_OPTIONS | SERVER_OPTIONS))
    assert beyond("", as_yaml(dict.fromkeys(keys, "theirs"))) == keys
