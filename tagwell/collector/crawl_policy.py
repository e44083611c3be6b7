"""Requests that keep to the listed hosts, their robots.txt, and limits of rate, size and time."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

import aiohttp
from cachetools import TTLCache
from multidict import CIMultiDictProxy
from protego import Protego
from yarl import URL

from tagwell.collector.settings import CollectorSettings, host_of, origins
from tagwell_core.retry_after import retry_after
from tagwell_streams.intake.urls import canonical_url

logger = logging.getLogger(__name__)
AGENT = "Tagwell"
SECONDS, MAX_REDIRECTS = 20, 5
ROBOTS_BYTES, ROBOTS_SECONDS = 512 * 1024, 3600
BUSY_SECONDS, LONGEST_PAUSE = 10, 3600


class Skipped(Exception):
    """It may not be fetched, or is of no use. Trying again soon won't help."""


class Failed(Exception):
    """The site is down or busy."""


@dataclass(frozen=True)
class Answer:
    url: str
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    truncated: bool
    """Whether the body was over the limit. Only its start was read then."""


class PoliteClient:
    def __init__(self, session: aiohttp.ClientSession, settings: CollectorSettings) -> None:
        self._session, self._hosts = session, origins(settings.sites)
        self._pauses = dict.fromkeys(self._hosts, settings.fetch_pause_seconds)
        self._least_pause = settings.fetch_pause_seconds
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._free_at: dict[str, float] = defaultdict(float)
        self._robots: TTLCache[str, Protego] = TTLCache(2 * len(self._hosts), ROBOTS_SECONDS)

    async def get(self, url: str, limit: int, headers: Mapping[str, str] | None = None) -> Answer:
        """Fetch a URL that robots.txt allows. A body of more than `limit` bytes is skipped."""
        answer = await self._follow_redirects(url, limit, headers, obey_robots=True)
        if answer.truncated:
            raise Skipped(f"it has more than {limit:,} bytes")
        return answer

    async def robots(self, url: str) -> Protego:
        """Return the rules of the URL's origin. Raises Failed while they are unreachable."""
        scheme, _, host = url.split("/", 3)[:3]
        origin = f"{scheme}//{host}"
        if origin not in self._robots:
            rules = self._robots[origin] = Protego.parse(await self._read_robots(origin))
            asked = min(rules.crawl_delay(AGENT) or 0, LONGEST_PAUSE)
            self._pauses[host] = max(self._least_pause, asked)
        return self._robots[origin]

    async def _read_robots(self, origin: str) -> str:
        """Return the text of robots.txt. One that RFC 9309 calls unavailable has no rules."""
        url = f"{origin}/robots.txt"
        try:
            answer = await self._follow_redirects(url, ROBOTS_BYTES, None, obey_robots=False)
        except Skipped as reason:
            logger.warning("%s counts as missing, so it forbids nothing: %s.", url, reason)
            return ""
        if not 200 <= answer.status < 300:
            return ""
        lines = answer.body.decode("utf-8-sig", "replace").splitlines()
        # A rule that was cut short would match more URLs than the whole one.
        return "\n".join(lines[:-1] if answer.truncated else lines)

    async def _follow_redirects(
        self, url: str, limit: int, headers: Mapping[str, str] | None, *, obey_robots: bool
    ) -> Answer:
        """Request a URL and each that it redirects to. Every step is checked like the first."""
        for _ in range(MAX_REDIRECTS + 1):
            host = host_of(url)
            if host is None or host not in self._hosts:
                raise Skipped(f"it leads to {host or 'a host'}, which is not in collector.sites")
            # What was checked is what is sent, however another parser would read the original.
            url = canonical_url(url, sort_query=False)
            if obey_robots and not (await self.robots(url)).can_fetch(url, AGENT):
                raise Skipped("robots.txt forbids it")
            answer = await self._request(host, url, limit, headers)
            if answer.status not in (301, 302, 303, 307, 308):
                return answer
            try:
                url = urljoin(url, answer.headers.get("Location", ""))
            except ValueError:
                raise Skipped("it redirects to no URL") from None
        raise Skipped("it redirects too often")

    async def _request(
        self, host: str, url: str, limit: int, headers: Mapping[str, str] | None
    ) -> Answer:
        async with self._turns[host]:
            await asyncio.sleep(self._free_at[host] + self._pauses[host] - time.monotonic())
            rest = 0.0
            try:
                async with (
                    asyncio.timeout(SECONDS),
                    self._session.get(
                        URL(url, encoded=True), headers=headers, allow_redirects=False
                    ) as response,
                ):
                    if response.status == 429 or response.status >= 500:
                        asked = retry_after(response.headers)
                        if response.status in (429, 503):
                            rest = BUSY_SECONDS if asked is None else asked
                        raise Failed(f"it answered {response.status}")
                    body = bytearray()
                    async for chunk in response.content.iter_chunked(1 << 16):
                        body += chunk
                        if len(body) > limit:
                            break
                    truncated = len(body) > limit
                    del body[limit:]
                    return Answer(url, response.status, response.headers, bytes(body), truncated)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise Failed(f"{type(error).__name__}") from error
            finally:
                self._free_at[host] = time.monotonic() + min(rest, LONGEST_PAUSE)
