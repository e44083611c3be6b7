"""Fetches the pages of listed sites that are viewed or in a sitemap, unless a producer has them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import aiohttp
import msgspec
from lxml import etree
from lxml.html import HTMLParser, document_fromstring
from more_itertools import chunked
from prometheus_client import Counter
from w3lib.encoding import html_to_unicode

from tagwell.collector.crawl_policy import (
    USER_AGENT,
    FetchFailed,
    FetchResponse,
    FetchSkipped,
    PoliteClient,
)
from tagwell.collector.frontier import Frontier, FrontierEntry, Link
from tagwell.collector.settings import origins
from tagwell.collector.sitemaps import listed_pages
from tagwell.config.home import Home
from tagwell_core.hashing import digest
from tagwell_core.store.exclusive import run_exclusively
from tagwell_streams.intake import inputs
from tagwell_streams.intake.urls import canonical_url
from tagwell_streams.log import Log, Message, Output, batches
from tagwell_streams.topics import MIB

logger = logging.getLogger(__name__)
MAX_PAGE_BYTES = 5 * MIB
POLL_SECONDS = 0.5
IDLE_SECONDS = 15
SITEMAP_SECONDS = 24 * 3600
SITEMAP_RETRY_SECONDS = 3600
SITEMAP_BATCH_SIZE = 200
FETCHES = Counter("tagwell_fetches", "Pages that the collector tried to fetch.", ["outcome"])


class _HasUrl(msgspec.Struct):
    url: str


async def run_fetcher(home: Home, log: Log) -> None:
    """Fetch pages until cancelled. Of the collectors that share a store, only one fetches."""
    name = f"fetched/{digest(await log.name())[:12]}"
    work = partial(_fetch, home, log, home.path / f"{name}.db")
    await run_exclusively(home.store, f"{name}.lock", work, standby_seconds=IDLE_SECONDS)


async def _fetch(home: Home, log: Log, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    headers = {"User-Agent": f"{USER_AGENT} (tags this site's pages)"}
    jar = aiohttp.DummyCookieJar()
    frontier = Frontier(path)
    with closing(frontier.sql):
        async with aiohttp.ClientSession(headers=headers, cookie_jar=jar) as session:
            client = PoliteClient(session, home.settings.collector)
            await Fetcher(home, log, frontier, client).run()


class Fetcher:
    """Fills the frontier from the streams and sitemaps, and fetches each site in its own task."""

    def __init__(self, home: Home, log: Log, frontier: Frontier, client: PoliteClient) -> None:
        self._log = log
        self._frontier = frontier
        self._client = client
        self._settings = home.settings.collector
        self._ignored_parameters = home.settings.streams.ignored_url_parameters
        self._origins = origins(self._settings.sites)
        self._wakeups = {host: asyncio.Event() for host in self._origins}
        self._written: dict[str, int] = {}

    async def run(self) -> None:
        if not self._frontier.positions("pages.enriched"):
            # `pages` itself goes back only 14 days.
            async for message in self._log.read("pages.enriched"):
                self._frontier.leave_to_producer((message.key or b"").decode())
            self._frontier.advance("pages.enriched", {0: 0})
        await self._read_streams()
        async with asyncio.TaskGroup() as group:
            for host, origin in self._origins.items():
                group.create_task(self._fetch_site(host))
                if self._settings.sitemaps:
                    group.create_task(self._read_sitemaps(origin))
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self._read_streams()

    async def _read_streams(self) -> None:
        """Leave the pages that producers have sent to them, and queue the newly viewed ones."""
        async for batch in self._new_batches("pages"):
            for message in batch:
                if (message.key or b"").startswith(inputs.FETCHED):
                    continue
                link = self._link_of(message, inputs.Page)
                if link:
                    self._frontier.leave_to_producer(link.url)
        async for batch in self._new_batches("page-views"):
            by_host = defaultdict(list)
            for link in dict.fromkeys(filter(None, map(self._link_of, batch))):
                by_host[link.host].append(link)
            for host in by_host.keys() & self._origins.keys():
                self._frontier.add_viewed(host, by_host[host], 3600 * self._settings.refetch_hours)
                self._wakeups[host].set()

    async def _new_batches(self, stream: str) -> AsyncIterator[list[Message]]:
        """Yield a stream's new messages in batches, each marked as read once it has been used."""
        written = (await self._log.backlog(stream)).written
        if written == self._written.get(stream):
            return
        if written < sum(self._frontier.positions(stream).values()):
            # The topic was created again, so its offsets start from zero.
            self._frontier.rewind(stream)
        start = self._frontier.positions(stream)
        async for batch in batches(self._log.read(stream, start=start), MIB):
            yield batch
            positions = {message.origin.partition: message.origin.offset + 1 for message in batch}
            self._frontier.advance(stream, positions)
        self._written[stream] = written

    def _link_of(
        self, message: Message, shape: type[inputs.Page | _HasUrl] = _HasUrl
    ) -> Link | None:
        """Return the link of the page that a message is about, or None if it is invalid."""
        with suppress(msgspec.DecodeError, inputs.Invalid, ValueError, RecursionError):
            if message.value is None:
                return self._link((message.key or b"").decode())
            return self._link(msgspec.json.decode(message.value, type=shape).url)
        return None

    def _link(self, url: str) -> Link | None:
        with suppress(ValueError):
            request_url = canonical_url(url, self._ignored_parameters, sort_query=False)
            # Most URLs have no parameters to sort, and every view comes through here.
            key = canonical_url(request_url) if "&" in request_url else request_url
            return Link(key, request_url)
        return None

    async def _read_sitemaps(self, origin: str) -> None:
        """Queue the pages in a site's sitemaps, and read them again each day."""
        while True:
            pause = SITEMAP_SECONDS
            try:
                async for entries in listed_pages(self._client, origin):
                    for batch in chunked(entries, SITEMAP_BATCH_SIZE):
                        links = ((self._link(url), changed) for url, changed in batch)
                        self._frontier.add_listed(
                            (link, changed)
                            for link, changed in links
                            if link and link.host in self._origins
                        )
                        await asyncio.sleep(0)
                    self._wakeups[origin.split("/")[2]].set()
            except (FetchFailed, FetchSkipped) as error:
                logger.warning("The sitemaps of %s can't be read: %s.", origin, error)
                pause = SITEMAP_RETRY_SECONDS
            await asyncio.sleep(pause)

    async def _fetch_site(self, host: str) -> None:
        """Fetch a host's pages one at a time, as they fall due."""
        while True:
            self._wakeups[host].clear()
            page = self._frontier.next_due(host)
            if page is None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wakeups[host].wait(), IDLE_SECONDS)
                continue
            try:
                outcome, page = await self._fetch(page)
            except FetchFailed as reason:
                logger.warning("A page of %s was not fetched: %s.", host, reason)
                FETCHES.labels("failed").inc()
                self._frontier.mark_failed(page)
                continue
            except FetchSkipped as reason:
                logger.info("A page of %s is left out: %s.", host, reason)
                outcome = "skipped"
            FETCHES.labels(outcome).inc()
            self._frontier.mark_done(page)
            await asyncio.sleep(0)

    async def _fetch(self, page: FrontierEntry) -> tuple[str, FrontierEntry]:
        """Fetch a page and publish any change. Returns the outcome and the page's new entry."""
        conditions = {"If-None-Match": page.etag, "If-Modified-Since": page.modified}
        headers = {"Accept": "text/html"} | {
            name: value for name, value in conditions.items() if value
        }
        response = await self._client.get(
            page.request_url,
            MAX_PAGE_BYTES,
            headers,
            is_listed=lambda: self._frontier.is_listed(page.url),
        )
        if response.status == 304:
            return "unchanged", page
        if response.status in (404, 410) and page.digest:
            await self._publish(page.url, deleted=True)
            return "deleted", FrontierEntry(page.url, page.request_url)
        if response.status != 200:
            raise FetchSkipped(f"it answered {response.status}")
        if "html" not in response.headers.get("Content-Type", "").lower():
            raise FetchSkipped("it is not HTML")
        html_digest = digest(response.body)
        if html_digest != page.digest:
            await self._publish(page.url, **await asyncio.to_thread(_parse_page, response))
        etag = _validator(response, "ETag")
        modified = _validator(response, "Last-Modified")
        outcome = "unchanged" if html_digest == page.digest else "fetched"
        return outcome, page._replace(etag=etag, modified=modified, digest=html_digest)

    async def _publish(self, url: str, **fields: object) -> None:
        # A producer may have sent the page while it was being fetched.
        if not self._frontier.is_left_to_producer(url):
            value = msgspec.json.encode({"url": url, **fields})
            await self._log.append([Output("pages", inputs.FETCHED + url.encode(), value)])


def _validator(response: FetchResponse, header: str) -> str | None:
    """Return the header's value, if it is safe to send back in a conditional request."""
    value = response.headers.get(header, "")
    return value if value.isascii() and value.isprintable() else None


def _parse_page(response: FetchResponse) -> dict[str, str | None]:
    """Return the page's HTML, decoded as a browser would, and the date in its metadata."""
    from htmldate import find_date

    from tagwell_streams.intake.main_text import check_markup

    _, html = html_to_unicode(response.headers.get("Content-Type"), response.body, url=response.url)
    published = None
    # A page that is too costly to parse is still published, so that intake dead-letters it.
    with suppress(inputs.Invalid, ValueError, etree.LxmlError):
        check_markup(html)
        # Given a bare URL in place of markup, htmldate would download it.
        tree = document_fromstring(html.encode(), HTMLParser(encoding="utf-8"))
        published = find_date(tree, extensive_search=False, original_date=True)
    return {"html": html, "published_at": published}
