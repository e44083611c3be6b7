"""Fetches the pages of listed sites that are viewed or in a sitemap, unless a producer has them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import closing, suppress

import aiohttp
import msgspec
from filelock import FileLock, Timeout
from lxml import etree
from lxml.html import HTMLParser, document_fromstring
from more_itertools import chunked
from prometheus_client import Counter
from w3lib.encoding import html_to_unicode

from tagwell.collector.crawl_policy import AGENT, Answer, Failed, PoliteClient, Skipped
from tagwell.collector.frontier import Frontier, FrontierEntry, Link
from tagwell.collector.settings import origins
from tagwell.collector.sitemaps import listed_pages
from tagwell.config.home import Home
from tagwell_core.hashing import digest
from tagwell_streams.intake import inputs
from tagwell_streams.intake.urls import canonical_url
from tagwell_streams.log import Log, Message, Output, batches
from tagwell_streams.topics import MIB

logger = logging.getLogger(__name__)
MAX_PAGE_BYTES = 5 * MIB
POLL_SECONDS, IDLE_SECONDS = 0.5, 15
SITEMAP_SECONDS, SITEMAP_RETRY_SECONDS = 24 * 3600, 3600
FETCHES = Counter("tagwell_fetches", "Pages that the collector tried to fetch.", ["outcome"])


class _Addressed(msgspec.Struct):
    url: str


async def run_fetcher(home: Home, log: Log) -> None:
    """Runs until it is cancelled. Of the collectors that share a home, one fetches."""
    (folder := home.path / "fetched").mkdir(exist_ok=True)
    path = folder / f"{digest(await log.name())[:12]}.db"
    lock = FileLock(path.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            await asyncio.sleep(IDLE_SECONDS)
    headers, jar = {"User-Agent": f"{AGENT} (tags this site's pages)"}, aiohttp.DummyCookieJar()
    try:
        with closing((frontier := Frontier(path)).sql):
            async with aiohttp.ClientSession(headers=headers, cookie_jar=jar) as session:
                client = PoliteClient(session, home.settings.collector)
                await Fetcher(home, log, frontier, client).run()
    finally:
        lock.release()


class Fetcher:
    def __init__(self, home: Home, log: Log, frontier: Frontier, client: PoliteClient) -> None:
        self._log, self._frontier, self._client = log, frontier, client
        self._settings = home.settings.collector
        self._ignored = home.settings.streams.ignored_url_parameters
        self._origins = origins(self._settings.sites)
        self._woken = {host: asyncio.Event() for host in self._origins}
        self._written: dict[str, int] = {}

    async def run(self) -> None:
        if not self._frontier.positions("pages.enriched"):
            # `pages` itself goes back only 14 days.
            async for message in self._log.read("pages.enriched"):
                self._frontier.leave((message.key or b"").decode())
            self._frontier.advance("pages.enriched", {0: 0})
        await self._follow()
        async with asyncio.TaskGroup() as group:
            for host, origin in self._origins.items():
                group.create_task(self._fetch_site(host))
                if self._settings.sitemaps:
                    group.create_task(self._backfill(origin))
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self._follow()

    async def _follow(self) -> None:
        async for some in self._new("pages"):
            for message in (x for x in some if not (x.key or b"").startswith(inputs.FETCHED)):
                if link := self._link_of(message, inputs.Page):
                    self._frontier.leave(link.url)
        async for some in self._new("page-views"):
            by_host = defaultdict(list)
            for link in dict.fromkeys(filter(None, map(self._link_of, some))):
                by_host[link.host].append(link)
            for host in by_host.keys() & self._origins.keys():
                self._frontier.viewed(host, by_host[host], 3600 * self._settings.refetch_hours)
                self._woken[host].set()

    async def _new(self, stream: str) -> AsyncIterator[list[Message]]:
        """The stream's new messages in batches, each marked as read once it has been used."""
        if (written := (await self._log.backlog(stream)).written) == self._written.get(stream):
            return
        if written < sum(self._frontier.positions(stream).values()):
            # The topic was created again, so its offsets start from zero.
            self._frontier.rewind(stream)
        start = self._frontier.positions(stream)
        async for some in batches(self._log.read(stream, start=start), MIB):
            yield some
            self._frontier.advance(stream, {x.origin.partition: x.origin.offset + 1 for x in some})
        self._written[stream] = written

    def _link_of(
        self, message: Message, shape: type[inputs.Page | _Addressed] = _Addressed
    ) -> Link | None:
        with suppress(msgspec.DecodeError, inputs.Invalid, ValueError, RecursionError):
            if message.value is None:
                return self._link((message.key or b"").decode())
            return self._link(msgspec.json.decode(message.value, type=shape).url)
        return None

    def _link(self, url: str) -> Link | None:
        with suppress(ValueError):
            request_url = canonical_url(url, self._ignored, sort_query=False)
            # Most URLs have no parameters to sort, and every view comes through here.
            key = canonical_url(url, self._ignored) if "&" in url else request_url
            return Link(key, request_url)
        return None

    async def _backfill(self, origin: str) -> None:
        while True:
            pause = SITEMAP_SECONDS
            try:
                async for entries in listed_pages(self._client, origin):
                    for some in chunked(entries, 200):
                        links = ((self._link(url), changed) for url, changed in some)
                        self._frontier.listed(
                            (x, changed) for x, changed in links if x and x.host in self._origins
                        )
                        await asyncio.sleep(0)
                    self._woken[origin.split("/")[2]].set()
            except (Failed, Skipped) as error:
                logger.warning("The sitemaps of %s can't be read: %s.", origin, error)
                pause = SITEMAP_RETRY_SECONDS
            await asyncio.sleep(pause)

    async def _fetch_site(self, host: str) -> None:
        while True:
            self._woken[host].clear()
            if (page := self._frontier.next(host)) is None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken[host].wait(), IDLE_SECONDS)
                continue
            try:
                outcome, page = await self._fetch(page)
            except Failed as reason:
                logger.warning("A page of %s was not fetched: %s.", host, reason)
                FETCHES.labels("failed").inc()
                self._frontier.failed(page)
                continue
            except Skipped as reason:
                logger.info("A page of %s is left out: %s.", host, reason)
                outcome = "skipped"
            FETCHES.labels(outcome).inc()
            self._frontier.done(page)
            await asyncio.sleep(0)

    async def _fetch(self, page: FrontierEntry) -> tuple[str, FrontierEntry]:
        conditions = {"If-None-Match": page.etag, "If-Modified-Since": page.modified}
        headers = {"Accept": "text/html"} | {k: v for k, v in conditions.items() if v}
        answer = await self._client.get(page.request_url, MAX_PAGE_BYTES, headers)
        if answer.status == 304:
            return "unchanged", page
        if answer.status in (404, 410) and page.digest:
            await self._publish(page.url, deleted=True)
            return "deleted", FrontierEntry(page.url, page.request_url)
        if answer.status != 200:
            raise Skipped(f"it answered {answer.status}")
        if "html" not in answer.headers.get("Content-Type", "").lower():
            raise Skipped("it is not HTML")
        content = digest(answer.body)
        if content != page.digest:
            await self._publish(page.url, **await asyncio.to_thread(_read, answer))
        etag = _validator(answer, "ETag")
        modified = _validator(answer, "Last-Modified")
        outcome = "unchanged" if content == page.digest else "fetched"
        return outcome, page._replace(etag=etag, modified=modified, digest=content)

    async def _publish(self, url: str, **fields: object) -> None:
        # A producer may have sent the page while it was being fetched.
        if not self._frontier.is_theirs(url):
            value = msgspec.json.encode({"url": url, **fields})
            await self._log.append([Output("pages", inputs.FETCHED + url.encode(), value)])


def _validator(answer: Answer, header: str) -> str | None:
    """Return the header's value, if it is safe to send back in a conditional request."""
    value = answer.headers.get(header, "")
    return value if value.isascii() and value.isprintable() else None


def _read(answer: Answer) -> dict[str, str | None]:
    """Return the page's HTML, decoded as a browser would, and the date in its metadata."""
    from htmldate import find_date

    from tagwell_streams.intake.main_text import check_markup

    _, html = html_to_unicode(answer.headers.get("Content-Type"), answer.body, url=answer.url)
    published = None
    # A page that is too costly to parse is still published, so that intake dead-letters it.
    with suppress(inputs.Invalid, ValueError, etree.LxmlError):
        check_markup(html)
        # Given a bare URL in place of markup, htmldate would download it.
        tree = document_fromstring(html.encode(), HTMLParser(encoding="utf-8"))
        published = find_date(tree, extensive_search=False, original_date=True)
    return {"html": html, "published_at": published}
