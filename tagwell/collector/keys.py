"""Who is sending: the holder of the secret key, or a browser on a listed site."""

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
from filelock import FileLock

from tagwell.collector.refusals import CollectorRefusal
from tagwell.collector.settings import CollectorSettings, host_of, origins
from tagwell.config.home import Home

SECRET = "TAGWELL_WRITE_KEY"
Hosts = frozenset[str]


@dataclass(frozen=True)
class Browser:
    """The sender of a request with a public key."""

    hosts: Hosts
    address: str
    """The URL of the page that it shows, or only its site's if the request says no more."""


def secret_key(home: Home) -> str:
    """Even on loopback there is one, since a proxy may pass the world's requests on."""
    if key := os.environ.get(SECRET):
        return key
    with FileLock(home.path / ".lock"):
        home.write_key_file.touch(mode=0o600)
        if not home.write_key_file.read_text().strip():
            home.write_key_file.write_text(secrets.token_hex(24) + "\n")
        return home.write_key_file.read_text().strip()


def header_key(request: web.Request) -> str | None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            # A key may have a colon itself, before a port.
            user, _, password = base64.b64decode(given).decode().rpartition(":")
            return user or password
    return given if scheme.lower() == "bearer" else None


class Keys:
    """A site's public key is its host. It also covers the same host with or without `www.`."""

    def __init__(self, secret: str, settings: CollectorSettings) -> None:
        self._secret, self._settings = secret.encode(), settings
        self._origins = origins(settings.sites)
        listed = self._origins.keys()
        self._sites = {
            x: frozenset(listed & {x, f"www.{x}", x.removeprefix("www.")}) for x in listed
        }
        self._minute, self._counts = 0, Counter[tuple[Hosts, str | None]]()

    def hosts(self, key: str | None) -> Hosts | None:
        """The hosts that a public key may send for, or None for the secret key."""
        if hmac.compare_digest((key or "").encode(errors="replace"), self._secret):
            return None
        if hosts := self._sites.get((key or "").lower()):
            return hosts
        raise CollectorRefusal(
            401, f"The write key is neither {SECRET} nor a host in collector.sites."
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
            self._minute, self._counts = minute, Counter()
        limits = {
            (hosts, _client(request)): self._settings.client_events_a_minute,
            (hosts, None): self._settings.site_events_a_minute,
        }
        if events > (most := min(limits.values())):
            raise CollectorRefusal(413, f"With a public key, a batch may have {most:,} events.")
        if any(self._counts[who] + events > limit for who, limit in limits.items()):
            raise CollectorRefusal(
                429, "Too many events for a public key.", retry_after=60 - second
            )
        self._counts.update(dict.fromkeys(limits, max(1, events)))


def _client(request: web.Request) -> str:
    """A proxy of our own adds the address that it saw last. Anyone can write the earlier ones."""
    peer = request.remote or "127.0.0.1"
    if ipaddress.ip_address(peer).is_private:
        return ",".join(request.headers.getall("X-Forwarded-For", [peer])).split(",")[-1].strip()
    return peer
