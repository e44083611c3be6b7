"""Makes requests within the listed hosts, their robots.txt, and limits of rate, size and time."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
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
USER_AGENT = "Tagwell"
TIMEOUT_SECONDS = 20
MAX_REDIRECTS = 5
ROBOTS_BYTES = 512 * 1024
ROBOTS_CACHE_SECONDS = 3600
BUSY_SECONDS = 10
"""The pause after a 429 or a 503 that has no `Retry-After`."""
MAX_PAUSE_SECONDS = 3600
CHUNK_BYTES = 64 * 1024


class FetchSkipped(Exception):
    """The URL may not be fetched, or is of no use. Trying again soon won't help."""


class FetchFailed(Exception):
    """The site is down or busy."""


@dataclass(frozen=True)
class FetchResponse:
    url: str
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    truncated: bool
    """Whether the body was over the limit. Only its start was read then."""


class PoliteClient:
    """An HTTP client that sends each host one request at a time, with a pause between two."""

    def __init__(self, session: aiohttp.ClientSession, settings: CollectorSettings) -> None:
        self._session = session
        self._hosts = origins(settings.sites)
        self._pauses = dict.fromkeys(self._hosts, settings.fetch_pause_seconds)
        self._min_pause = settings.fetch_pause_seconds
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle_since: dict[str, float] = defaultdict(float)
        self._robots: TTLCache[str, Protego | None] = TTLCache(
            maxsize=2 * len(self._hosts), ttl=ROBOTS_CACHE_SECONDS
        )

    async def get(
        self,
        url: str,
        limit: int,
        headers: Mapping[str, str] | None = None,
        *,
        is_listed: Callable[[], bool] = lambda: True,
    ) -> FetchResponse:
        """Fetch a URL that robots.txt allows. A body of more than `limit` bytes is skipped.

        Where a host's rules are unknown, the URL is fetched only if `is_listed` says that the site
        itself has listed it, since anyone can report a view of any URL.
        """

        async def check_robots(target: str) -> None:
            rules = await self.robots(target)
            if rules is None and not is_listed():
                raise FetchSkipped("its robots.txt can't be followed, and no sitemap lists it")
            if rules is not None and not rules.can_fetch(target, USER_AGENT):
                raise FetchSkipped("robots.txt forbids it")

        response = await self._follow_redirects(url, limit, headers, check=check_robots)
        if response.truncated:
            raise FetchSkipped(f"it has more than {limit:,} bytes")
        return response

    async def robots(self, url: str) -> Protego | None:
        """Return the rules of the URL's origin, or None if its robots.txt can't be followed.

        Raises FetchFailed while the site is down or busy.
        """
        scheme, _, host = url.split("/", 3)[:3]
        origin = f"{scheme}//{host}"
        with suppress(KeyError):
            return self._robots[origin]
        text = await self._read_robots(origin)
        rules = None if text is None else Protego.parse(text)
        self._robots[origin] = rules
        crawl_delay = rules.crawl_delay(USER_AGENT) if rules else None
        self._pauses[host] = max(self._min_pause, min(crawl_delay or 0, MAX_PAUSE_SECONDS))
        return rules

    async def _read_robots(self, origin: str) -> str | None:
        """Return the text of robots.txt. A missing one is empty, so it forbids nothing."""
        url = f"{origin}/robots.txt"
        try:
            response = await self._follow_redirects(url, ROBOTS_BYTES, headers=None, check=None)
        except FetchSkipped as reason:
            logger.warning(
                "%s can't be followed: %s. Only pages that the site's sitemaps list are fetched. "
                "List the other host in collector.sites, or serve the file at that URL.",
                url,
                reason,
            )
            return None
        if not 200 <= response.status < 300:
            return ""
        lines = response.body.decode("utf-8-sig", "replace").splitlines()
        # A rule that was cut short would match more URLs than the whole one.
        return "\n".join(lines[:-1] if response.truncated else lines)

    async def _follow_redirects(
        self,
        url: str,
        limit: int,
        headers: Mapping[str, str] | None,
        check: Callable[[str], Awaitable[None]] | None,
    ) -> FetchResponse:
        """Request a URL and each that it redirects to. Every step is checked like the first."""
        for _ in range(MAX_REDIRECTS + 1):
            host = host_of(url)
            if host is None or host not in self._hosts:
                raise FetchSkipped(
                    f"it leads to {host or 'a host'}, which is not in collector.sites"
                )
            # What was checked is what is sent, however another parser would read the original.
            url = canonical_url(url, sort_query=False)
            if check:
                await check(url)
            response = await self._request(host, url, limit, headers)
            if response.status not in (301, 302, 303, 307, 308):
                return response
            try:
                url = urljoin(url, response.headers.get("Location", ""))
            except ValueError:
                raise FetchSkipped("it redirects to no URL") from None
        raise FetchSkipped("it redirects too often")

    async def _request(
        self, host: str, url: str, limit: int, headers: Mapping[str, str] | None
    ) -> FetchResponse:
        """Wait for the host's turn, send one request, and read at most `limit` bytes."""
        async with self._locks[host]:
            await asyncio.sleep(self._idle_since[host] + self._pauses[host] - time.monotonic())
            backoff = 0.0
            try:
                async with (
                    asyncio.timeout(TIMEOUT_SECONDS),
                    self._session.get(
                        URL(url, encoded=True), headers=headers, allow_redirects=False
                    ) as response,
                ):
                    if response.status == 429 or response.status >= 500:
                        requested = retry_after(response.headers)
                        if response.status in (429, 503):
                            backoff = BUSY_SECONDS if requested is None else requested
                        raise FetchFailed(f"it answered {response.status}")
                    body = bytearray()
                    async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                        body += chunk
                        if len(body) > limit:
                            break
                    truncated = len(body) > limit
                    del body[limit:]
                    return FetchResponse(
                        url, response.status, response.headers, bytes(body), truncated
                    )
            except (aiohttp.ClientError, TimeoutError) as error:
                raise FetchFailed(f"{type(error).__name__}") from error
            finally:
                self._idle_since[host] = time.monotonic() + min(backoff, MAX_PAUSE_SECONDS)
