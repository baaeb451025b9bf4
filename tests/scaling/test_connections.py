"""Kafka and ClickHouse as they are in production: behind TLS and logins, or several servers behind one address."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.admin import (
    AdminClient,
    ConfigResource,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from deploy.kafka.broker import cluster, free_port, on_loopback
from streams.model.errors import FileError
from streams.store import topology
from tests.harness import Streams, counts, numbered, wait_for
from tests.scaling.parts import clickhouse, exact, members, proxied

pytestmark = pytest.mark.xdist_group("connections")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """For 127.0.0.1, signed by itself. The file has its key too."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, address = datetime.now(UTC), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "test.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + signed.public_bytes(pem))
    path.with_name("ca.pem").write_bytes(signed.public_bytes(pem))
    return path


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with clickhouse(folder := tmp_path_factory.mktemp("clickhouse")):
        yield folder


@pytest.mark.kafka
def test_every_stage_works_over_tls_with_a_login_a_certificate_and_a_prefix(tmp_path, certificate):
    port, ca, jaas = free_port(), certificate.with_name("ca.pem"), "org.apache.kafka.common.security"
    settings = on_loopback([port])[port]
    secure = f"127.0.0.1:{free_port()}"
    settings["listeners"] += f",SECURE://{secure}"
    settings["listener.security.protocol.map"] += ",SECURE:SASL_SSL"
    settings |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": certificate}
    settings |= {"ssl.truststore.type": "PEM", "ssl.truststore.location": ca}
    own = {
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "plain.sasl.jaas.config": f'{jaas}.plain.PlainLoginModule required user_ann="plain secret";',
        "scram-sha-512.sasl.jaas.config": f"{jaas}.scram.ScramLoginModule required;",
    }
    with cluster({port: settings | {f"listener.name.secure.{key}": value for key, value in own.items()}}):
        admin = AdminClient({"bootstrap.servers": f"127.0.0.1:{port}"})
        _add_scram_user(admin, "bo", b"scram secret")
        tls = ["--kafka", secure, "--kafka-cert-file", certificate, "--kafka-prefix", "team.a"]
        plain = [*tls, "--kafka-ca-file", ca, "--kafka-user", "ann", "--kafka-password"]
        scram = [*tls, "--kafka-ca-file", ca, "--kafka-user", "bo", "--kafka-mechanism", "SCRAM-SHA-512"]
        tuned = ["--kafka-partitions", 3, "--kafka-settings", "compression.type=zstd"]
        service = Streams(tmp_path, *map(str, [*scram, "--kafka-password", "scram secret", *tuned]))
        streams = Streams(tmp_path, *map(str, [*plain, "plain secret"]))
        with service.serving("--processors", 1):
            wait_for(lambda: members(streams) == [1, 1, 1])
            assert counts(streams.load("a.csv", numbered(50))) == (50, 0, 0)
            assert streams.run("publish", "a", streams.file("more.csv", numbered(5, 50))).status == 0
            wait_for(lambda: exact(streams, "a") == 55)
            assert "name 54" in streams.run("tail", "rows.a").out
        for flags, said in (([*plain, "wrong secret"], "refused the login"), (tls, "not trusted")):
            run = Streams(tmp_path, *map(str, flags)).run("tail")
            assert (run.status, said in run.err, "secret" in run.err) == (1, True, False), run.err
        topics = {name: topic for name, topic in admin.list_topics(timeout=30).topics.items() if name[0] != "_"}
        assert {name.removeprefix("team.a.") for name in topics} == {
            "files",
            "live",
            "dead",
            "members",
            "rows.a",
            "lines.a",
        }
        assert len(topics["team.a.files"].partitions) == 3
        (described,) = admin.describe_configs([ConfigResource("topic", "team.a.files")]).values()
        assert described.result()["cleanup.policy"].source == 1, "it is set for the topic itself"


def _add_scram_user(admin, name, password):
    change = UserScramCredentialUpsertion(name, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), password)
    admin.alter_user_scram_credentials([change], request_timeout=60)[name].result()


@pytest.mark.parametrize("setting", ["acks=1", "enable.auto.commit=true", "sasl.password=x", "no.such.setting=1"])
def test_a_client_setting_that_would_break_delivery_is_refused(streams, setting):
    run = streams.run("tail", "--kafka", f"127.0.0.1:{free_port()}", "--kafka-settings", setting)
    assert (run.status, setting.partition("=")[0] in run.err) == (2, True)


def test_clickhouse_over_tls(tmp_path, certificate, database):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with proxied(database, tls=context) as proxy:
        flags = ["--db-url", f"https://{proxy.place}/streams", "--db-user", "streams", "--db-password", "secret"]
        assert "not trusted" in Streams(tmp_path, *flags).run("audit").err
        streams = Streams(tmp_path, *flags, "--db-ca-file", str(certificate.with_name("ca.pem")))
        assert counts(streams.load("a.csv", numbered(5))) == (5, 0, 0)


def test_several_servers_behind_one_address_are_refused(tmp_path, database):
    with clickhouse(tmp_path / "other"), proxied(database, tmp_path / "other") as proxy:
        streams = Streams(tmp_path, "--db-url", f"http://streams:secret@{proxy.place}/streams")
        run = streams.run("load", streams.file("b.csv", numbered(5)), "--db-one-server")
        assert (run.status, "Several ClickHouse servers" in run.err, proxy.inserts) == (2, True, 0)


def test_a_table_that_holds_its_rows_in_memory_is_refused(streams):
    streams.load("a.csv", numbered(2))
    streams.sql("CREATE TABLE b AS a ENGINE = Buffer(streams, a, 1, 10, 100, 1000, 10000, 100000, 1000000)")
    assert "is a Buffer" in streams.load("b.csv", numbered(3), "--table", "b", status=1)["reason"]


@pytest.mark.parametrize(
    ("engine", "allowed"),
    [
        ("ReplicatedMergeTree('/t', 'r1')", {"vouched": True}),
        ("SharedMergeTree('/t', 'r1')", {"vouched": True}),
        ("Distributed('cluster', 'db', 't')", {"at_least_once": True}),
    ],
)
def test_a_table_on_several_servers_needs_the_operator_s_word(engine, allowed):
    """The embedded engine cannot make these tables, which need Keeper or a cluster."""
    unset = {"vouched": False, "replacing": False, "at_least_once": False}
    topology.check_table("t", engine, **unset | allowed)
    for options in (unset, unset | allowed | {"replacing": True}):
        with pytest.raises(FileError):
            topology.check_table("t", engine, **options)
