"""Gets the tokens of SASL's OAUTHBEARER: from an OAuth 2 server, or signed for Amazon MSK."""

import asyncio
import logging
import threading
import time
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from tagwell_core.errors import TagwellError
from tagwell_streams.settings import SaslSettings

logger = logging.getLogger(__name__)
TIMEOUT_SECONDS = 10
USED_SHARE = 0.5
"""A token is used for this share of its life, since a connection may last only until it expires."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Shares one token among a process's clients. Faust calls it from threads of its own."""

    def __init__(self, settings: SaslSettings, secret: str | None) -> None:
        self._settings = settings
        self._secret = secret
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        """Return a token. If there is none to be had, the client retries as for a lost broker."""
        try:
            return await asyncio.to_thread(self.current)
        except TagwellError as error:
            logger.warning("%s", error)
            raise KafkaConnectionError(str(error)) from error

    def extensions(self) -> dict[str, str]:
        return self._settings.extensions

    def current(self) -> str:
        """Return a token that is not about to expire, or raise with the cause."""
        with self._lock:
            if time.monotonic() >= self._renew_at:
                region = self._settings.aws_region
                grant = _sign_for_msk(region) if region else self._request()
                self._token = grant.access_token
                self._renew_at = time.monotonic() + USED_SHARE * grant.expires_in
            return self._token

    def _request(self) -> _Grant:
        """Ask for a token with the client credentials grant."""
        settings = self._settings
        form = {"grant_type": "client_credentials"}
        if settings.scope:
            form["scope"] = settings.scope
        login = f"{quote(settings.username, safe='')}:{quote(self._secret or '', safe='')}"
        headers = urllib3.make_headers(basic_auth=login)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        try:
            response = urllib3.request(
                "POST",
                str(settings.token_url),
                body=urlencode(form),
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                retries=False,
            )
            if response.status == 200:
                return msgspec.json.decode(response.data, type=_Grant, strict=False)
            cause = f"HTTP {response.status}"
        except (urllib3.exceptions.HTTPError, msgspec.DecodeError) as error:
            cause = type(error).__name__
        raise TagwellError(
            f"kafka.sasl.token_url gave no token ({cause}). "
            "Check it, the client id in `username`, and the secret in TAGWELL_KAFKA_PASSWORD."
        )


def _sign_for_msk(region: str) -> _Grant:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise TagwellError("kafka.sasl.aws_region needs the extra: tagwell[aws].") from None
    try:
        token, expires_at_ms = MSKAuthTokenProvider.generate_auth_token(region)
    except Exception as error:
        # The signer raises AttributeError where it finds no credentials.
        raise TagwellError(f"No AWS credentials could sign a token for MSK: {error}") from error
    return _Grant(token, expires_at_ms / 1000 - time.time())
