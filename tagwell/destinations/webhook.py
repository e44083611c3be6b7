"""Posts each event to a URL, signed as the Standard Webhooks specification says."""

import base64
import logging
import os
import re
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

import aiohttp
import msgspec
from standardwebhooks import Webhook

from tagwell.config.home import Home
from tagwell.destinations.positions import Offsets
from tagwell.destinations.settings import SECRET_VARIABLE, Destination
from tagwell.destinations.sink import DeliveryError, message_id
from tagwell.destinations.slack import slack_message
from tagwell_core.retry_after import retry_after
from tagwell_streams.log import Message
from tagwell_streams.topics import MIB

logger = logging.getLogger(__name__)
TIMEOUT_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 6 * 3600
SECRET = re.compile(r"(?:whsec_)?[A-Za-z0-9+/]{32,}={0,2}")
"""The specification asks for at least 24 bytes, in base64."""


class WebhookSink:
    """One receiver, which all of a destination's streams share."""

    one_at_a_time = True
    max_batch_bytes = MIB
    flush_seconds = 0.0

    def __init__(self, home: Home, destination: Destination) -> None:
        self._destination = destination
        self._paused_until = 0.0
        self._url = _expand(destination.webhook or "")
        # Slack checks no signature: its URL is the secret.
        keys = [] if destination.format == "slack" else signing_secrets(home, destination)
        self._signers = [Webhook(key) for key in keys]

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "Tagwell", "Content-Type": "application/json"},
        )

    async def close(self) -> None:
        await self._session.close()

    async def claim(self, stream: str, batch_id: str, ends: Offsets) -> Offsets:
        return ends

    async def send(self, stream: str, batch_id: str, messages: Sequence[Message]) -> None:
        for message in messages:
            event = message.value or _deleted_event(stream, message)
            if self._destination.format == "slack":
                body = msgspec.json.encode(slack_message(stream, msgspec.json.decode(event)))
                await self._post(body, {})
            else:
                await self._post(event, self._headers(stream, message_id(message), event))

    def _headers(self, stream: str, event_id: str, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        signatures = [signer.sign(event_id, now, body.decode()) for signer in self._signers]
        return {
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
            "tagwell-stream": stream,
        }

    async def _post(self, body: bytes, headers: dict[str, str]) -> None:
        paused = self._paused_until - time.monotonic()
        if paused > 0:
            raise DeliveryError("The receiver asked for a pause.", paused)
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status = response.status
                pause = min(retry_after(response.headers) or 0, MAX_RETRY_AFTER_SECONDS)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise DeliveryError(_describe(error)) from None
        if 200 <= status < 300:
            return
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        advice = " Redirects are not followed, so set the new URL." if 300 <= status < 400 else ""
        raise DeliveryError(f"The receiver answered HTTP {status}.{advice}", pause)


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def signing_secrets(home: Home, destination: Destination) -> list[str]:
    """Return the secrets in the destination's variable, or else one that is made on first use."""
    variable = destination.secret_env or SECRET_VARIABLE
    source = variable
    found = os.environ.get(variable, "").split()
    if not found and destination.secret_env:
        raise DeliveryError(f"Set {variable} to the signing secret, and restart the role.")
    if not found:
        key = f"webhook-secrets/{destination.name}"
        found = home.store.secret(key, _new_secret).split()
        source = home.store.locate(key)
    if not found or not all(map(SECRET.fullmatch, found)):
        raise DeliveryError(
            f"{source} must hold whsec_ and at least 24 bytes in base64, "
            "such as `openssl rand -base64 32` prints."
        )
    logger.info("The signing secret of %s is in %s.", destination.name, source)
    return found


def _expand(url: str) -> str:
    """Replace each `${NAME}` with that environment variable. Any other `$` stays."""

    def value(match: re.Match[str]) -> str:
        found = os.environ.get(match[1], "").strip()
        if not found:
            raise DeliveryError(f"Set {match[1]}, which the URL names, and restart the role.")
        return found

    return re.sub(r"\$\{(\w+)\}", value, url)


def _deleted_event(stream: str, tombstone: Message) -> bytes:
    return msgspec.json.encode(
        {
            "schema": "deleted/1",
            "id": message_id(tombstone),
            "stream": stream,
            "key": (tombstone.key or b"").decode(errors="replace"),
            "at": tombstone.time,
            "deleted": True,
        }
    )


def _describe(error: Exception) -> str:
    """Say why a request failed. The library's own words would name the host or the URL."""
    if isinstance(error, TimeoutError):
        return f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
    if isinstance(error, aiohttp.ClientSSLError):
        return "The TLS handshake failed. Check the receiver's certificate."
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "The receiver's host name could not be resolved."
    if isinstance(error, aiohttp.ClientConnectorError):
        return "Can't connect to the receiver."
    if isinstance(error, ValueError | aiohttp.NonHttpUrlClientError):
        return "The webhook's address is not a valid http:// or https:// URL."
    return f"The request failed ({type(error).__name__})."
