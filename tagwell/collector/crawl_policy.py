"""Requests that keep to the listed hosts, their robots.txt, and limits of rate, size and time."""

import asyncio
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
from tagwell_streams.intake.urls import canonical_url

AGENT = "Tagwell"
SECONDS, MOST_REDIRECTS = 20, 5
ROBOTS_BYTES, ROBOTS_SECONDS = 512 * 1024, 3600
BUSY_SECONDS, LONGEST_PAUSE = 10, 3600


class Skipped(Exception):
    """It may not be fetched, or is of no use. Trying again soon won't help."""


class Failed(Exception):
    """The site is down or busy."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: CIMultiDictProxy[str]
    charset: str | None
    body: bytes


class PoliteClient:
    def __init__(self, session: aiohttp.ClientSession, settings: CollectorSettings) -> None:
        self._session, self._hosts = session, origins(settings.sites)
        self._pauses = dict.fromkeys(self._hosts, settings.fetch_pause_seconds)
        self._least_pause = settings.fetch_pause_seconds
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._free_at: dict[str, float] = defaultdict(float)
        self._robots: TTLCache[str, Protego] = TTLCache(2 * len(self._hosts), ROBOTS_SECONDS)

    async def get(
        self, url: str, limit: int, headers: Mapping[str, str] | None = None, *, ask: bool = True
    ) -> Answer:
        """Each step of a redirect is checked like the first."""
        for _ in range(MOST_REDIRECTS + 1):
            if (host := host_of(url)) is None or host not in self._hosts:
                raise Skipped("its host is not in collector.sites")
            # What was checked is what is sent, however another parser would read the original.
            url = canonical_url(url)
            if ask and not (await self.robots(url)).can_fetch(url, AGENT):
                raise Skipped("robots.txt forbids it")
            answer = await self._request(host, url, limit, headers)
            if answer.status not in (301, 302, 303, 307, 308):
                return answer
            try:
                url = urljoin(url, answer.headers.get("Location", ""))
            except ValueError:
                raise Skipped("it redirects to no URL") from None
        raise Skipped("it redirects too often")

    async def robots(self, url: str) -> Protego:
        """As RFC 9309 has it: a missing file allows all, and an unreachable one nothing."""
        scheme, _, host = url.split("/", 3)[:3]
        if (origin := f"{scheme}//{host}") not in self._robots:
            answer = await self.get(f"{origin}/robots.txt", ROBOTS_BYTES, ask=False)
            text = answer.body.decode("utf-8-sig", "replace") if answer.status == 200 else ""
            rules = self._robots[origin] = Protego.parse(text)
            asked = min(rules.crawl_delay(AGENT) or 0, LONGEST_PAUSE)
            self._pauses[host] = max(self._least_pause, asked)
        return self._robots[origin]

    async def _request(
        self, host: str, url: str, limit: int, headers: Mapping[str, str] | None
    ) -> Answer:
        async with self._turns[host]:
            await asyncio.sleep(self._free_at[host] + self._pauses[host] - time.monotonic())
            rest = 0
            try:
                async with (
                    asyncio.timeout(SECONDS),
                    self._session.get(
                        URL(url, encoded=True), headers=headers, allow_redirects=False
                    ) as response,
                ):
                    if response.status == 429 or response.status >= 500:
                        asked = response.headers.get("Retry-After", "")[:9]
                        if response.status in (429, 503):
                            rest = int(asked) if asked.isdecimal() else BUSY_SECONDS
                        raise Failed(f"it answered {response.status}")
                    body = bytearray()
                    async for chunk in response.content.iter_chunked(1 << 16):
                        body += chunk
                        if len(body) > limit:
                            raise Skipped(f"it has more than {limit:,} bytes")
                    return Answer(response.status, response.headers, response.charset, bytes(body))
            except (aiohttp.ClientError, TimeoutError) as error:
                raise Failed(f"{type(error).__name__}") from error
            finally:
                self._free_at[host] = time.monotonic() + min(rest, LONGEST_PAUSE)
