"""Email through a real SMTP server, and webhooks."""

from base64 import b64encode

import pytest

from deploy.kafka.broker import free_port
from streams.pipeline.notifications import digest, mail
from tests.harness import numbered, wait_for
from tests.secrets.support import SMTP_PASSWORD, as_yaml, encrypt, set_defaults, traces

TYPED = "columns: [{name: id, type: Int32}, {name: name, type: String}]\n"


def load_by_routes(streams, routes):
    """Loads a file by each route in one command, and gives its standard error."""
    for name, options in routes.items():
        streams.route(name, as_yaml({"table": "orders", **options}) + TYPED)
    run = streams.run("load", *(streams.file(f"{name}.csv", f"id,name\n1,{name}\n") for name in routes), "--json")
    assert (run.status, [receipt["loaded"] for receipt in run.objects]) == (0, [1] * len(routes))
    return run.err


def test_a_burst_is_one_digest_with_receipts_and_causes(both_ways, mail_server, certificate, webhook):
    streams, inbox = both_ways, mail_server("starttls")
    set_defaults(
        streams,
        notificationEmail="ops@example.com, data@example.com",
        notificationWebhook=webhook.url.replace("//", "//me:p%40ss@"),
        smtpHost=inbox.host,
        smtpUser="loader@example.com",
        smtpPassword=encrypt(streams, SMTP_PASSWORD),
        smtpCaFile=str(certificate),
        digestSeconds=600,
    )
    streams.route("orders", TYPED)
    files = {"good": numbered(3), "mixed": "id,name\n7,a\n8\nx,b\ny,c\n", "bad": b"\x1f\x8bcut", "again": numbered(3)}
    paths = [streams.file(f"{name}.csv", content) for name, content in files.items()]
    good, mixed, bad, _ = streams.load_all(*paths, "--route", "orders", status=1)

    (message,), (post,) = inbox.messages, webhook.posts
    assert message["Subject"] == "streams: 3 files, 1 failed, 1 loaded with rejects, 1 loaded" == post["text"]
    assert (message["From"], message["To"]) == ("loader@example.com", "ops@example.com, data@example.com")
    text = message.get_content()
    assert "read 7 = loaded 4 + rejected 3 + skipped 0" in text
    assert f"bad.csv: failed: {bad['reason']}" in text
    assert f"load {mixed['load']}, route orders, table orders, read 4, loaded 1, rejected 3" in text
    assert "first at line 4, column id: 'x'" in text
    assert [load["receipt"] for load in post["loads"]] == [bad, mixed, good]
    assert [(cause["count"], cause["line"]) for cause in post["loads"][1]["causes"]] == [(2, 4), (1, 3)]
    assert (post["event"], webhook.logins) == ("failure", [f"Basic {b64encode(b'me:p@ss').decode()}"])
    seen = traces(streams) + text + str(post)
    assert [secret for secret in (SMTP_PASSWORD, "t0ken") if secret in seen] == []


def test_each_route_chooses_who_is_told_of_what(streams, mail_server, certificate):
    relay, secure = mail_server("none"), mail_server("tls")
    set_defaults(streams, smtpHost=relay.host, notificationEmail="ops@example.com", digestSeconds=600)
    over_tls = {"smtpHost": secure.host, "smtpSecurity": "TLS", "smtpCaFile": str(certificate)}
    routes = {
        "one": {},
        "two": {},
        "quiet": {"notifyOn": "rejects, failure"},
        "own": {"notificationEmail": "own@example.com", "smtpFrom": "me@example.com", **over_tls},
    }
    assert load_by_routes(streams, routes) == ""
    assert [message["Subject"] for message in relay.messages] == ["streams: 2 files, 2 loaded"]
    assert [(m["From"], m["To"], m["Subject"]) for m in secure.messages] == [
        ("me@example.com", "own@example.com", "streams: own.csv loaded")
    ]
    streams.load_all(streams.folder / "one.csv", "--notify-on", "duplicate")
    assert relay.messages[1]["Subject"] == "streams: one.csv already loaded"


