"""Checks write keys, and limits the rate of browsers that send with a public key."""

import base64
import hmac
import ipaddress
import os
import secrets
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from tagwell.collector.refusals import CollectorRefusal
from tagwell.collector.settings import CollectorSettings, host_of, origins
from tagwell.config.home import WRITE_KEY, Home

WRITE_KEY_VARIABLE = "TAGWELL_WRITE_KEY"
Hosts = frozenset[str]


@dataclass(frozen=True)
class Browser:
    """The sender of a request with a public key."""

    hosts: Hosts
    address: str
    """The URL of the page that it shows, or only its site's if the request says no more."""


def secret_key(home: Home) -> str:
    """Return the secret write key, creating it on first use.

    There is one even on loopback, since a proxy may pass the world's requests on.
    """
    key = os.environ.get(WRITE_KEY_VARIABLE)
    if key:
        return key
    return home.store.secret(WRITE_KEY, lambda: secrets.token_hex(24))


def header_key(request: web.Request) -> str | None:
    """Return the write key in a Basic or Bearer `Authorization` header."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            # A key may have a colon itself, before a port.
            user, _, password = base64.b64decode(given).decode().rpartition(":")
            return user or password
    return given if scheme.lower() == "bearer" else None


class WriteKeys:
    """The secret key, and each site's public key: its host, with or without `www.`."""

    def __init__(self, secret: str, settings: CollectorSettings) -> None:
        self._secret = secret.encode()
        self._settings = settings
        self._origins = origins(settings.sites)
        listed = self._origins.keys()
        self._sites = {
            host: frozenset(listed & {host, f"www.{host}", host.removeprefix("www.")})
            for host in listed
        }
        self._minute = 0
        self._counts: Counter[tuple[Hosts, str | None]] = Counter()
        """This minute's events by site and client. The client None counts the whole site."""

    def allowed_hosts(self, key: str | None) -> Hosts | None:
        """Return the hosts that a public key may send for, or None for the secret key."""
        if hmac.compare_digest((key or "").encode(errors="replace"), self._secret):
            return None
        hosts = self._sites.get((key or "").lower())
        if hosts:
            return hosts
        raise CollectorRefusal(
            401, f"The write key is neither {WRITE_KEY_VARIABLE} nor a host in collector.sites."
        )

    def browser(self, request: web.Request, hosts: Hosts) -> Browser:
        """Find the page that a request with a public key comes from."""
        headers = (request.headers.get(name, "") for name in ("Referer", "Origin"))
        site = self._origins[min(hosts, key=len)]
        return Browser(hosts, next((url for url in headers if host_of(url) in hosts), site))

    def admit(self, request: web.Request, hosts: Hosts, events: int) -> None:
        """Check where a browser's request comes from, and count it against the limits."""
        if "Origin" in request.headers and host_of(request.headers["Origin"]) not in hosts:
            raise CollectorRefusal(403, "This write key belongs to another site.")
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute = minute
            self._counts.clear()
        limits = {
            (hosts, _client_address(request)): self._settings.client_events_a_minute,
            (hosts, None): self._settings.site_events_a_minute,
        }
        max_events = min(limits.values())
        if events > max_events:
            raise CollectorRefusal(
                413, f"With a public key, a batch may have {max_events:,} events."
            )
        if any(self._counts[sender] + events > limit for sender, limit in limits.items()):
            raise CollectorRefusal(
                429, "Too many events for a public key.", retry_after=60 - second
            )
        self._counts.update(dict.fromkeys(limits, max(1, events)))


def _client_address(request: web.Request) -> str:
    """Return the client's IP address.

    A proxy of our own appends the address that it saw. Anyone can write the earlier ones.
    """
    peer = request.remote or "127.0.0.1"
    if ipaddress.ip_address(peer).is_private:
        return ",".join(request.headers.getall("X-Forwarded-For", [peer])).split(",")[-1].strip()
    return peer
