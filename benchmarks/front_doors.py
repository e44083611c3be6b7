"""The collector beside a bare producer on a real broker, and the console's views at two sizes.

    python -m benchmarks.front_doors --data FOLDER collector views

Neither reads the data folder: the events, pages and profiles are made up.
"""

import asyncio
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import numpy as np
from aiokafka import AIOKafkaProducer
from more_itertools import chunked
from msgspec.structs import replace

from benchmarks.datasets import Row
from benchmarks.measuring import main
from tagwell.audience.embeddings import put_vector
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell_streams.events import MentionedEntity
from tests.audiences import Filled, page, profile, read
from tests.browser import AGENT, loaded, open_browser, tab
from tests.stack import Broker, Stack, listens, wait_for

EVENTS, BATCH, SENDERS, ROUNDS = 100_000, 100, 8, 3
PAGES, PROFILES, REPEATS = 250_000, 1_000_000, 5
VIEWS = ("live", "topics", "review", "audiences", "health")


def collector(_: Path) -> Iterator[Row]:
    """The producer is idempotent, as the collector's is, and is given ready-made rows."""
    url, at = "https://news.example/2026/a-story", "2026-03-01T09:30:00Z"
    call = {"type": "page", "messageId": "m" * 36, "anonymousId": "v" * 36, "timestamp": at}
    call |= {"properties": {"url": url}, "context": {"userAgent": AGENT}}
    body = json.dumps({"writeKey": "key", "batch": [call] * BATCH}).encode()
    row = {"id": "m" * 36, "visitor": "v" * 36, "at": at, "url": url, "user_agent": AGENT}
    value = json.dumps(row).encode()

    async def bare() -> float:
        async with AIOKafkaProducer(
            bootstrap_servers=broker.address, enable_idempotence=True
        ) as producer:
            began = time.monotonic()
            for _ in range(EVENTS):
                await producer.send(f"{stack.prefix}page-views", value)
            await producer.flush()
            return EVENTS / (time.monotonic() - began)

    async def ours() -> float:
        async def send() -> None:
            for _ in range(EVENTS // BATCH // SENDERS):
                async with session.post("/v1/batch", data=body) as response:
                    assert (await response.json())["accepted"] == BATCH

        async with aiohttp.ClientSession(f"http://127.0.0.1:{stack.ports['collector']}") as session:
            began = time.monotonic()
            await asyncio.gather(*(send() for _ in range(SENDERS)))
            return EVENTS / (time.monotonic() - began)

    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Stack(Path(folder) / "home", broker, kafka={"partitions": None}) as stack,
    ):
        stack.start("collector", TAGWELL_WRITE_KEY="key")
        wait_for(lambda: listens(stack.ports["collector"]))
        _, *rates = [(asyncio.run(ours()), asyncio.run(bare())) for _ in range(1 + ROUNDS)]
    yield {"a_second": np.round(rates).tolist(), "ratios": [round(a / b, 2) for a, b in rates]}


def views(_: Path) -> Iterator[Row]:
    """From opening the address in Chromium until every card is filled. The median of five."""
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:

        async def open_store(log) -> ReadStore:
            await catch_up(stack.home, store := ReadStore(await store_folder(stack.home, log)), log)
            return store

        filled = Filled(stack.path, stack.on_log(open_store))
        for begun, tenths in ((0, 1), (1, 10)):
            _fill(filled, *(range(x * begun // 10, x * tenths // 10) for x in (PAGES, PROFILES)))
            roles = stack.serve(), stack.start("console")
            wait_for(lambda: listens(stack.ports["console"]))
            with open_browser() as browser, tab(browser) as opened:

                def seconds(view: str) -> float:
                    opened.goto("about:blank")
                    began = time.monotonic()
                    loaded(opened, f"http://127.0.0.1:{stack.ports['console']}/#{view}")
                    assert not opened.locator(".problem").count()
                    return time.monotonic() - began

                first = {x: round(1000 * seconds(x)) for x in VIEWS}
                times = {x: statistics.median(seconds(x) for _ in range(REPEATS)) for x in VIEWS}
            yield {
                "tenths": tenths,
                "first_ms": first,
                "ms": {x: round(1000 * t) for x, t in times.items()},
            }
            for role in roles:
                role.terminate(), role.wait()


def _fill(filled: Filled, pages: range, profiles: range) -> None:
    """A tenth of the pages are unsure. A third of the visitors registered, 15 to an account."""
    rng, topics = random.Random(0), [x.id for x in filled.home.taxonomy("topics")]

    def one_page(number: int):
        event = page(
            f"https://site{number % 800}.example/{number}", f"Text {number}", rng.choice(topics)
        )
        names = {f"Name {int(rng.paretovariate(0.3)) % 100_000}" for _ in range(4)}
        tag = event.tags["topics"]
        tag = tag if number % 10 else replace(tag, decision="abstained", labels=())
        entities = tuple(MentionedEntity(x, x, "ORG", False, ()) for x in names)
        return replace(event, entities=entities, tags={"topics": tag})

    def visitor(number: int):
        reads = (read(rng.choice(topics), rng.randrange(105)) for _ in range(rng.randint(1, 3)))
        form = {} if number % 3 else {"account": f"Firm{number // 45}", "country": "DE"}
        return profile(str(number), *reads, **form)

    for some in chunked(map(one_page, pages), 10_000):
        filled.put("pages.enriched", *some)
    with filled.store.transaction():
        vectors = np.random.default_rng(0).standard_normal((1000, 384))
        for row, content in filled.store.all("SELECT id, digest FROM pages WHERE text NOT NULL"):
            put_vector(filled.store, row, content, vectors[row % 1000])
    for some in chunked(map(visitor, profiles), 10_000):
        filled.put("profiles", *some)
    # The made-up events are in no stream.
    filled.store.all("DELETE FROM positions")


if __name__ == "__main__":
    main(__doc__, collector, views)
