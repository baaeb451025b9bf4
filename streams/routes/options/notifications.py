"""Options for who is told of a load."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from streams.model.options import Options
from streams.routes.options.kinds import AnyCase, Names

# The worst first.
EVENTS = ("failure", "rejects", "duplicate", "success")


def _valid_address(address: str) -> str:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", address):
        raise ValueError(f"{address!r} is not an email address such as ops@example.com")
    return address


def _valid_events(events: tuple[str, ...]) -> tuple[str, ...]:
    if unknown := [event for event in events if event not in EVENTS]:
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(EVENTS)}")
    return events


def _valid_host(host: str) -> str:
    match = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?", host)
    if not match or int(match[1] or 0) > 65535:
        raise ValueError("give a host, with a port or without, such as mail.example.com:587")
    return host


_Addresses = Annotated[Names, AfterValidator(lambda addresses: tuple(map(_valid_address, addresses)))]
_Urls = Annotated[tuple[SecretStr, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class NotificationOptions(Options):
    """Notifications"""

    notification_email: _Addresses = Field((), description="The addresses that are told how loads have ended.")
    notification_webhook: _Urls = Field((), description="The URLs that are sent the same, as JSON.")
    notify_on: Annotated[Names, AfterValidator(_valid_events)] = Field(
        ("success", "rejects", "failure"), description="What is told: any of success, rejects, failure and duplicate."
    )
    digest_seconds: float = Field(
        30, ge=0, le=86_400, description="Loads that end within this time of each other are told in one message."
    )
    smtp_host: Annotated[str, AfterValidator(_valid_host)] | None = Field(
        None, description="The mail server, as HOST or HOST:PORT. The port is 587 unless given."
    )
    smtp_user: SecretStr | None = Field(None, description="The user that logs in to it.")
    smtp_password: SecretStr | None = Field(None, description="That user's password.")
    smtp_from: Annotated[str, AfterValidator(_valid_address)] | None = Field(
        None, description="The sender. By default smtpUser, if that is an address, or else streams at this host."
    )
    smtp_security: Annotated[Literal["starttls", "tls", "none"], AnyCase] | None = Field(
        None, description="starttls, tls or none. By default tls on port 465, and otherwise starttls."
    )
    smtp_ca_file: str | None = Field(
        None, description="Certificates to verify the mail server by, if not the system's."
    )