def test_a_failure_to_tell_is_reported_and_fails_no_load(streams, mail_server, certificate, webhook):
    secure, plain, closed = mail_server("starttls"), mail_server("none"), f"127.0.0.1:{free_port()}"
    set_defaults(streams, smtpUser="me", smtpPassword=SMTP_PASSWORD, digestSeconds=600)
    trusted, to = {"smtpCaFile": str(certificate)}, {"notificationEmail": "ops@example.com"}
    webhook.statuses.append(302)
    cases = {
        "certificate that fails (self": {**to, "smtpHost": secure.host},
        "fails (Hostname mismatch": {**to, **trusted, "smtpHost": secure.host.replace("127.0.0.1", "localhost")},
        "offers no TLS": {**to, "smtpHost": plain.host, "smtpSecurity": "starttls"},
        "does not speak TLS": {**to, "smtpHost": plain.host, "smtpSecurity": "tls"},
        "refused the login": {**to, **trusted, "smtpHost": secure.host, "smtpUser": "you", "smtpPassword": "hunter2"},
        "refused every recipient": {"notificationEmail": "nobody@example.com", "smtpHost": plain.host},
        "but not for nobody@": {"notificationEmail": ["nobody@example.com", "a@example.com"], "smtpHost": plain.host},
        "cannot be read as PEM": {**to, "smtpHost": secure.host, "smtpCaFile": "none.pem"},
        "NO_SUCH is not set": {**to, "smtpHost": secure.host, "smtpPassword": "${NO_SUCH}"},
        "cannot be reached. Check smtpHost": {**to, "smtpHost": closed},
        "Set smtpHost": to,
        "status 302": {"notificationWebhook": webhook.url},
        f"webhook failed: {closed} cannot be reached": {"notificationWebhook": f"http://{closed}/t0ken"},
        "is not a URL": {"notificationWebhook": "t0ken"},
    }
    said = load_by_routes(streams, dict(zip("abcdefghijklmn", cases.values(), strict=True)))
    assert [words for words in cases if words not in said] == [], said
    assert [secret for secret in (SMTP_PASSWORD, "hunter2", "t0ken") if secret in said] == []
    assert (set(secure.logins), secure.messages, len(plain.messages)) == ({"you"}, [], 1)


def test_mail_to_another_machine_is_never_sent_in_the_clear_unasked(streams, mail_server, monkeypatch):
    monkeypatch.setattr(mail, "_is_local", lambda host: False)
    inbox = mail_server("none")
    set_defaults(streams, smtpHost=inbox.host, notificationEmail="ops@example.com")
    login = {"smtpUser": "me", "smtpPassword": SMTP_PASSWORD}
    said = load_by_routes(streams, {"a": login, "b": {**login, "smtpSecurity": "none"}, "c": {"smtpSecurity": "none"}})
    assert "offers no TLS" in said
    assert "would travel unencrypted" in said
    assert (inbox.logins, [message["Subject"] for message in inbox.messages]) == ([], ["streams: c.csv loaded"])


@pytest.mark.parametrize("name", ["é <!here>\nBcc: x@example.com", "=?utf-8?q?a=0ABcc:_x@example.com?="])
def test_a_files_name_stays_text(streams, mail_server, webhook, name):
    inbox = mail_server("none")
    set_defaults(streams, smtpHost=inbox.host, notificationEmail="ops@example.com", notificationWebhook=webhook.url)
    streams.load(name, b"\x1f\x8bcut", status=1)
    (message,), (post,) = inbox.messages, webhook.posts
    assert (message["Bcc"], "x@example.com" in message["Subject"]) == (None, True)
    assert "\nBcc" not in message.get_content()
    assert ("<" in post["text"], post["loads"][0]["receipt"]["file"]) == (False, name)


def test_a_long_digest_counts_what_it_does_not_list_and_lists_failures_first(streams, webhook, monkeypatch):
    monkeypatch.setattr(digest, "LISTED_LOADS", 2)
    paths = [streams.file(f"orders_{number}.csv", numbered(1, number)) for number in range(5)]
    streams.load_all(*paths, streams.folder / "missing.csv", "--notification-webhook", webhook.url, status=1)
    (post,) = webhook.posts
    assert [load["event"] for load in post["loads"]] == ["failure", "success", "success"]
    assert (post["unlisted"], post["files"]["success"], post["records"]["loaded"]) == (3, 5, 5)


def test_a_service_tells_as_it_goes_tries_again_and_tells_the_rest_as_it_stops(streams, webhook):
    set_defaults(streams, notificationWebhook=webhook.url, digestSeconds=0.1, settleSeconds=0)
    streams.route("late", "digestSeconds: 600\n")
    streams.route("broken", "schedule: 1h\nsourse: elsewhere\n")
    webhook.statuses.append(503)
    streams.drop("late.csv", numbered(1))
    streams.drop("early.csv", numbered(1))

    def told():
        return [(load["receipt"]["file"], load["event"]) for post in webhook.posts for load in post["loads"]]

    with streams.fork("up"):
        wait_for(lambda: len(told()) >= 2 and len(streams.names("archive")) == 2)
        assert sorted(told()) == [("The run of route broken", "failure"), ("early.csv", "success")]
    assert told()[2:] == [("late.csv", "success")]


def test_mistakes_in_the_options_are_found_beforehand(streams):
    streams.route("orders", 'notificationEmail: "a@b\\nBcc: c@d"\nnotifyOn: always\nsmtpHost: mail:99999\n')
    run = streams.run("routes")
    assert run.status == 2
    assert all(words in run.err for words in ("not an email address", "'always' is not one of", "give a host"))
