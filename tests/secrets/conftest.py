import email.policy
import json
import ssl
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from deploy.kafka.broker import free_port
from tests.secrets.support import SMTP_PASSWORD
from tests.servers import gnupg
from tests.servers import vault as vault_server


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    with vault_server.vault(tmp_path_factory.mktemp("vault")) as server:
        yield server


@pytest.fixture(scope="session")
def sender():
    with gnupg.sender() as party:
        yield party


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A file with a key and its self-signed certificate, for 127.0.0.1 alone."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tests")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


class Inbox:
    def __init__(self):
        self.messages, self.logins, self.host = [], [], f"127.0.0.1:{free_port()}"

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login.login.decode())
        return AuthResult(success=login.password.decode() == SMTP_PASSWORD, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mail_server(certificate):
    """Starts one that speaks `starttls`, `tls` or `none`, and gives its inbox."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    kinds = {
        "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
        "none": {"auth_require_tls": False},
    }

    def start(security):
        inbox = Inbox()
        host, port = inbox.host.split(":")
        options = {"server_hostname": "tests", "ready_timeout": 60, "authenticator": inbox.authenticate}
        controller = Controller(inbox, host, int(port), **options, **kinds[security])
        controller.start()
        stack.callback(controller.stop)
        return inbox

    with ExitStack() as stack:
        yield start


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status == 204:
            self.server.logins.append(self.headers["Authorization"])
            self.server.posts.append(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook():
    """Answers with its `statuses` first, and then keeps what is posted."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.posts, server.logins, server.statuses = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook/t0ken-in-the-path"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
