"""Signs the cookies of the console's logins, and remembers those that were logged out."""

import hmac
import secrets
import time

import msgspec

from tagwell_core.errors import TagwellError, check_format
from tagwell_core.store.base import Store

FORMAT = 1
FILE = "logouts.json"
LOGIN_SECONDS = 7 * 24 * 3600


class _Logouts(msgspec.Struct):
    expiry_by_login: dict[str, int]
    format: int = FORMAT


class Logins:
    """The console's tokens, and the logins made with them.

    A cookie is `EXPIRY.ID.SIGNATURE`. Its token signs it, so changing a token ends its logins.
    """

    def __init__(self, token: str | None, read_token: str | None, store: Store) -> None:
        if read_token and token in (None, read_token):
            raise TagwellError("TAGWELL_READ_TOKEN needs a TAGWELL_TOKEN that differs from it.")
        self.token = token
        self.read_token = read_token
        self.tokens = [each for each in (token, read_token) if each]
        self._store = store

    def start(self, token: str) -> str:
        """Return the cookie of a new login."""
        return _sign(token, f"{int(time.time()) + LOGIN_SECONDS}.{secrets.token_hex(16)}")

    def token_of(self, cookie: str) -> str | None:
        """Return the token that a login was made with, or None if it is forged or has ended."""
        claims = cookie.rpartition(".")[0]
        for token in self.tokens:
            if cookie.isascii() and hmac.compare_digest(cookie, _sign(token, claims)):
                expiry, _, login = claims.partition(".")
                has_ended = login in _decode_logouts(self._store.read(FILE))
                return token if int(expiry) > time.time() and not has_ended else None
        return None

    def end(self, cookie: str) -> None:
        """End a login, so that a copy of its cookie is of no use either."""
        if self.token_of(cookie) is None:
            return
        expiry, _, login = cookie.rpartition(".")[0].partition(".")

        def add(data: bytes | None) -> bytes:
            ended = {other: at for other, at in _decode_logouts(data).items() if at > time.time()}
            return msgspec.json.encode(_Logouts(ended | {login: int(expiry)}))

        self._store.update(FILE, add)


def _sign(token: str, claims: str) -> str:
    return f"{claims}.{hmac.digest(token.encode(), claims.encode(), 'sha256').hex()}"


def _decode_logouts(data: bytes | None) -> dict[str, int]:
    if data is None:
        return {}
    stored = msgspec.json.decode(data, type=_Logouts)
    check_format(stored.format, FORMAT, FILE)
    return stored.expiry_by_login
