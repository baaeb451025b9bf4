"""Users and their tokens, in a file that all instances and commands of a work folder share."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ValidationError

from streams.model.errors import RouteError, StreamsError
from streams.routes import documents
from streams.routes.catalog import Catalog
from streams.routes.layers import suggestion

EVERYONE = "everyone"
_LINK_LIFE, SESSION_LIFE = timedelta(days=1), timedelta(days=30)
# A member has what routes grant. A creator may also make new routes. An administrator may do anything.
Role = Literal["member", "creator", "admin"]
# A link is used once, to begin a browser's session.
Kind = Literal["api", "link", "session"]


class User(BaseModel):
    name: str
    role: Role = "member"
    groups: list[str] = []

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


# Whoever can read the work folder's token file.
OWNER = User(name="owner", role="admin")


class Token(BaseModel):
    # A token is 256 random bits, so a fast hash keeps it as well as a slow one would.
    hash: str
    user: str
    kind: Kind
    label: str = ""
    created: datetime
    expires: datetime | None = None
    # The hash of the token that a session was begun with. It ends when that one does.
    parent: str | None = None

    @property
    def id(self) -> str:
        return self.hash[:8]


class Register(BaseModel):
    version: Literal[1] = 1
    # Where the console was last served, for sign-in links.
    address: str = ""
    users: dict[str, User] = {}
    tokens: list[Token] = []

    def user(self, name: str) -> User:
        if name not in self.users:
            raise RouteError(f"There is no user {name}.{suggestion(name, self.users)} `streams users list` lists them")
        return self.users[name]

    def put(self, user: User) -> None:
        """A grant names users and groups alike, so no name may be both."""
        self.users[user.name] = user
        for name in (user.name, *user.groups):
            if not re.fullmatch(r"\w[\w.@-]{0,63}", name) or name in (EVERYONE, OWNER.name):
                raise RouteError(
                    f"{name!r} cannot be the name of a user or group. "
                    f"Use letters, digits and . _ @ -, and neither {EVERYONE} nor {OWNER.name}"
                )
        if both := self.users.keys() & {group for other in self.users.values() for group in other.groups}:
            raise RouteError(f"{min(both)} cannot be both a user and a group. Choose another name")


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _new_secret() -> str:
    return f"streams_{secrets.token_urlsafe(32)}"


class Accounts:
    """The file is read afresh for each request, so a revoked token is refused at once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._path, self._token_file = catalog.root / "users.json", catalog.root / "api.token"

    def read(self) -> Register:
        try:
            register = Register.model_validate_json(documents.read_text(self._path) or "{}")
        except ValidationError:
            raise StreamsError(f"{self._path} is damaged or from a newer streams. Restore it, or remove it") from None
        now, names = datetime.now(UTC), {OWNER.name, *register.users}
        live = [token for token in register.tokens if token.user in names and (token.expires or now) >= now]
        parents = {None, _hashed(self._owner_token()), *(token.hash for token in live)}
        register.tokens = [token for token in live if token.parent in parents]
        return register

    @contextmanager
    def changing(self) -> Iterator[Register]:
        with self._catalog.locked("users"):
            yield (register := self.read())
            documents.write(self._path, register.model_dump_json(indent=1), mode=0o600)

    def _owner_token(self) -> str:
        return documents.read_text(self._token_file).strip()

    def make_owner_token(self) -> str:
        """Unless there is one."""
        with self._catalog.locked("users"):
            if not self._owner_token():
                documents.write(self._token_file, _new_secret() + "\n", mode=0o600)
        return self._owner_token()

    def issue(self, name: str, kind: Kind, life: timedelta | None, label: str = "", parent: str | None = None) -> str:
        """A new token's secret, which cannot be had again."""
        secret, now = _new_secret(), datetime.now(UTC)
        with self.changing() as register:
            user = OWNER if name == OWNER.name else register.user(name)
            expires = None if life is None else now + life
            facts = {"label": label, "created": now, "expires": expires, "parent": parent}
            register.tokens.append(Token(hash=_hashed(secret), user=user.name, kind=kind, **facts))
        return secret

    def link(self, name: str, address: str) -> str:
        return f"{address.rstrip('/')}/sign-in?code={self.issue(name, 'link', _LINK_LIFE)}"

    def user_of(self, secret: str, kind: Kind) -> User | None:
        hashed, register = _hashed(secret), self.read()
        if kind == "api" and secret and hmac.compare_digest(hashed, _hashed(self._owner_token())):
            return OWNER
        names = (token.user for token in register.tokens if (token.hash, token.kind) == (hashed, kind))
        return next((register.users.get(name, OWNER) for name in names), None)

    def revoke(self, secret: str) -> bool:
        """Whether this call was the one that ended it."""
        with self.changing() as register:
            before = len(register.tokens)
            register.tokens = [token for token in register.tokens if token.hash != _hashed(secret)]
            return len(register.tokens) < before

    def begin_session(self, secret: str, kind: Kind) -> str | None:
        """A session's secret in exchange for an API token, or for a link's code, which this uses up."""
        if (user := self.user_of(secret, kind)) is None or (kind == "link" and not self.revoke(secret)):
            return None
        return self.issue(user.name, "session", SESSION_LIFE, parent=_hashed(secret) if kind == "api" else None)
